"""`benchwarden site`."""

from pathlib import Path
from typing import Annotated

import typer

from benchwarden.cli import options
from benchwarden.errors import UserError
from benchwarden.words import listing, printable

_GITHUB_FILE_LIMIT = 100 * 2**20


def site(
    results: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RESULT]...", help="The --out folders of the runs to add."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The site, new or to add to.")
    ] = Path("benchwarden-site"),
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where the site is served, for citations.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="For citations. Default: the repository's.")
    ] = None,
) -> None:
    """Build a static site of results, with addresses that a paper can cite."""
    from benchwarden.pipeline.site.addresses import checked_url
    from benchwarden.pipeline.site.folder import Site, is_site, why_not_published
    from benchwarden.result.store import PAGE_FILE

    address = checked_url(url) if url else None
    publishable = {}
    for file, result in options.stored_results(results or ()).items():
        if why := why_not_published(file, result):
            print(printable(f"{result.test}: left out, since {why} ({file.parent})"))
        else:
            publishable[file] = result
    if not publishable and (results or not is_site(out)):
        raise UserError("there is nothing to publish. Name the results of a full run of a commit.")
    folder = Site(out, Path.cwd(), project, address)
    for file, result in publishable.items():
        place, is_new = folder.add(file, result)
        print(printable(f"{result.test}: {'added' if is_new else 'already there'} as {place}/"))
        for large in (each for each in place.iterdir() if each.stat().st_size > _GITHUB_FILE_LIMIT):
            print(printable(f"warning: {large} is over 100 MB, which GitHub refuses in a push."))
    if unknown := [commit[:10] for commit in folder.write_lists()]:
        print(
            printable(
                f"warning: git does not know {listing(unknown)} here, so the order goes by dates. "
                "Run `benchwarden site` again in a clone of the project."
            )
        )
    if not folder.url:
        print("Citations lack the site's own address. Give --url once, before you add results.")
    print(printable(f"Open the site: {out / PAGE_FILE}"))
