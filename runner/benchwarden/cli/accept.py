"""`benchwarden accept`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from benchwarden.cli import options
from benchwarden.cli.projects import Test, open_project
from benchwarden.errors import UserError
from benchwarden.words import counted, from_here, printable, suggestion

if TYPE_CHECKING:
    from benchwarden.result.model import Result

_SHOWN = 10


def accept(
    test: Test,
    reason: Annotated[str, Option(metavar="TEXT", help="Why the change is intended.")],
    result: Annotated[
        Path, Option(metavar="DIR", help="The result to accept, such as a downloaded artifact.")
    ] = options.RESULTS,
) -> None:
    """Record that what the last comparison found is intended, in the test's accepted.yml."""
    from benchwarden.definitions.accepted import add_entry, new_entries, read_accepted
    from benchwarden.definitions.catalog import select_one
    from benchwarden.result.accepting import acceptance_of

    if not reason.strip() or reason == "WHY":
        raise UserError("--reason must say why the change is intended. Reviewers will read it.")
    name, folder = select_one(open_project([test]), test)
    found = _result_of(name, result)
    entry = acceptance_of(found, reason, date.today())
    if any(each.run == entry.run for each in new_entries(read_accepted(folder), found.accepted)):
        raise UserError(
            f"this result is accepted already. Commit it, and run {name} again.", folder
        )
    path = add_entry(folder, entry)
    cleared = [
        each.text for each in found.findings if each.kind.state and each.kind.state.exit_code
    ]
    more = [f"and {counted(len(cleared) - _SHOWN, 'more finding')}"] * (len(cleared) > _SHOWN)
    print(printable("\n  ".join([f"Accepted in {from_here(path)}:", *cleared[:_SHOWN], *more])))
    if any(each.passed is False and each.line for each in found.metrics):
        calibrate = f"benchwarden calibrate {name} --reason TEXT"
        print(
            printable(f"The test's own cutoffs are missed too. Make new ones with `{calibrate}`.")
        )
    print("Commit that file, so that the pull request's reviewers see it.")


def _result_of(name: str, folder: Path) -> "Result":
    from benchwarden.result.store import read_results

    results = read_results(folder)
    own = [each for each in results if each.test == name]
    if not own:
        hint = suggestion(name, [each.test for each in results])
        raise UserError(f"there is no result of '{name}' in here. {hint}", folder)
    if len(own) > 1:
        raise UserError(f"'{name}' has several results in here. Name the folder of one.", folder)
    return own[0]
