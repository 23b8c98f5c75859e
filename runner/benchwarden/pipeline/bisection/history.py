"""The commits to search."""

from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.execution.git import commit_of, git
from benchwarden.result.model import BisectedCommit


def first_parents(root: Path, good: str, bad: str) -> list[BisectedCommit]:
    """From the good commit to the bad one. A merged branch counts as its merge."""
    first, last = commit_of(root, good), commit_of(root, bad)
    if first == last:
        raise UserError(f"--good and --bad are both {first[:7]}. Name an older commit as good.")
    common = git(root, "merge-base", first, last).decode().strip()
    if common == last:
        raise UserError(f"--good {good} comes after --bad {bad}. Swap them.")
    if common != first:
        mend = f"Try --good {common[:7]}" if common else "In a shallow clone, fetch more history"
        raise UserError(f"--good {good} is not in the history of --bad {bad}. {mend}.")
    return _listed(root, "-1", first) + _listed(root, "--reverse", f"{first}..{last}")


def _listed(root: Path, *which: str) -> list[BisectedCommit]:
    log = git(root, "log", "--first-parent", "--no-show-signature", "-z", "--format=%H %s", *which)
    entries = (each.partition(" ") for each in log.decode(errors="replace").split("\0") if each)
    return [BisectedCommit(sha=sha, subject=subject[:200]) for sha, _, subject in entries]
