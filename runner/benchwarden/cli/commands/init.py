"""`benchwarden init`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchwarden.cli.builds import proposed_build
from benchwarden.errors import UserError


def init(
    action: Annotated[
        str | None,
        Option(
            metavar="OWNER/REPOSITORY@COMMIT",
            help="Where the workflow finds the action. Default: where this was installed from.",
        ),
    ] = None,
    app: Annotated[
        bool, Option("--app", help="Write the workflow that the GitHub App starts.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Replace the workflows, even if they were edited.")
    ] = False,
) -> None:
    """Write benchwarden.yml and the GitHub workflows that run tests for a label."""
    from benchwarden.definitions.project import find_root
    from benchwarden.github import templates

    root = find_root(Path.cwd())
    action = action or templates.installed_action()
    texts, drafts = templates.workflows(action, app), templates.workflows(None, app)
    for path, text in texts.items():
        unedited = (text.encode(), drafts[path].encode())
        if (file := root / path).exists() and not force and file.read_bytes() not in unedited:
            raise UserError("it exists, so nothing was written. --force replaces it.", file)
    _write_settings(root)
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8", newline="\n")
        print(f"Wrote {path}")
    if not action:
        command = "benchwarden init --app" if app else "benchwarden init"
        print(
            "It cannot run yet, since this benchwarden did not come from GitHub. Say where it is:\n"
            f"  {command} --action OWNER/REPOSITORY@COMMIT"
        )
    print("Next:")
    for number, step in enumerate(_next_steps(root, app), 1):
        print(f"  {number}. {step}")


def _write_settings(root: Path) -> None:
    from benchwarden.definitions.project import SETTINGS_FILES, load_project, settings_file
    from benchwarden.execution.environments.declaration import root_environments
    from benchwarden.github import templates

    environment = next(iter(root_environments(root)), None)
    if existing := settings_file(root):
        print(f"Kept {existing.relative_to(root)}")
        if environment and not load_project(root).settings.environment:
            print(f"To have upgrades of packages judged, add `environment: {environment}` to it.")
        return
    build = proposed_build(root)
    (root / SETTINGS_FILES[0]).write_text(
        templates.settings(build, environment), encoding="utf-8", newline="\n"
    )
    does = [environment and f"installs from {environment}", build and f"builds with `{build}`"]
    which = " and ".join(filter(None, does))
    print(f"Wrote {SETTINGS_FILES[0]}" + (which and f", which {which}"))


def _next_steps(root: Path, app: bool) -> list[str]:
    from benchwarden.definitions.catalog import list_tests
    from benchwarden.definitions.project import load_project
    from benchwarden.github.templates import PUBLISH_FILE

    project = load_project(root)
    label = next(iter(project.labels), None)
    steps = {
        "Write a test: benchwarden new NAME --command './program {seed}'": not list_tests(project),
        f"Delete {PUBLISH_FILE}, since the App posts.": app and (root / PUBLISH_FILE).exists(),
        "Commit the new files, and push them to your default branch.": True,
        "Install the App on this repository. `benchwarden-app doctor` says what is missing.": app,
        f'On GitHub, create the label "{label}" and put it on a pull request.': label,
    }
    return [step for step, is_needed in steps.items() if is_needed]
