"""The limits that refuse a plan that would not fit in memory, before its samples run.

They are listed in docs/files.md, and let the largest plan of each kind fit in 4 GB.
"""

import json
from collections import Counter
from collections.abc import Sequence

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.schema import MAX_VALUES
from benchwarden.definitions.validation.consistency import metrics_per_cell
from benchwarden.errors import PlatformError
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.planners.stages import Batch
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.records.requests import AddRows, RecordValue
from benchwarden.tables.limits import MAX_TABLE_BYTES

MAX_SAMPLES_IN_ALL = 1_000_000
"""The limit on the first draws of all of a test's commits together."""
MAX_COMPARED_SAMPLES = 250_000
"""The limit per commit. A comparison may hold two draws of the head and two bases at once."""
MAX_COMPARED_VALUES = 200_000
MAX_RESAMPLED_VALUES = 50_000
MAX_CALIBRATED_VALUES = 5_000
"""It is low because each noisy value is simulated at least 4,096 times."""


def check_samples(
    batch: Batch, own: JournalState, of_test: Sequence[JournalState], calibrates: bool
) -> None:
    """`of_test` has the journals of all commits. A calibration's runs all get the same size."""
    new: Counter[Cell] = Counter()
    for _, cells, samples in batch.quotas:
        for cell in cells:
            new[cell] += samples
    if batch.origin.draw == 1:
        held = [own] * len(of_test) if calibrates else of_test
        total = sum(each.first_draw().total() for each in held)
        total += new.total() * (len(of_test) if calibrates else 1)
        fix = "fewer --runs" if calibrates else "fewer commits to bisect"
        _require(total, MAX_SAMPLES_IN_ALL, "samples in all", f"Use fewer samples, or {fix}.")
    # The journal's record of a batch repeats the names for every sample.
    names = sum(len(json.dumps(cell)) * samples for cell, samples in new.items())
    fix = "Shorten the names of targets and variants, and put long text in a parameter."
    _require(names, MAX_TABLE_BYTES, "bytes in the names of its samples", fix)


def check_plan(test: Definition, journal: JournalState, compares: bool, calibrates: bool) -> None:
    """A value is one metric of one cell. Scripts can add cells and values at any stage."""
    cells = {Cell.of(key) for key in journal.planned}
    cells.update(Cell.of(request) for _, request in journal.requests(AddRows))
    measured = len(cells) * metrics_per_cell(test)
    recorded = {(Cell.of(each), each.metric) for _, each in journal.requests(RecordValue)}
    values = measured + len(recorded)
    fix = "Split the test, or use fewer metrics."
    _require(values, MAX_VALUES, "values", fix)
    is_noisy = not test.keys.deterministic
    if calibrates and is_noisy:
        _require(values, MAX_CALIBRATED_VALUES, "values to calibrate", fix)
    if compares:
        _require(values, MAX_COMPARED_VALUES, "values to compare", fix)
        # A comparison plans in stages, and must not be refused only at the last.
        declared = len(cells) * test.keys.samples if is_sampled_by_count(test) else 0
        samples = max(declared, journal.first_draw().total())
        if values:  # without any, the base is not run
            _require(samples, MAX_COMPARED_SAMPLES, "samples to compare", "Use fewer samples.")
        if is_noisy and (samples > len(cells) or test.keys.resample == "rows"):
            _require(measured, MAX_RESAMPLED_VALUES, "values to compare by resampling", fix)


def _require(count: int, limit: int, what: str, fix: str) -> None:
    if count > limit:
        raise PlatformError(f"the test has {count:,} {what}, over the limit of {limit:,}. {fix}")
