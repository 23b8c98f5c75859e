"""The changes that both the forms and the API make. Each one checks write access itself."""

from fastapi import HTTPException

from benchwarden.errors import UserError
from benchwarden_app.dashboard.visits import NotFound, RepositoryScope
from benchwarden_app.events.buttons import accept_results
from benchwarden_app.scheduling import manual_runs
from benchwarden_app.store.dashboard import CommitComment
from benchwarden_app.store.runs import StoredResult, StoredRun
from benchwarden_app.watches.undo import undo_acceptance


def queue(scope: RepositoryScope, revision: str, base: str, tests: str) -> list[StoredRun]:
    runs = manual_runs.queue_tests(scope.work, scope.writer(), revision, base, tests)
    scope.work.session.commit()
    return runs


def cancel(scope: RepositoryScope, number: int) -> StoredRun:
    """Have the worker cancel the run, unless it has finished."""
    who, work = scope.writer(), scope.work
    run = work.session.get(StoredRun, number)
    if not run or run.repository_id != work.repository.id:
        raise NotFound
    if not run.finished_at:
        work.add_task("cancel", run=number, reason=f"{who} cancelled the run.")
        work.session.commit()
    return run


def accept(scope: RepositoryScope, number: int, reason: str) -> StoredResult:
    who, work, stored = scope.writer(), scope.work, scope.result(number)
    if stored.is_acceptable and not reason:
        raise UserError("say why the change is intended. Your reason is shown with the result.")
    if not accept_results(work, [stored], who, work.now, reason):
        raise HTTPException(409, "Only a test's failed or inconclusive result can be accepted.")
    work.session.commit()
    return stored


def unaccept(scope: RepositoryScope, number: int) -> StoredResult:
    """Undo an acceptance. A comment on the commit keeps the record of it."""
    who, work, stored = scope.writer(), scope.work, scope.result(number)
    if not stored.can_be_unaccepted:
        raise HTTPException(409, "This result has no acceptance of its own that can be undone.")
    note = CommitComment(repository_id=work.repository.id, sha=stored.head, login=who)
    undone = f"{stored.accepted_by}'s acceptance of {stored.test}"
    note.text, note.written_at = f"Undid {undone}: {stored.acceptances[0].reason}", work.now
    work.session.add(note)
    undo_acceptance(work, stored, who)
    work.session.commit()
    return stored
