"""What differs in a file, as sentences of plain text. A difference is never called better."""

from collections.abc import Sequence

from benchwarden.result.files import Difference, FileCheck, FileComparison
from benchwarden.result.model import DEFAULT_TARGET, DEFAULT_VARIANT
from benchwarden.words import counted, listing

SIDE_NAMES = {"base": "the base's", "reference": "its reference"}


def file_subject(check: FileCheck) -> str:
    """'field.npy of target 32 (mpi)'."""
    sample = f" of sample {check.sample}" if check.sample else ""
    target = "" if check.target == DEFAULT_TARGET else f" of target {check.target}"
    variant = "" if check.variant == DEFAULT_VARIANT else f" ({check.variant})"
    return f"{check.name}{sample}{target}{variant}"


def file_finding(check: FileCheck, other: str = "") -> str:
    """`other` names the version that it was compared with, if not by its side."""
    subject, what = file_subject(check), what_differs(check.difference)
    if check.outcome == "no reference":
        return f"There is no reference for {subject}."
    if check.outcome == "unmatched":
        return f"Nothing was compared for {subject}: {what}{'' if what.endswith('?') else '.'}"
    if check.outcome == "undecided":
        return f"Whether {subject} has changed cannot be told: {what}."
    if check.head is None:
        return f"The file {subject} is no longer written."
    if check.base is None and not what:
        return f"The file {subject} is new."
    return f"The file {subject} differs from {other or SIDE_NAMES[check.against]}: {what}."


def what_differs(difference: Difference) -> str:
    """'T[3, 17] changed from 1.5 to 1.7, the worst of 12 in 4,096 values'."""
    said = [listing(difference.problems, limit=2)] if difference.problems else []
    if worst := difference.worst:
        change = f"{worst.place} changed from {worst.base} to {worst.head}"
        total = counted(difference.compared, "value")
        if difference.differing > 1:
            change += f", the worst of {difference.differing:,} that differ among {total}"
        elif difference.compared > 1:
            change += f", the only difference among {total}"
        said.append(change)
    return "; ".join(said)


def why_files_decide(checks: Sequence[FileCheck]) -> str:
    """The first file in full, with the tolerance that would pass it, and the others by name."""
    first, *others = checks
    reason = file_finding(first)
    if tolerance := first.difference.passing_tolerance:
        later = ", once the base has it too" if first.against == "base" else ""
        reason += f" `tolerance: {tolerance}` would allow it{later}."
    if others:
        names = listing(dict.fromkeys(map(file_subject, others)), limit=3)
        reason += f" {'Also changed' if first.outcome == 'changed' else 'Likewise'}: {names}."
    return reason


def files_agree(files: FileComparison) -> str:
    many = files.compared > 1
    other = "the base's" if files.against == "base" else "their references"
    other = other if many else SIDE_NAMES[files.against]
    subject = f"All {files.compared:,} files" if many else "The file"
    if files.identical == files.compared:
        return f"{subject} {'are' if many else 'is'} identical to {other}."
    return f"{subject} {'agree' if many else 'agrees'} with {other}."
