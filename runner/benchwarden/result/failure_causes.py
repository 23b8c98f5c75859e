"""Groups failed samples by cause and target, so that a frequent cause hides no other."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchwarden.result.model import FailedCell, FailedSample, FailureCause
from benchwarden.words import counted, legible

MAX_CAUSES = 50
"""Further causes are counted together. Only output that differs in every sample gives as many."""
_LONGEST_LINE = 300

_TELLS_WHY = re.compile(
    r"(?i)error|exception|fatal|abort|assert|panic|segmentation|cannot|could not|unable to"
    r"|no such|not found|denied|not converge|diverge|fail(?:ed|ure)|out of memory"
)
_FOLLOWS_ANY_ERROR = re.compile(
    r"(?i)^(?:error termination|execution halted|mpi_abort|error stop\W*\d*$)"
    r"|^g?make(?:\[\d+\])?: \*\*\*|core dumped|^srun: |backtrace"
)
"""Lines that a runtime or a launcher prints after the program's own message, whatever that is."""
_PLAIN_EXIT = re.compile(r"exit code \d+(?:$|,)")
_FOLDERS = re.compile(r"""[^\s'"]*[/\\]""")
_WORD = re.compile(r"[^\W\d_][^\W_]*")
_NUMBER = re.compile(r"(?<!exit code )(?:[-+]|\b)(?:0x[0-9a-f]+|\d[\d.,]*(?:e[-+]?\d+)?)", re.I)

Cell = tuple[str, str]
"""A variant and a target."""


class _Signature(NamedTuple):
    """What the samples of one cause have in common."""

    expected: bool
    reason: str
    message: str


@dataclass
class _Group:
    first: FailedSample
    reason: str
    message: str
    counts: Counter[Cell] = field(default_factory=Counter)
    seeds: dict[Cell, int] = field(default_factory=dict)


def failure_causes(failed: Iterable[FailedSample], ended: Mapping[Cell, int]) -> list[FailureCause]:
    """`ended` has the number of each cell's samples that ended, where that is known."""
    groups: dict[_Signature, _Group] = {}
    names = {name for cell in ended for name in cell}
    for sample in failed:
        message, cell = _message(sample.reason, sample.log), (sample.variant, sample.target)
        signature = _Signature(sample.expected, *_in_general(sample.reason, message, cell, names))
        group = groups.setdefault(signature, _Group(sample, sample.reason, message))
        group.counts[cell] += 1
        group.seeds.setdefault(cell, sample.seed)
    ordered = _each_reason_first(groups)
    kept, rest = ordered[:MAX_CAUSES], ordered[MAX_CAUSES:]
    kept.sort(key=lambda group: -group.counts.total())
    for expected in (False, True):
        if others := [group for group in rest if group.first.expected == expected]:
            kept.append(_merged(others))
    return [_cause(group, ended) for group in sorted(kept, key=lambda g: g.first.expected)]


def first_of_commonest(failed: Sequence[tuple[Cell, str, str]], cells: Iterable[Cell]) -> int:
    """The place of the commonest cause's first sample. Each is given as cell, reason and log."""
    names = {name for cell in cells for name in cell}
    causes = [_in_general(why, _message(why, log), cell, names) for cell, why, log in failed]
    return causes.index(Counter(causes).most_common(1)[0][0])


def _in_general(reason: str, message: str, own: Cell, names: Container[str]) -> tuple[str, str]:
    # Advice follows the first sentence of a reason, and only the first samples get it.
    reason = reason.partition(". ")[0].removesuffix(".")
    return _general(reason, own, names), _general(message, own, names)


def _message(reason: str, log: str) -> str:
    """The last line that reads like an error. A program that chose to exit may say why without."""
    last = ""
    for printed in reversed(legible(log).splitlines()):
        line = " ".join(printed.split())[:_LONGEST_LINE]
        if any(map(str.isalpha, line)) and not _FOLLOWS_ANY_ERROR.search(line):
            if _TELLS_WHY.search(line):
                return line
            last = last or line
    return last if _PLAIN_EXIT.match(reason) else ""


def _general(text: str, own: Cell, names: Container[str]) -> str:
    """The text without what differs between the samples of one cause: names, folders, numbers."""
    text = text[:_LONGEST_LINE]
    for name in own:
        # A name of digits goes as a number, since it could be the exit code.
        if name in text and not name.isdigit():
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "#", text)
    # A word that is one target's name, such as "water", must go for all targets alike.
    text = _WORD.sub(lambda word: "#" if word[0] in names else word[0], _FOLDERS.sub("", text))
    return _NUMBER.sub("#", text.replace("_", " "))


def _each_reason_first(groups: Mapping[_Signature, _Group]) -> list[_Group]:
    """Each reason's most frequent message comes before any reason's second."""
    seen: Counter[str] = Counter()
    ranks: dict[_Signature, tuple[bool, int]] = {}
    for signature in sorted(groups, key=lambda each: -groups[each].counts.total()):
        ranks[signature] = (signature.expected, seen[signature.reason])
        seen[signature.reason] += 1
    return [groups[signature] for signature in sorted(ranks, key=ranks.__getitem__)]


def _merged(groups: list[_Group]) -> _Group:
    merged = _Group(groups[0].first, counted(len(groups), "other cause"), "")
    for group in reversed(groups):
        merged.counts.update(group.counts)
        merged.seeds.update(group.seeds)
    return merged


def _cause(group: _Group, ended: Mapping[Cell, int]) -> FailureCause:
    cells = [
        FailedCell(
            variant=cell[0],
            target=cell[1],
            failed=count,
            of=ended.get(cell),
            seed=group.seeds[cell],
        )
        for cell, count in group.counts.most_common()
    ]
    return FailureCause(reason=group.reason, message=group.message, cells=cells, first=group.first)
