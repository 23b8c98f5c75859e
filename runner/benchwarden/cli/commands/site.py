"""`benchwarden site`."""

from pathlib import Path
from typing import Annotated

import typer

from benchwarden.cli import options
from benchwarden.errors import UserError
from benchwarden.words import printable

_GITHUB_FILE_LIMIT = 100 * 2**20


def site(
    results: options.Results,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The site, new or to add to.")
    ] = Path("benchwarden-site"),
) -> None:
    """Build a static site of results, with addresses that a paper can cite."""
    from benchwarden.report.site.folder import Site, why_not_published

    publishable = {}
    for file, result in options.stored_results(results).items():
        if why := why_not_published(file, result):
            print(printable(f"{result.test}: left out, since {why} ({file.parent})"))
        else:
            publishable[file] = result
    if not publishable:
        raise UserError("there is nothing to publish. Name the results of a full run of a commit.")
    folder = Site(out)
    for file, result in publishable.items():
        place, is_new = folder.add(file, result)
        print(printable(f"{result.test}: {'added' if is_new else 'already there'} as {place}/"))
        for large in (each for each in place.iterdir() if each.stat().st_size > _GITHUB_FILE_LIMIT):
            print(printable(f"warning: {large} is over 100 MB, which GitHub refuses in a push."))
    print(printable(f"Open the site: {folder.write_lists()}"))
