"""A force push takes commits off a branch. Nothing is compared with them, or blamed on them."""

from benchwarden_app.scheduling import queue, runs
from benchwarden_app.store.watches import Watch
from benchwarden_app.watching import breakages
from benchwarden_app.work import Work


def recover(work: Work, branch: str, head: str, watches: list[Watch]) -> None:
    """A good commit that is gone is replaced by its newest ancestor that is not.

    A red test stays red until it has run on the new history.
    """
    broken = [each for each in breakages.unended(work) if each.branch == branch]
    live = [r for r in queue.unfinished(work) if r.branch == branch and r.kind.is_background]
    commits = {
        *(each for w in watches for each in (w.ran, w.passed, w.base, w.result and w.result.head)),
        *(each for b in broken for each in (b.good, b.bad, b.culprit)),
        *(run.head for run in live),
    }
    left: dict[str | None, str | None] = {None: None}
    left |= {commit: work.github.merge_base(commit, head) for commit in commits if commit}

    def is_gone(commit: str | None) -> bool:
        return left[commit] != commit

    for run in live:
        if is_gone(run.head):
            runs.cancel(work, run, f"A force push took its commit off {branch}.")
    for watch in watches:
        watch.ran, watch.passed, watch.base = left[watch.ran], left[watch.passed], left[watch.base]
        watch.recheck = None
        if watch.result and is_gone(watch.result.head):
            watch.result = None
    for breakage in broken:
        if is_gone(breakage.culprit or breakage.bad):
            breakages.forget_search(work, breakage)
            breakage.good, breakage.bad = left[breakage.good], None
