"""The public `compare`, which works on samples that are already stored."""

import os
from pathlib import Path

from benchwarden.definitions.catalog import select_one
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import project_of
from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.stored_sides import read_side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.engine.custom_measures import CustomMeasures
from benchwarden.result.comparison import Comparison

Place = str | os.PathLike[str]


def compare(test: Place, base: Place, head: Place) -> Comparison:
    """Whether `head` is worse than `base`, by the metrics of a test, given by its name or path.

    Each side is a result folder, or a table with the columns `target` and `sample`.
    Raises UserError if the test or a side cannot be read.
    """
    project = project_of([os.fspath(test)])
    definition = load_definition(project, *select_one(project, os.fspath(test)))
    rate = project.false_alarm(definition.keys)
    with CustomMeasures() as measures:
        definition = measures.load(definition, project)
        sides = (read_side(definition, Path(each)) for each in (base, head))
        return summarise(
            InterimAnalysis(hypotheses_of(definition, *sides), rate, may_assume=True), rate
        )
