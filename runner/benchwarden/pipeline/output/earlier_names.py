"""The names that a test had before git saw its folder renamed."""

from collections import Counter
from pathlib import Path, PurePosixPath

from benchwarden.definitions.catalog import is_test_file
from benchwarden.execution.git import git_names, git_text

_MOST_RENAMES = 20
_OFFLINE = ("-c", "protocol.allow=never", "--literal-pathspecs")
"""A partial clone would fetch older files one by one, and has no token for that."""


def earlier_names(checkout: Path, commit: str, folder: str, name: str) -> list[str]:
    """The latest first. `folder` is the test directory from the project's root."""
    names, place = [name], PurePosixPath(folder)
    top = folder.removesuffix(name)
    for _ in range(_MOST_RENAMES):
        if not (found := _last_rename(checkout, commit, place)):
            break
        commit, place = found
        # If the folder of all tests has moved, the test's name is the same.
        if place.is_relative_to(top):
            names.append(place.relative_to(top).as_posix())
        elif place.as_posix().endswith(f"/{names[-1]}"):
            top = place.as_posix().removesuffix(names[-1])
        else:
            break
    return names[1:]


def _last_rename(
    checkout: Path, commit: str, folder: PurePosixPath
) -> tuple[str, PurePosixPath] | None:
    """The commit before the folder became a test, and the test that was moved there."""
    # Each step goes back to where one of its files was added, so git never walks all history.
    last_addition = ("log", "-1", "--format=%H", "--no-renames", "--no-follow", "--diff-filter=A")
    before, added_in = commit, ""
    while files := _test_files(checkout, before, folder):
        if not (added_in := git_text(checkout, *_OFFLINE, *last_addition, before, "--", *files)):
            return None
        before = f"{added_in}^"
    sources = Counter(_moved_from(checkout, before, added_in, folder) if added_in else ())
    gone = (each for each, _ in sources.most_common() if not _test_files(checkout, added_in, each))
    return next(((before, each) for each in gone), None)


def _moved_from(checkout: Path, before: str, after: str, to: PurePosixPath) -> list[PurePosixPath]:
    """A readme or a list of observers does not count, since unrelated tests share those."""
    renames = ("diff-tree", "-r", "-z", "--relative", "--name-status", "--diff-filter=R")
    # Without the older files' content, git can still see those that moved unchanged.
    for similarity in ("-M", "-M100%"):
        if words := git_names(checkout, *_OFFLINE, *renames, similarity, before, after):
            old, new = (map(PurePosixPath, words[at::3]) for at in (1, 2))
            moves = zip(old, new, strict=True)
            return [a.parent for a, b in moves if b.parent == to and is_test_file(a.name)]
    return []


def _test_files(checkout: Path, commit: str, folder: PurePosixPath) -> list[str]:
    names = git_names(checkout, *_OFFLINE, "ls-tree", "-z", "--name-only", commit, f"{folder}/")
    return [name for name in names if is_test_file(PurePosixPath(name).name)]
