"""`benchwarden init`."""

from pathlib import Path
from typing import Annotated

import typer

from benchwarden.errors import UserError


def init(
    action: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/REPOSITORY@COMMIT",
            help="Where the workflow finds the action. Default: where this was installed from.",
        ),
    ] = None,
    app: Annotated[
        bool, typer.Option("--app", help="Write the workflow that the GitHub App starts.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the workflow if it exists.")
    ] = False,
) -> None:
    """Write benchwarden.yml and the GitHub workflow that runs tests for a label."""
    from benchwarden.definitions.project import find_root, settings_file
    from benchwarden.github import scaffold

    root = find_root(Path.cwd())
    action = action or scaffold.installed_action()
    text, workflow = scaffold.workflow(action, app), root / scaffold.WORKFLOW_FILE
    if workflow.exists() and not force and workflow.read_bytes() != text.encode():
        raise UserError("it exists, so nothing was written. --force replaces it.", workflow)
    if settings := settings_file(root):
        print(f"Kept {settings.relative_to(root)}")
    else:
        (root / "benchwarden.yml").write_text(scaffold.SETTINGS, encoding="utf-8")
        print("Wrote benchwarden.yml")
    workflow.parent.mkdir(parents=True, exist_ok=True)
    workflow.write_text(text, encoding="utf-8")
    print(f"Wrote {scaffold.WORKFLOW_FILE}")
    if not action:
        print(
            "It cannot run yet: on its lines marked EDIT, name the GitHub repository that holds\n"
            f"benchwarden, or run `benchwarden init{' --app' * app} --force "
            "--action OWNER/REPOSITORY@COMMIT`."
        )
    if app:
        print("Install the App on this repository; `benchwarden-app doctor` says what is missing.")
    print(
        "Next: write a test with `benchwarden new NAME`, push, and label a pull request "
        '"scientific tests".'
    )
