"""A test directory, as one typed value."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from benchwarden.definitions.command import Parameters, as_text, parse_command
from benchwarden.definitions.cutoffs.limits import Limits
from benchwarden.definitions.cutoffs.table import Cutoffs
from benchwarden.definitions.environment import NONE
from benchwarden.definitions.file_names import REFERENCES, is_cutoffs, is_document
from benchwarden.definitions.files.accepted import Sizes
from benchwarden.definitions.files.scripts import Script, Stage
from benchwarden.definitions.files.targets import Named
from benchwarden.definitions.metrics import Derived, Metric, underlying
from benchwarden.definitions.schema import MAX_GROUPS, ROWS, Resources, TestKeys
from benchwarden.definitions.timings import Timing, timing_of
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.differences.rule import Rule
from benchwarden.errors import UserError
from benchwarden.file_patterns import matches
from benchwarden.result.model import ALL
from benchwarden.science.expressions import Expression
from benchwarden.science.frame import Numbers
from benchwarden.tables.names import USAGE_COLUMNS, composed
from benchwarden.tables.numbers import parse_number
from benchwarden.tables.text import read_text


@dataclass(frozen=True)
class Definition:
    name: str
    folder: Path
    file: YamlFile
    keys: TestKeys
    """The keys of test.yml, with those of `INHERITED` filled in from the project."""
    targets: Named
    """The declared targets. Empty if the scripts choose them."""
    variants: Named
    metrics: dict[str, Metric]
    derived: Derived
    scripts: list[Script]
    cutoffs: Cutoffs | None
    expected_failures: frozenset[str]
    requirements: Path | None
    muted: frozenset[str] = frozenset()
    """The targets that are shown and not judged."""
    newly_muted: frozenset[str] = frozenset()
    """In a comparison, those that only the head mutes. They are still judged."""
    left_out: frozenset[str] = frozenset()
    """Targets that a debug run or `--target` leaves out."""
    is_partial: bool = False
    """Whether `--target` has left out any."""
    runs_whole: bool = False
    """Whether all its scripts run on every commit, so that it is not sampled in stages."""
    base: "Definition | None" = None
    """In a comparison, the base's version of the test, whose cutoffs apply too."""
    redefined: frozenset[str] = frozenset()
    """The metrics whose definition differs from the base's, so that its cutoffs do not apply."""
    accepted: Sizes = field(default_factory=dict)
    """The changes that were accepted since the base."""
    overridden_samples: int | None = None
    """The number in test.yml, if `--samples` put another in `keys`."""
    superseded_data: frozenset[str] = frozenset()
    """In an earlier commit's own version of the test, the data that the head has replaced."""
    later_targets: frozenset[str] = frozenset()
    """In such a version, the targets that the head has added."""

    def moved(self, folder: Path) -> "Definition":
        """The same test in a copy of its directory."""
        return replace(
            self,
            folder=folder,
            scripts=[replace(script, path=folder / script.name) for script in self.scripts],
            requirements=self.requirements and folder / self.requirements.name,
        )

    def with_samples(self, samples: int | None) -> "Definition":
        """Apply `--samples`. A model's checks always run once."""
        if samples in (None, self.keys.samples) or self.keys.model:
            return self
        keys = self.keys.model_copy(update={"samples": samples})
        return replace(self, keys=keys, overridden_samples=self.declared_samples)

    def with_targets(self, patterns: Sequence[str]) -> "Definition":
        """Apply `--target`. The test may be left without any."""
        kept = {n: each for n, each in self.targets.items() if matching(n, patterns)}
        if not patterns or len(kept) == len(self.targets):
            return self
        left_out = frozenset(self.targets.keys() - kept)
        return replace(self, targets=kept, left_out=left_out, is_partial=True)

    def on_platform(self, name: str | None) -> "Definition":
        return replace(self, cutoffs=self.cutoffs.on(name)) if self.cutoffs else self

    @property
    def declared_samples(self) -> int:
        return self.overridden_samples or self.keys.samples

    @property
    def max_samples(self) -> int:
        """The most samples of a target that a comparison takes when the results have changed."""
        samples = self.keys.samples
        default = samples if samples == 1 or self.numbers_its_cases else 4 * samples
        return max(self.keys.max_samples or default, samples)

    @property
    def numbers_its_cases(self) -> bool:
        """Whether a sample's number may choose its input, so that none can stand for another."""
        return "sample" in parse_command(self.keys.command or "").names

    @property
    def commands(self) -> str:
        """The shell lines that lead to a sample's output: `prepare`, and then `command`."""
        return "\n".join(filter(None, [self.keys.prepare, self.keys.command]))

    def may_stay_unprepared(self, target: str) -> bool:
        """Whether a failure of `prepare` fails only this target's samples."""
        return target in self.expected_failures or target in self.later_targets

    @property
    def prepare_resources(self) -> Resources:
        return self.keys.prepare_resources or self.keys.resources

    @property
    def inherited(self) -> list[object]:
        """The keys that may come from benchwarden.yml rather than from the test's own files."""
        # Saying that the machine's own environment is meant changes nothing that runs.
        named = [str(self.keys.environment)] if self.names_environment else []
        return [self.keys.build, self.keys.install, self.keys.python, *named]

    @property
    def names_environment(self) -> bool:
        return self.keys.environment not in (None, NONE)

    @property
    def installs(self) -> bool:
        return bool(self.names_environment or self.requirements or self.keys.install)

    @property
    def has_own_python(self) -> bool:
        return self.installs or bool(self.keys.python)

    def replaces(self, stage: Stage) -> bool:
        return any(script.replaces(stage) for script in self.scripts)

    @property
    def runs_alone(self) -> bool:
        """Scripts may use all CPUs, and may write into the code that other samples run."""
        return self.keys.resources.exclusive or bool(self.scripts) or self.judges_a_timing

    @cached_property
    def timings(self) -> dict[str, Timing]:
        """The metrics that depend on time or memory, by name."""
        given = set(chain(*self.variants.values(), *self.targets.values()))
        found = (
            (n, timing_of(m, self.derived, given, self.folder)) for n, m in self.metrics.items()
        )
        timings = {name: timing for name, timing in found if timing}
        for name, metric in self.metrics.items():
            used = metric.inputs(self.derived) & timings.keys() if metric.over == "targets" else ()
            if used:
                timings[name] = Timing(frozenset().union(*(timings[each].usage for each in used)))
        return timings

    @cached_property
    def usage_columns(self) -> list[str]:
        """Those that some metric reads."""
        return [n for n in USAGE_COLUMNS if any(n in each.usage for each in self.timings.values())]

    def reads_usage(self, metric: Metric) -> bool:
        return metric.name in self.timings and bool(self.timings[metric.name].usage)

    def is_per_sample(self, metric: Metric) -> bool:
        return metric.name in self.timings and self.timings[metric.name].is_per_sample

    @cached_property
    def judges_a_timing(self) -> bool:
        timed = (self.metrics[name] for name in self.timings)
        return any(each.better != "none" or self.limits().sides(each) for each in timed)

    @property
    def is_exact(self) -> bool:
        """Whether no metric has noise. Time and memory have some in any test."""
        return self.keys.deterministic and not self.usage_columns

    @property
    def builds(self) -> bool:
        return bool(self.keys.build) or any(each.number == Stage.BUILD for each in self.scripts)

    @property
    def scripts_see_samples(self) -> bool:
        """Whether a script runs late enough to give rows or numbers."""
        return any(script.number >= Stage.SUBMIT for script in self.scripts)

    @property
    def scripts_may_add_rows(self) -> bool:
        return any(_may(script, "add_rows") for script in self.scripts)

    @property
    def scripts_may_give_numbers(self) -> bool:
        return self.scripts_may_add_rows or any(_may(each, "record") for each in self.scripts)

    @property
    def has_noisy_metrics(self) -> bool:
        has_metrics = bool(self.metrics) or self.scripts_may_give_numbers
        may_fail = bool(self.keys.allowed_failed_samples.number)
        return (has_metrics and not self.is_exact) or may_fail

    @property
    def has_something_to_compare(self) -> bool:
        """Whether a comparison has anything to judge. If not, the test only has to run."""
        is_judged = any(metric.better != "none" for metric in self.metrics.values())
        may_fail = bool(self.keys.allowed_failed_samples.number)
        has_cutoffs = bool(self.metrics and (self.cutoffs or (self.base and self.base.cutoffs)))
        has_numbers = is_judged or has_cutoffs or may_fail or self.scripts_may_give_numbers
        return has_numbers or bool(self.keys.files)

    @property
    def has_only_files(self) -> bool:
        """Whether nothing reads what its command prints."""
        return bool(self.keys.files) and not (self.metrics or self.scripts_see_samples)

    def rule_for(self, file: str) -> Rule | None:
        """How a sample's file is compared: by the first entry of `files` that matches it."""
        entries = self.keys.files.items()
        return next((keys.rule() for pattern, keys in entries if matches(pattern, file)), None)

    def is_reference(self, file: str) -> bool:
        """Whether a file of the test directory is one that samples' files are compared with."""
        return bool(self.keys.files) and file.startswith(f"{REFERENCES}/")

    @property
    def compares_rows(self) -> bool:
        """Whether both sides must give as many rows. Not if a metric judges their count."""
        is_exempt = self.keys.model or self.keys.read.is_suite or ROWS in self.keys.ignore
        is_exempt = is_exempt or any(each.judges_row_count for each in self.metrics.values())
        return not is_exempt or bool(self.base and self.base.compares_rows)

    def may_judge(self, script: Script) -> bool:
        """Whether a script may choose the samples, make numbers or fail the test."""
        return any(_may(script, request) for request in ("add_rows", "record", "fail"))

    def is_under_test(self, file: str) -> bool:
        """Whether a file of the test directory is code that each commit brings for itself."""
        patterns = (pattern.rstrip("/") for pattern in self.keys.under_test)
        return any(fnmatchcase(file, p) or fnmatchcase(file, f"{p}/*") for p in patterns)

    def shapes_samples(self, file: str) -> bool:
        """Whether a file of the test directory is part of how the samples are made."""
        is_apart = is_document(file) or is_cutoffs(file) or self.is_reference(file)
        return not is_apart and not self.is_under_test(file)

    def judges(self, metric: Metric, name: str) -> bool:
        """Whether the metric's value for this target or group counts for the verdict."""
        if self.is_partial and not metric.is_by_case and (metric.over or name not in self.targets):
            return False  # it would be another number with all the targets
        return not self.mutes(metric, name)

    def mutes(self, metric: Metric, name: str) -> bool:
        """Whether the metric's value for this target or group is that of a muted target."""
        return not metric.over and name in self.muted

    def parameters(self, variant: str, target: str) -> Parameters:
        of_variant, of_target = self.variants.get(variant, {}), self.targets.get(target, {})
        return {**of_variant, **of_target} if of_variant else of_target

    def limits(self, recorded: dict[str, Metric] | None = None) -> Limits:
        metrics = self.metrics | (recorded or {})
        of_base = self.base.limits(metrics | self.base.metrics) if self.base else None
        return Limits(self.cutoffs, metrics, self.judges, of_base, self.redefined)

    def groups(
        self,
        metric: Metric,
        variant: str,
        targets: Iterable[str],
        labels: Callable[[str], Iterable[str] | None] = lambda _: (),
        ran: Mapping[str, Collection[str]] | None = None,
    ) -> dict[str, list[str]]:
        """The groups that a metric is reported for, each with the targets that it spans.

        `labels` gives a target's values in the column `by`, or None if it has no samples.
        `ran` has each variant's targets, without those that crashed as expected.
        """
        if variant == metric.reference_variant:
            return {}
        if ran and (other := metric.reference_variant):
            crashed = self.expected_failures.difference(ran.get(other, ()))
            targets = [each for each in targets if each not in crashed]
        if metric.over and metric.where:
            targets = [each for each in targets if self._may_meet(metric.where, variant, each)]
        if not metric.over:
            return {target: [target] for target in targets}
        targets = [target for target in targets if target not in self.muted]
        if metric.is_by_column:
            return _groups_by_column(metric, {target: labels(target) for target in targets})
        groups: dict[str, list[str]] = {}
        for target in targets:
            name = self.parameters(variant, target).get(metric.by, ALL) if metric.by else ALL
            groups.setdefault(as_text(name), []).append(target)
        return groups

    def _may_meet(self, condition: Expression, variant: str, target: str) -> bool:
        """False if the condition reads only the target's parameters, and those do not meet it."""
        given = self.parameters(variant, target)

        def column(name: str, itself: str = "") -> Numbers:
            if name in self.derived and name != itself:
                formula = self.derived[name]
                return np.atleast_1d(formula.evaluate(lambda used: column(used, name)))
            number = parse_number(as_text(given[name]))
            return np.array([math.nan if number is None else number])

        names = (each for name in condition.names for each in underlying(name, self.derived))
        return not all(name in given for name in names) or bool(condition.evaluate(column).all())

    def resampled(self, metric: Metric) -> str:
        """The test's `resample`, except that a measure of each sample needs whole samples."""
        by_sample = self.keys.resample == "rows" and metric.measure and metric.measure.per_sample
        return "samples" if by_sample else self.keys.resample


def matching(target: str, patterns: Iterable[str]) -> bool:
    """A target's name may hold brackets, so it also matches as it is."""
    name = composed(target)
    return any(name == each or fnmatchcase(name, each) for each in map(composed, patterns))


def _groups_by_column(
    metric: Metric, labels: Mapping[str, Iterable[str] | None]
) -> dict[str, list[str]]:
    """A target without samples is in every group, so that none has a value without it."""
    groups: dict[str, list[str]] = {}
    for target, own in labels.items():
        for label in own or ():
            groups.setdefault(label, []).append(target)
    if len(groups) > MAX_GROUPS:
        problem = f"'{metric.by}' makes over {MAX_GROUPS:,} groups for {metric.name}."
        raise UserError(f"{problem} Group by a column with fewer values.")
    if metric.is_by_class:
        return {label: list(labels) for label in groups}
    lost = [target for target, own in labels.items() if own is None]
    groups = {label: members + lost for label, members in groups.items()}
    return groups or ({ALL: lost} if lost else {})


def _may(script: Script, request: str) -> bool:
    """Whether a script may make the request. One after the analysis must mention it by name."""
    is_early = script.number < Stage.PLOT
    return script.number >= Stage.SUBMIT and (is_early or request in read_text(script.path))
