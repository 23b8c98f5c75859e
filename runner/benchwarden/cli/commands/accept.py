"""`benchwarden accept`."""

from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from benchwarden.cli import options
from benchwarden.errors import UserError
from benchwarden.words import counted, from_here, printable, suggestion

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project
    from benchwarden.result.model import Result

_SHOWN = 10
_COMMIT_IT = "Commit that file, so that the pull request's reviewers see it."
_COMMIT_THEM = "Commit the test directory, so that the pull request's reviewers see it."


def accept(
    test: options.Test,
    reason: Annotated[str, Option(metavar="TEXT", help="Why the change is intended.")],
    result: Annotated[
        Path, Option(metavar="DIR", help="The result to accept, such as a downloaded artifact.")
    ] = options.RESULTS,
) -> None:
    """Record that what the last run found is intended, in accepted.yml and the references."""
    from benchwarden.definitions.catalog import select_one
    from benchwarden.definitions.files.accepted import add_entry, new_entries, read_accepted
    from benchwarden.result.acceptance_rules import acceptance_of, unacceptable_values
    from benchwarden.result.phrases import missed

    if not reason.strip() or reason == "WHY":
        raise UserError("--reason must say why the change is intended. Reviewers will read it.")
    project = options.open_project([test])
    if deleted := _deleted_test(project, test, result):
        _accept_deletion(deleted, project.tests_folder / deleted, reason)
        return
    name, folder = select_one(project, test)
    found, stored_in = _result_of(name, result)
    entry = acceptance_of(found, reason, date.today())
    if any(each.run == entry.run for each in new_entries(read_accepted(folder), found.accepted)):
        raise UserError(
            f"this result is accepted already. Commit it, and run {name} again.", folder
        )
    written = _write_references(found, stored_in, folder, project)
    path = add_entry(folder, entry)
    unacceptable = {missed([each]) for each in unacceptable_values(found).values()}
    red = (each.text for each in found.findings if each.kind.state and each.kind.state.exit_code)
    cleared = [text for text in red if text not in unacceptable]
    if len(cleared) > _SHOWN:
        cleared[_SHOWN:] = [f"and {counted(len(cleared) - _SHOWN, 'more finding')}"]
    print(printable("\n  ".join([f"Accepted in {from_here(path)}:", *cleared])))
    if any(each.passed is False and each.line for each in found.metrics):
        calibrate = f"{found.command('calibrate')} --reason TEXT"
        print(
            printable(f"The test's own cutoffs are missed too. Make new ones with `{calibrate}`.")
        )
    if written[_SHOWN:]:
        written[_SHOWN:] = [f"and {counted(len(written) - _SHOWN, 'more reference')}"]
    print(printable("\n".join([*written, _COMMIT_THEM if written else _COMMIT_IT])))


def _write_references(
    result: "Result", stored_in: Path, test: Path, project: "Project"
) -> list[str]:
    """Make the accepted files the references, and return what to tell the user."""
    from benchwarden.definitions.files.accepted import read_accepted
    from benchwarden.execution.worker.content_store import CONTENTS
    from benchwarden.pipeline.files.references import FileSources, accept_files
    from benchwarden.pipeline.runs.planned_run import state_folder
    from benchwarden.result.acceptance_rules import files_to_accept
    from benchwarden.result.store import FILES_FOLDER

    heads, stores = stored_in / FILES_FOLDER / "head", []
    if not (checks := files_to_accept(result)):
        return []
    if data := result.files and result.files.data:
        return [f"The references are the data '{data}'. Make a new version of it from {heads}."]
    with suppress(UserError):  # the result may be from a platform that this machine does not know
        stores = [
            state_folder(project, result.run.platform, None, not result.run.trusted) / CONTENTS
        ]
    written = {file.sha256 for entry in read_accepted(test) for file in entry.files}
    written |= {each.head for each in checks}
    return list(accept_files(checks, FileSources(heads, stores, written), test))


def _deleted_test(project: "Project", word: str, results: Path) -> str | None:
    """Return the test's name if it is gone, and git's history or a result shows that it existed."""
    from benchwarden.definitions.catalog import is_test_file, list_tests
    from benchwarden.execution.git import git_names
    from benchwarden.result.store import read_results

    top, path = project.tests_folder.resolve(), Path(word).resolve()
    named = [Path(word), *([path.relative_to(top)] if top in path.parents else [])]
    names = [each.as_posix() for each in named if not each.is_absolute() and ".." not in each.parts]
    if not list_tests(project).keys().isdisjoint(names):
        return None
    stored: list[Result] = []
    with suppress(UserError):
        stored = read_results(results)
    for name in names:
        folder = Path(project.settings.tests, name)
        log = ("log", "--all", "--format=", "--name-only", "--no-renames", "--relative", "-z")
        files = map(Path, git_names(project.root, "--literal-pathspecs", *log, "--", str(folder)))
        was_committed = any(each.parent == folder and is_test_file(each.name) for each in files)
        if was_committed or any(each.test == name and _is_deleted(each) for each in stored):
            return name
    return None


def _is_deleted(result: "Result") -> bool:
    from benchwarden.definitions.catalog import DELETES

    return bool(result.goalposts and DELETES in result.goalposts.unjudged)


def _accept_deletion(name: str, folder: Path, reason: str) -> None:
    """A deleted test has nothing to measure, so accepting it needs no result."""
    from benchwarden.definitions.catalog import DELETES
    from benchwarden.definitions.files.accepted import add_entry, new_entries, read_accepted
    from benchwarden.result.acceptance import Acceptance

    entry = Acceptance(reason=reason, date=date.today(), edits=[DELETES])
    if not new_entries([entry], read_accepted(folder)):
        raise UserError(f"the deletion of {name} is accepted already. Commit that file.", folder)
    path = add_entry(folder, entry)
    print(printable(f"Accepted in {from_here(path)}:\n  This change {DELETES}."))
    print(_COMMIT_IT)


def _result_of(name: str, folder: Path) -> tuple["Result", Path]:
    """The test's result, and its own folder."""
    from benchwarden.result.store import read_results, result_files

    results = read_results(folder)
    files = [folder] if folder.is_file() else result_files(folder)
    own = [(r, file.parent) for r, file in zip(results, files, strict=True) if r.test == name]
    if not own:
        hint = suggestion(name, [each.test for each in results])
        raise UserError(f"there is no result of '{name}' in here. {hint}", folder)
    if len(own) > 1:
        raise UserError(f"'{name}' has several results in here. Name the folder of one.", folder)
    return own[0]
