"""Plain text about a comparison: its caveats, its cost, and the edits of the test."""

from collections.abc import Iterable, Iterator, Sequence

from benchwarden.report.behaviour import marked_changes
from benchwarden.report.changes import place, without_repeats, worth_counting
from benchwarden.report.text import beginning, cpu_time, percent
from benchwarden.result.comparison import Change, Comparison, DefinitionEdits, Spending
from benchwarden.result.model import ALL
from benchwarden.result.phrases import DEPENDENCY_EDIT
from benchwarden.words import counted, duration, listing, sentence

SIDES = ("Base", "Head")
_RECHECKS = {
    "confirmed": "The regression was found against reused samples of the base, "
    "and fresh ones confirmed it.",
    "not confirmed": "Reused samples of the base suggested a regression, "
    "but fresh ones did not confirm it.",
}


def remarks(comparison: Comparison) -> list[str]:
    """The caveats of the verdict, the most important first."""
    found = []
    if comparison.base_problem and comparison.base_problem not in comparison.reason:
        found.append(f"The base could not run. {sentence(beginning(comparison.base_problem, 700))}")
    if comparison.samples_needed:
        found.append(f"About {counted(comparison.samples_needed, 'sample')} a target would tell.")
    if comparison.own_command:
        found.append("The base cannot run this version of the test, so it ran its own command.")
    if comparison.heads_environment:
        found.append(
            "The base cannot run this test with its own build, packages and variables, so it took "
            "the head's."
        )
    if comparison.recheck:
        found.append(_RECHECKS[comparison.recheck])
    if comparison.stopped_early:
        found.append("Sampling stopped early, once a regression was certain. There may be more.")
    changes = marked_changes(comparison)
    identical = [each for each in without_repeats(worth_counting(changes)) if each.identical]
    if identical and comparison.behaviour != "identical":
        values = counted(len(identical), "value")
        found.append(f"Identical on both sides: {values}, of {_places(identical)}.")
    return [*found, *methods([each for each in changes if not each.identical])]


def methods(changes: Sequence[Change]) -> Iterator[str]:
    """How changes were judged, where that was not by a permutation test of all samples."""
    if cleared := _places(each for each in changes if each.cleared):
        yield f"Cleared early, since a loss as large as the tolerance was ruled out: {cleared}."
    if paired := _places(each for each in changes if each.paired and each.method):
        yield f"Tested in pairs of base and head, since their noise is related: {paired}."
    if few := _places(each for each in changes if each.method == "t"):
        yield (
            f"Too few samples for a permutation test, so a t-test was used for {few}. "
            "It assumes that the noise is about normal, without rare outliers."
        )
    measured = (each for each in changes if not each.is_case_outcome)
    if exact := dict.fromkeys(each.metric for each in measured if each.method == "tolerance"):
        names = listing(beginning(name, 80) for name in exact)
        yield f"Judged by tolerance alone, since there is no noise to go by: {names}."


def costs(comparison: Comparison, cpu_hours: float = 0.0) -> list[tuple[str, str]]:
    """The error rate, and what the comparison used and saved, each under a label."""
    spent = comparison.spending or Spending()
    looks = listing((f"{each:,}" for each in comparison.looks), limit=8)
    hours = [f"{cpu_time(cpu_hours)} used"] if cpu_hours else []
    hours += [f"{cpu_time(spent.cpu_hours_saved)} saved"] if spent.cpu_hours_saved > 0 else []
    alarms = f"at most {percent(comparison.false_alarm)} of runs with no real change"
    tested = [each for each in marked_changes(comparison) if each.verdict and not each.identical]
    has_noise = any(each.method != "tolerance" for each in tested)
    has_looks = max(comparison.looks, default=0) > 1 and comparison.behaviour != "identical"
    found = {
        "False alarms": alarms if has_noise else "",
        "Judged at": f"{looks} samples a target" if has_looks else "",
        "Samples": _samples(spent),
        "CPU hours": ", ".join(hours),
        "A sample takes": _speed(spent),
        "Peak memory": _memory(spent),
    }
    return [(label, words) for label, words in found.items() if words]


def edits_title(edits: DefinitionEdits) -> str:
    if edits.is_new:
        return "This test is new"
    if not edits.edits and all(each.startswith(DEPENDENCY_EDIT) for each in edits.unjudged):
        return "This test runs without the dependencies that the change alters"
    kinds = sorted({edit.kind for edit in edits.edits}) or ["definition"]
    return f"The test was edited: this change alters its {listing(kinds)}"


def edits_remarks(edits: DefinitionEdits) -> list[str]:
    """What the edits mean for the verdict."""
    found = []
    if edits.is_new:
        found.append("The base does not have it, so this change is judged by its own rules.")
    if edits.unjudged:
        found.append(f"It {listing(edits.unjudged)}.")
    if edits.overruled:
        found.append(f"The base's version still applies to {listing(edits.overruled)}.")
    if not edits.is_new and any(edit.kind == "definition" for edit in edits.edits):
        found.append("The comparison cannot tell whether the edit makes the test easier.")
    return found


def _places(changes: Iterable[Change]) -> str:
    """List the changes' targets. "All targets" is named only if no single target is."""
    found = list(changes)
    return listing(dict.fromkeys(map(place, [c for c in found if c.target != ALL] or found)), 8)


def _samples(spent: Spending) -> str:
    if not spent.samples and not spent.reused_samples:
        return ""
    words = f"{spent.samples:,} run"
    if spent.full_samples > spent.samples:
        words += f", {percent(spent.samples / spent.full_samples)} of a full {spent.full_samples:,}"
    elif 0 < spent.full_samples < spent.samples:
        words += f", {spent.samples - spent.full_samples:,} beyond the usual {spent.full_samples:,}"
    reused = f"; {spent.reused_samples:,} of the base reused" if spent.reused_samples else ""
    return words + reused


def _speed(spent: Spending) -> str:
    sides = {"base": spent.base_seconds, "head": spent.head_seconds}
    words = ", ".join(f"{duration(time)} on the {side}" for side, time in sides.items() if time)
    if ratio := spent.speedup:
        words += f" ({max(ratio, 1 / ratio):.1f}× {'faster' if ratio > 1 else 'slower'})"
    return words


def _memory(spent: Spending) -> str:
    if not (ratio := spent.memory_ratio):
        return ""
    sizes = f"{spent.base_memory_mb or 0:,.0f} MB on the base, {spent.head_memory_mb or 0:,.0f} MB"
    return f"{sizes} on the head ({max(ratio, 1 / ratio):.1f}× {'more' if ratio > 1 else 'less'})"
