"""The public `compare`, which works on samples that are already stored."""

import os
from collections.abc import Callable
from pathlib import Path

from benchwarden.definitions.catalog import select_one
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import project_of
from benchwarden.pipeline.comparison.analysis.behaviour import Behaviour
from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.stored_sides import read_side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.heartbeat import heartbeat
from benchwarden.pipeline.engine.custom_measures import CustomMeasures
from benchwarden.result.comparison import Comparison

Place = str | os.PathLike[str]


def compare(test: Place, base: Place, head: Place) -> Comparison:
    """Whether `head` is worse than `base`, by the metrics of a test, given by its name or path.

    Each side is a result folder, or a table with the columns `target` and `sample`.
    Raises UserError if the test or a side cannot be read.
    """
    return compare_with_progress(test, base, head, lambda _: None)


def compare_with_progress(
    test: Place, base: Place, head: Place, say: Callable[[str], None]
) -> Comparison:
    project = project_of([os.fspath(test)])
    definition = load_definition(project, *select_one(project, os.fspath(test)))
    rate = project.false_alarm(definition.keys)
    with CustomMeasures(say=say) as measures, heartbeat(say):
        definition = measures.load(definition, project)
        before, now = (read_side(definition, Path(each)) for each in (base, head))
        hypotheses = hypotheses_of(definition, before, now, rate)
        behaviour = Behaviour(definition, before, now, rate)
        look = InterimAnalysis(hypotheses, rate, may_assume=True, behaviour=behaviour)
        return summarise(look.for_naming() if look.regressed else look, rate)
