"""Collects what the page shows besides the result: rows to plot, figures and sections."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.metrics import Metric
from benchwarden.errors import UserError
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns, SideSamples
from benchwarden.pipeline.records.journal_state import Cell, Origin
from benchwarden.pipeline.records.requests import ShowFigure, ShowSection
from benchwarden.pipeline.verdicts.metric_values import Measurer
from benchwarden.report.evidence import (
    SAMPLE_IDS,
    Columns,
    DeclaredPlot,
    Evidence,
    Figure,
    MarkdownSection,
)
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.measure import bind
from benchwarden.tables.text import read_text


def gather_evidence(commit_runs: CommitRuns) -> Evidence:
    workspace, journal = commit_runs.head.workspace, commit_runs.head.journal
    test = workspace.test
    figures = [
        Figure(workspace.folder / each.path, _labelled(each.caption, origin))
        for origin, each in journal.requests(ShowFigure)
    ]
    figures = _paired_with_base(figures, commit_runs.base) if commit_runs.base else figures
    sections = [
        MarkdownSection(_labelled(each.title, origin), each.markdown)
        for origin, each in journal.requests(ShowSection)
    ]
    for kept in sorted(workspace.kept.glob("*/*/*/*-test.*")) if test.keys.model else ():
        if kept.suffix == ".md":
            sections.append(MarkdownSection(f"Checks of {kept.parts[-3]}", read_text(kept)))
        elif kept.suffix == ".png":
            figures.append(Figure(kept, f"Time and memory of {kept.parts[-3]}"))
    root, plots = workspace.prepared.root, list(_declared_plots(test, commit_runs))
    if figures and test.replaces(Stage.PLOT):
        return Evidence(
            test.folder, lambda *_: [], figures, sections, root=root, declared_plots=plots
        )
    draws = _MetricColumns(test, SideSamples(journal))
    found = Evidence(test.folder, draws, figures, sections, root=root, declared_plots=plots)
    if not (sides := _sides(commit_runs)):
        return found
    base, head = (_MetricColumns(test, each).first_draw for each in sides)
    return replace(found, base=base, head=head)


def _sides(runs: CommitRuns) -> tuple[SideSamples, SideSamples] | None:
    if runs.compared or not runs.base:
        return runs.compared
    return SideSamples(runs.base.journal), SideSamples(runs.head.journal)


def _declared_plots(test: Definition, commit_runs: CommitRuns) -> Iterator[DeclaredPlot]:
    head = commit_runs.head
    if not (test.keys.plots and (head.journal.succeeded or head.journal.scripts)):
        return
    with suppress(UserError):  # the verdict says what is wrong with the scripts' records
        samples = reversed(_sides(commit_runs) or [SideSamples(head.journal)])
        measurers = [Measurer(test, each.journal, 1, only=each.numbers) for each in samples]
        for title, keys in test.keys.plots.items():
            # A plot reads the rows that a metric of its two columns would.
            pair = bind("pearson", {"x": keys.x, "y": keys.y})
            may_skip = keys.over != "targets"
            metric = Metric(f"the plot {title}", pair, over=keys.over, skips_empty=may_skip)
            members = dict(measurers[0].cells(metric))
            variants: dict[str, list[str]] = {}
            for variant, target in members:
                variants.setdefault(target, []).append(variant)
            sides = (partial(_plotted, each, metric, members) for each in measurers)
            yield DeclaredPlot(title, keys.kind, keys.x, keys.y, keys.over, variants, *sides)


def _plotted(
    measurer: Measurer, metric: Metric, members: Mapping[Cell, list[str]], variant: str, target: str
) -> Columns:
    rows = measurer.rows(metric, variant, members[Cell(variant, target)])
    columns: dict[str, Any] = {name: rows.numbers(name) for name in metric.columns}
    return {"target": rows.targets(), SAMPLE_IDS: rows.samples()} | columns


class _MetricColumns:
    """The columns that a metric was measured on, in each draw."""

    def __init__(self, test: Definition, samples: SideSamples):
        self._test, self._journal = test, samples.journal
        self._measurer = cache(partial(Measurer, test, samples.journal, only=samples.numbers))
        self._members = cache(lambda name: dict(self._measurer(1).cells(test.metrics[name])))

    def first_draw(self, name: str, variant: str, target: str) -> Columns | None:
        return next(iter(self(name, variant, target)), None)

    def __call__(self, name: str, variant: str, target: str) -> Sequence[Columns]:
        if not (metric := self._test.metrics.get(name)) or not (measure := metric.measure):
            return []
        found = []
        with suppress(Undefined, UserError):
            members = [target]
            if metric.over:
                members = self._members(name).get(Cell(variant, target), [])
            twice = all(self._journal.draw_of(Cell(variant, each), 2) == 2 for each in members)
            for draw in (1, 2) if twice else (1,):
                rows = self._measurer(draw).rows(metric.at(variant, target), variant, members)
                columns: dict[str, Any] = {n: rows.numbers(n) for n in measure.numeric_columns}
                columns |= {column: rows.values(column) for column in measure.text_columns}
                columns[SAMPLE_IDS] = rows.samples()
                found.append({"target": rows.targets()} | columns if metric.over else columns)
        return found


def _paired_with_base(figures: list[Figure], base: CommitRun) -> list[Figure]:
    """Pair each of the head's figures with the base's figure of the same file name."""
    of_base = {}
    for _, shown in base.journal.requests(ShowFigure):
        if (file := base.workspace.folder / shown.path).is_file():
            of_base[file.name] = Figure(file, f"Base: {shown.caption}".strip(": "))
    paired = []
    for figure in figures:
        before = of_base.pop(figure.path.name, None)
        caption = f"Head: {figure.caption}".strip(": ")
        paired.append(Figure(figure.path, caption, before) if before else figure)
    return paired


def _labelled(text: str, origin: Origin) -> str:
    return text if origin.draw == 1 else f"{text} (second draw)".strip()
