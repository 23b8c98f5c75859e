"""What differs between a result and its replay."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from benchwarden.definitions.environment import NONE
from benchwarden.pipeline.records.rows import KEY_COLUMNS
from benchwarden.pipeline.records.samples_csv import read_samples
from benchwarden.pipeline.runs.fingerprints import SECRET
from benchwarden.pipeline.runs.upgrade import fingerprint_of_capture
from benchwarden.result.capture import captured_samples, read_capture
from benchwarden.result.fingerprint import CHECKSUM, PACKAGE, Fingerprint
from benchwarden.result.model import EnvironmentInfo, Result
from benchwarden.result.phrases import subject
from benchwarden.result.store import CAPTURE_FOLDER, SAMPLES_FILE, read_results
from benchwarden.result.versions import IMAGE, of_base, version_changes
from benchwarden.tables.column_units import SUFFIX
from benchwarden.tables.names import USAGE_COLUMNS
from benchwarden.words import counted, figure, listing, sample_name

_Key = tuple[str, ...]
_Rows = dict[_Key, list[dict[str, str]]]
_SHOWN = 10


def differences(then: Path, now: Path, whole: bool, on_base: bool) -> Iterator[str]:
    """Compare two result folders of one test. `whole` is false if only one sample ran again."""
    [before], [after] = read_results(then), read_results(now)
    if on_base:  # a result has the base's rows and versions, but not its inputs
        yield from _versions(of_base(before.environment), after.environment, was_asked=False)
        yield from _sample_differences(then, now, on_base)
        return
    old, new = _fingerprint(then, before), _fingerprint(now, after)
    yield from _input_differences(old, new)
    machines = (
        r.environment.model_dump(include={"benchwarden", "system"}) for r in (before, after)
    )
    yield from _changed(*machines)
    capture = read_capture(now / CAPTURE_FOLDER)
    installs = capture.install or "requirements.txt" in capture.inputs
    was_asked = bool(installs) or capture.environment not in (None, NONE)
    yield from _versions(before.environment, after.environment, was_asked)
    yield from (in_rows := list(_sample_differences(then, now, on_base)))
    written = {} if on_base else read_capture(then / CAPTURE_FOLDER).files
    paths = written | capture.files if whole else capture.files
    if written and (moved := [n for n in paths if written.get(n) != capture.files.get(n)]):
        yield f"these files are not the same byte for byte: {listing(moved, limit=_SHOWN)}"
    secrets = [name for name, value in old.items.items() if value == SECRET == new.items.get(name)]
    if secrets and in_rows:
        yield f"these may differ too, since a secret is not recorded: {listing(secrets)}"
    if whole:
        if not before.comparison:
            yield from _changed({"the state": before.state}, {"the state": after.state})
        values = [{subject(each): each.value for each in r.metrics} for r in (before, after)]
        yield from _changed(*values)


def from_the_other_side(then: Path, now: Path, on_base: bool) -> str:
    """Where the sample that ran again first differs from its pair in a comparison."""
    side = "head" if on_base else "base"
    units = read_capture(then / CAPTURE_FOLDER).keeps_units
    ran = _by_seed(rows_of(now, with_units=units))
    other = _by_seed(rows_of(then, base=not on_base, with_units=units))
    if not (seed := next((key for key in reversed(ran) if key in other), None)):
        return "There are no rows of both sides for this seed."
    for number, (ours, theirs) in enumerate(zip(ran[seed], other[seed], strict=False), 1):
        for name in (name for name in ours | theirs if ours.get(name) != theirs.get(name)):
            values = f"{ours.get(name, 'absent')} here and {theirs.get(name, 'absent')} there"
            return f"Against the {side}, row {number:,} is the first to differ: {name} is {values}."
    if len(ran[seed]) != len(other[seed]):
        return f"It has {counted(len(ran[seed]), 'row')}, and the {side} had {len(other[seed]):,}."
    return f"The {side} gave the same rows."


def _by_seed(rows: _Rows) -> _Rows:
    """The two samples of a pair may have different numbers."""
    return {(*key[:2], key[-1]): each for key, each in rows.items()}


def _input_differences(then: Fingerprint, now: Fingerprint) -> Iterator[str]:
    old, new = then.items, now.items
    for name in then.differences(now):
        was, is_now = old.get(name), new.get(name)
        if not (was and is_now):
            yield f"{name} was there, and is absent" if was else f"{name} was absent, and is there"
        elif was.startswith(CHECKSUM):
            yield f"{name} differs"
        else:
            yield f"{name} was {was} and is {is_now}"


def _fingerprint(folder: Path, result: Result) -> Fingerprint:
    capture = read_capture(folder / CAPTURE_FOLDER)
    return capture.fingerprint or fingerprint_of_capture(capture, result)


def _versions(then: EnvironmentInfo, now: EnvironmentInfo, was_asked: bool) -> Iterator[str]:
    """The versions that are known only once the test's environment is installed."""
    added = []
    for each in version_changes(then, now):
        name = each.name if each.name in ("python", IMAGE) else PACKAGE + each.name
        if name != each.name and not each.base:
            added.append(each.name)
            continue
        could_not = ": the recorded version could not be installed" if was_asked else ""
        said = f"{name} was {each.base or 'absent'} and is {each.head or 'absent'}"
        yield said + (could_not if each.base else "")
    if added:
        yield f"these packages were absent, and are there: {listing(added, limit=_SHOWN)}"


def _changed(before: Mapping[str, object], after: Mapping[str, object]) -> Iterator[str]:
    names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    for name in names[: 3 * _SHOWN]:
        old, new = before.get(name), after.get(name)
        yield f"{name} was {_shown(old, new)} and is {_shown(new, old)}"
    if names[3 * _SHOWN :]:
        yield f"and {len(names) - 3 * _SHOWN:,} more of that kind"


def _shown(value: object, other: object) -> str:
    if isinstance(value, float):
        return figure(value, other if isinstance(other, float) else None)
    return "absent" if value is None else str(value)


def _sample_differences(then: Path, now: Path, on_base: bool) -> Iterator[str]:
    with_units = read_capture(then / CAPTURE_FOLDER).keeps_units
    before, after = rows_of(then, on_base, with_units), rows_of(now, with_units=with_units)
    ran = [tuple(map(str, each[:5])) for each in captured_samples(now / CAPTURE_FOLDER)]
    differing = [key for key in ran if before.get(key) != after.get(key)]
    if on_base and not any(key in before for key in ran):
        return  # the rows of a base that was replaced or that failed are not in the result
    if differing:
        yield f"the rows of {len(differing):,} of {counted(len(ran), 'sample')} differ"
    for key in differing[:_SHOWN]:
        _, target, _, number, seed = key
        how = _first_difference(before.get(key, []), after.get(key, []))
        yield f"{sample_name(number, target)} (seed {seed}): {how}"


def _first_difference(before: list[dict[str, str]], after: list[dict[str, str]]) -> str:
    if len(before) != len(after):
        return f"{counted(len(before), 'row')} then, {len(after):,} now"
    return next(line for pair in zip(before, after, strict=True) for line in _changed(*pair))


def rows_of(folder: Path, base: bool = False, with_units: bool = True) -> _Rows:
    """One side's rows, keyed by variant, target, draw, sample and seed. The sides share keys."""
    of_head = sum(read_capture(folder / CAPTURE_FOLDER).rows)
    table = read_samples(folder / SAMPLES_FILE, None)
    rows: _Rows = {}
    skipped = {name for name in table.names if name.endswith(SUFFIX) and not with_units}
    skipped.update(USAGE_COLUMNS)
    for cells in islice(table.rows(), of_head, None) if base else islice(table.rows(), of_head):
        own = islice(zip(table.names, cells, strict=True), len(KEY_COLUMNS), None)
        key = tuple(cells[1 : len(KEY_COLUMNS)])
        row = {name: cell for name, cell in own if cell and name not in skipped}
        rows.setdefault(key, []).append(row)
    return rows
