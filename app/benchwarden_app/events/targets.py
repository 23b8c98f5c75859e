"""A pull request that gets another target may bring in changes that no comparison has covered."""

import shlex
from functools import partial

from benchwarden.errors import UserError
from benchwarden.github.standing import foreign_bases
from benchwarden.result.state import State
from benchwarden_app.events.view import PullView
from benchwarden_app.store.repositories import Asker
from benchwarden_app.store.runs import Run


def follow(view: PullView) -> None:
    """Its author can change the target, so it takes their write permission to compare again."""
    outdated, problem = _outdated(view), None
    if outdated and not view.from_fork and view.work.github.may_write(view.pull.author):
        try:
            for run, tests in outdated.items():
                view.ask(tests, view.pull.author, run.label)
        except UserError as error:
            problem = str(error)
    elif outdated:
        tests = sorted({test for own in outdated.values() for test in own})
        command = shlex.join(["/benchwarden", "run", *tests, view.pull.head])
        problem = (
            f"The tests were compared with a commit that {view.info.base} does not have. "
            f"To compare them again, comment: {command}"
        )
    view.set_problem(Asker.TARGET, problem)


def _outdated(view: PullView) -> dict[Run, list[str]]:
    """The tests that have been compared only with commits that the target lacks."""
    runs, github = view.runs, view.work.github
    foreign = foreign_bases((run.base for run in runs), partial(github.contains, view.info.base))
    covered = {each.test for run in runs if run.base not in foreign for each in run.results}
    outdated: dict[Run, list[str]] = {}
    for each in (each for run in runs for each in run.results):
        if each.test not in covered and each.state is not State.CANCELLED:
            outdated.setdefault(each.run, []).append(each.test)
    return outdated
