"""The place of each result's commit in the project's history, as the clone at hand knows it."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from benchwarden.execution.git import GitError, find_commit, git_text, run_git
from benchwarden.report.site.entries import SiteCommit
from benchwarden.report.text import beginning

_USUAL_BRANCHES = ("main", "master")


def updated_commits(
    clone: Path, wanted: Collection[str], known: Mapping[str, SiteCommit]
) -> dict[str, SiteCommit]:
    """The wanted commits as the clone has them now, or else as they were known."""
    found = {sha: known[sha] for sha in wanted if sha in known}
    is_shallow = git_text(clone, "rev-parse", "--is-shallow-repository") == "true"
    # A shallow clone lacks ancestors and tags, so it must not replace what a full one said.
    if asked := commits_in(clone, set(wanted) - found.keys() if is_shallow else wanted):
        positions = _positions(clone, asked, known)
        branch, tips = _default_branch(clone)
        excluded = [f"^{tip}" for tip in tips]
        outside = set(_ask(clone, "rev-list", [*asked, *excluded])) if tips else set()
        shown = ("--no-walk", "--no-show-signature", "--encoding=UTF-8", "--format=%H%x00%D%x00%s")
        for line in _ask(
            clone, "log", asked, *shown, "--decorate=short", "--decorate-refs=refs/tags"
        ):
            sha, names, subject = line.split("\0", 2)
            found[sha] = SiteCommit(
                position=positions[sha],
                subject=beginning(subject),
                tags=tuple(sorted(re.findall(r"tag: (\S+?)(?:, |$)", names))),
                missing_from=branch if sha in outside and not is_shallow else None,
            )
    return dict(sorted(found.items()))


def commits_in(clone: Path, wanted: Collection[str]) -> list[str]:
    """Those of the commits that the clone has. There are none outside a repository."""
    # A result may come from anyone, and git would read other text as an option or a range.
    shas = [each for each in wanted if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", each)]
    try:
        listed = _ask(clone, "rev-list", shas, "--no-walk", "--ignore-missing") if shas else []
    except GitError:
        return []
    return [each for each in listed if each in wanted]


def _positions(clone: Path, shas: list[str], known: Mapping[str, SiteCommit]) -> dict[str, int]:
    """Dates alone give no order: a rebase makes them equal, and a wrong clock reverses them."""
    positions: dict[str, int] = {}
    order = ("--timestamp", "--parents", "--topo-order", "--reverse")
    for line in _ask(clone, "rev-list", shas, *order):
        date, sha, *parents = line.split()
        earliest = known[sha].position if sha in known else int(date)
        positions[sha] = max([earliest, *(positions.get(each, 0) + 1 for each in parents)])
    return positions


def _default_branch(clone: Path) -> tuple[str | None, list[str]]:
    """Its name, with its tips here and on `origin`, since either may be ahead."""
    declared = git_text(clone, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    for name in [declared.removeprefix("refs/remotes/origin/")] if declared else _USUAL_BRANCHES:
        refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
        if tips := [tip for each in refs if (tip := find_commit(clone, each))]:
            return name, tips
    return None, []


def _ask(clone: Path, command: str, revisions: list[str], *options: str) -> list[str]:
    given = "".join(f"{each}\n" for each in revisions).encode()
    printed = run_git(clone, command, *options, "--stdin", given=given)
    return [line for line in printed.decode(errors="replace").split("\n") if line]
