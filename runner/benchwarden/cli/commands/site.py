"""`benchwarden site`."""

from pathlib import Path
from typing import Annotated

import typer

from benchwarden.cli import options
from benchwarden.errors import UserError
from benchwarden.words import printable

_LARGEST_ON_GITHUB = 100 * 2**20


def site(
    results: options.Results,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The site, new or to add to.")
    ] = Path("benchwarden-site"),
) -> None:
    """Build a static site of results, with addresses that a paper can cite."""
    from benchwarden.cli.results import stored_results
    from benchwarden.report.site.folder import Site, why_not_published

    worthy = {}
    for file, result in stored_results(results).items():
        if why := why_not_published(file, result):
            print(printable(f"{result.test}: left out, since {why} ({file.parent})"))
        else:
            worthy[file] = result
    if not worthy:
        raise UserError("there is nothing to publish. Name the results of a full run of a commit.")
    folder = Site(out)
    for file, result in worthy.items():
        place, is_new = folder.add(file, result)
        print(printable(f"{result.test}: {'added' if is_new else 'already there'} as {place}/"))
        for large in (each for each in place.iterdir() if each.stat().st_size > _LARGEST_ON_GITHUB):
            print(printable(f"warning: {large} is over 100 MB, which GitHub refuses in a push."))
    print(printable(f"Open the site: {folder.write_lists()}"))
