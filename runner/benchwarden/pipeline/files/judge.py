"""Decides which version each file of the head is compared with, and what comes of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from benchwarden.definitions.definition import Definition
from benchwarden.differences.compare import Compared
from benchwarden.differences.rule import Rule
from benchwarden.differences.server import Request
from benchwarden.file_patterns import matches
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.files.comparer import Comparer
from benchwarden.pipeline.files.references import ReferenceFiles, Version, sample_folder
from benchwarden.pipeline.planners.plain import Judge
from benchwarden.pipeline.planners.stages import BUILT_IN_SUBMIT
from benchwarden.pipeline.records.journal_state import JournalState, Origin, SecondDraw
from benchwarden.pipeline.verdicts.decision import judge
from benchwarden.pipeline.verdicts.verdict import JudgedFiles, Verdict
from benchwarden.result.acceptance import Acceptance, AcceptedFile
from benchwarden.result.files import FileCheck, FileComparison, FileOutcome

Sample = tuple[str, str, int]
"""A variant, a target and a number."""
Checksums = Mapping[str, str]
Side = Literal["base", "reference"]

_MOST_CHECKS = 10_000
_WORST_FIRST = get_args(FileOutcome)
_SAME = Compared(outcome="same")


def files_by_sample(journal: JournalState) -> dict[Sample, Checksums]:
    """The files of each call of the test's command that succeeded."""
    own = (
        k for k, planned in journal.planned.items() if planned.origin == Origin(BUILT_IN_SUBMIT, 1)
    )
    outcomes = {key: journal.outcomes.get(key) for key in own if not journal.source_changes}
    return {
        (key.variant, key.target, key.number): outcome.files or {}
        for key, outcome in outcomes.items()
        if outcome and not outcome.problem
    }


class _Pair(NamedTuple):
    sample: Sample
    name: str
    against: Side
    earlier: Version | None
    head: Version | None
    rules: Sequence[Rule] = ()
    """The head's rule first. The files must agree by all of them."""
    known: Compared | None = None
    """The answer, if it needs no comparison."""

    def requests(self) -> Iterator[Request]:
        if self.earlier and self.head and not (self.known or self.earlier.problem):
            for rule in self.rules:
                # Even in identical files, the variables that a rule names must be there.
                if self.earlier.checksum != self.head.checksum or rule.needs_variables:
                    yield Request(self.earlier.file, self.head.file, self.name, rule)


class FileJudge:
    def __init__(self, head: Workspace, test: Definition, accepted: Sequence[Acceptance] = ()):
        """`test` is the head's, with the base's version in it if there is one."""
        self._test, self._store = test, head.content_store
        self._references = ReferenceFiles(head)
        self._comparer = Comparer(head, self._references)
        self._withheld: set[str] = set()
        self._accepted: dict[str, list[AcceptedFile]] = {}
        for file in (file for entry in accepted for file in entry.files):
            self._accepted.setdefault(file.path, []).append(file)

    def against_references(self, head: JournalState) -> JudgedFiles | None:
        pairs = [
            pair
            for sample, files in self._files_of(head).items()
            for pair in (*self._unmatched(sample, files), *self._with_references(sample, files))
        ]
        return self._judged(pairs, "reference")

    def against_base(
        self,
        head: JournalState,
        base: JournalState,
        own_test: JournalState | None = None,
        edited: Collection[str] = (),
    ) -> JudgedFiles | None:
        """`own_test` has the base's samples under its own version of a test that is edited.

        The `edited` references must fit the head too, or the next run without a base would fail.
        """
        theirs, pairs = self._files_of(base), list[_Pair]()
        unedited = self._files_of(own_test) if own_test else {}
        for sample, files in self._files_of(head).items():
            pairs += self._unmatched(sample, files)
            pairs += self._with_base(sample, files, theirs.get(sample))
            if sample in unedited:
                both = self._with_base(sample, files, unedited[sample])
                pairs += (each for each in both if self._rule_of_base(each.name))
            if edited:
                pairs += (
                    p for p in self._with_references(sample, files) if self._path(p) in edited
                )
        return self._judged(pairs, "base")

    def between(self, earlier: JournalState, later: JournalState) -> list[FileCheck]:
        """The files that changed from one commit to another, in the samples that both have."""
        old, new = self._files_of(earlier), self._files_of(later)
        pairs = [
            self._pair(sample, name, old[sample], files)
            for sample, files in new.items()
            if sample in old
            for name in sorted({*old[sample], *files})
        ]
        for sample in new.keys() & old.keys():
            pairs += self._unmatched(sample, {**old[sample], **new[sample]})
        found = self._judged(pairs, "base")
        return [e for e in found.comparison.checks if e.outcome != "accepted"] if found else []

    def _files_of(self, journal: JournalState) -> dict[Sample, Checksums]:
        self._withheld |= journal.withheld
        return files_by_sample(journal)

    def _unmatched(self, sample: Sample, files: Checksums) -> Iterator[_Pair]:
        nothing = Compared.because("unmatched", "the command wrote no such file")
        for pattern in self._test.keys.files:
            if not any(matches(pattern, name) for name in files):
                yield _Pair(sample, pattern, "reference", None, None, known=nothing)

    def _with_references(self, sample: Sample, files: Checksums) -> Iterator[_Pair]:
        folder = sample_folder(self._test, *sample)
        for name in self._names(files, self._references.names(folder)):
            yield self._with_reference(sample, name, files.get(name))

    def _with_reference(self, sample: Sample, name: str, checksum: str | None) -> _Pair:
        reference = self._references.get(sample_folder(self._test, *sample) + name)
        rules = list(filter(None, [self._test.rule_for(name)]))
        return _Pair(sample, name, "reference", reference, self._stored(checksum), rules)

    def _with_base(
        self, sample: Sample, files: Checksums, theirs: Checksums | None
    ) -> Iterator[_Pair]:
        """What the base never wrote or watched is compared with its reference."""
        old, (variant, target, _) = self._test.base, sample
        should_run = old and variant in old.variants and target in old.targets
        should_run = should_run and old and target not in old.expected_failures
        failed = Compared.because("undecided", "that sample failed on the base")
        for name in self._names(files, theirs or {}):
            if theirs is None and should_run:
                yield self._pair(sample, name, {}, files)._replace(known=failed)
            elif theirs is None or (name not in theirs and not self._rule_of_base(name)):
                yield self._with_reference(sample, name, files[name])
            else:
                yield self._pair(sample, name, theirs, files)

    def _names(self, files: Checksums, earlier: Collection[str]) -> list[str]:
        """Both sides' files, without those that are reported as a pattern that matches nothing."""
        used = [p for p in self._test.keys.files if any(matches(p, name) for name in files)]
        return sorted(n for n in {*files, *earlier} if any(matches(p, n) for p in used))

    def _pair(self, sample: Sample, name: str, theirs: Checksums, files: Checksums) -> _Pair:
        """The base's rule applies too, so that a change cannot loosen its own test."""
        rules = dict.fromkeys(filter(None, [self._test.rule_for(name), self._rule_of_base(name)]))
        versions = self._stored(theirs.get(name)), self._stored(files.get(name))
        return _Pair(sample, name, "base", *versions, list(rules))

    def _rule_of_base(self, name: str) -> Rule | None:
        return self._test.base.rule_for(name) if self._test.base else None

    def _stored(self, checksum: str | None) -> Version | None:
        return Version(checksum, self._store.path_of(checksum)) if checksum else None

    def _path(self, pair: _Pair) -> str:
        return sample_folder(self._test, *pair.sample) + pair.name

    def _judged(self, pairs: Sequence[_Pair], against: Side) -> JudgedFiles | None:
        if not (pairs := [pair for pair in pairs if pair.sample[1] not in self._test.muted]):
            return None
        self._comparer.prepare(request for pair in pairs for request in pair.requests())
        open_pairs = [(pair, found) for pair in pairs if (found := self._compared(pair)) != _SAME]
        as_accepted = (self._as_accepted(pair) for pair, _ in open_pairs)
        self._comparer.prepare(r for pair in as_accepted if pair for r in pair.requests())
        checks = [(self._check(pair, found), pair, found) for pair, found in open_pairs]
        checks.sort(key=lambda e: (_WORST_FIRST.index(e[0].outcome), e[0].against, -e[0].size))
        # A file may have been compared with several versions, and only its worst answer counts.
        worst = {
            (pair.sample, pair.name): at for at, (_, pair, _) in reversed([*enumerate(checks)])
        }
        listed = [checks[at] for at in sorted(worst.values())[:_MOST_CHECKS]]
        files = {(pair.sample, pair.name) for pair in pairs if pair.head or pair.earlier}
        moved = {(p.sample, p.name) for p in pairs if _checksum(p.earlier) != _checksum(p.head)}
        comparison = FileComparison(
            compared=len(files),
            identical=len(files - moved),
            against=against if any(pair.against == against for pair in pairs) else "reference",
            data=self._test.keys.references,
            checks=[check for check, _, _ in listed],
        )
        copies = {
            f"{folder}/{check.path}": version.file
            for is_head in (True, False)
            for check, pair, _ in listed
            for folder, version in [
                ("head", pair.head) if is_head else (pair.against, pair.earlier)
            ]
            if version and version.is_public
        }
        plots = [(check, found.plot) for check, _, found in listed if found.plot]
        withheld = {self._store.path_of(each) for each in self._withheld}
        return JudgedFiles(comparison, plots, copies, withheld)

    def _compared(self, pair: _Pair) -> Compared:
        if pair.known or not (pair.earlier and pair.head):
            return pair.known or Compared(outcome="changed")
        if pair.earlier.problem and pair.earlier.checksum != pair.head.checksum:
            return Compared.because("undecided", pair.earlier.problem)
        for request in pair.requests():
            found = self._comparer[request]
            # A change must be able to repair a rule of the base's that finds nothing.
            is_repaired = found.outcome == "unmatched" and request.rule != pair.rules[0]
            if found.outcome != "same" and not is_repaired:
                return found
        return _SAME

    def _check(self, pair: _Pair, found: Compared) -> FileCheck:
        outcome: FileOutcome = "changed" if found.outcome == "same" else found.outcome
        if outcome == "changed" and pair.against == "reference" and not pair.earlier:
            outcome = "no reference"
        elif outcome != "unmatched" and self._is_accepted(pair):
            outcome = "accepted"
        variant, target, number = pair.sample
        return FileCheck(
            variant=variant,
            target=target,
            sample=number if self._test.keys.samples > 1 else None,
            name=pair.name,
            path=self._path(pair),
            against=pair.against,
            outcome=outcome,
            base=_checksum(pair.earlier),
            head=_checksum(pair.head),
            difference=found.difference,
        )

    def _accepted_versions(self, pair: _Pair) -> list[str | None]:
        """Writing a first reference has shown nobody how the file differs from the base's."""
        entries = self._accepted.get(self._path(pair), []) if pair.against == "base" else []
        return [
            each.sha256 for each in entries if not (each.first and (pair.earlier or pair.known))
        ]

    def _as_accepted(self, pair: _Pair) -> _Pair | None:
        """The head's file beside its reference, if that is a version which was accepted."""
        if not (pair.head and (versions := self._accepted_versions(pair))):
            return None
        beside = self._with_reference(pair.sample, pair.name, pair.head.checksum)
        is_other = pair.head.checksum not in versions
        return beside if is_other and (_checksum(beside.earlier) or "") in versions else None

    def _is_accepted(self, pair: _Pair) -> bool:
        if beside := self._as_accepted(pair):
            return self._compared(beside) == _SAME
        return _checksum(pair.head) in self._accepted_versions(pair)


def plain_judge(runs: CommitRuns) -> Judge:
    """Judges the head without a base: by its cutoffs and its references."""
    test, debug = runs.test, runs.run.settings.debug
    files = FileJudge(runs.head.workspace, test)

    def judged(head: JournalState) -> tuple[Verdict, SecondDraw | None]:
        found = files.against_references(head) if test.keys.files and not debug else None
        return judge(test, head, runs.false_alarm, debug, files=found)

    return judged


def _checksum(version: Version | None) -> str | None:
    return version and version.checksum
