"""The files that `benchwarden init` writes."""

import json
import re
from functools import partial
from importlib import metadata, resources
from pathlib import Path
from urllib.parse import unquote, urlsplit

from benchwarden.errors import UserError
from benchwarden.execution.git import git_text

WORKFLOW_FILE = ".github/workflows/benchwarden.yml"
PUBLISH_FILE = ".github/workflows/benchwarden-publish.yml"

_SETTINGS = """\
# Every key is optional. In a workflow, labels, comment and platforms are the default branch's.

# The folder of test directories.
tests: scientific

# The file that each commit's packages are installed from, or `none` for the machine's own.
THE_ENVIRONMENT

# How to build the code under test, once per commit.
THE_BUILD

# The tests that each label of a pull request runs.
labels:
  scientific tests: ["*"]
  # docking tests: ["docking/*"]

# Which verdicts get a comment on the pull request: always, on_failure or never.
# comment: always

# The runners to use. Without platforms, tests run on GitHub's ubuntu-latest.
# platforms:
#   lab:
#     runs_on: [self-hosted, lab]
#     state: /scratch/lab/benchwarden
#     executor: slurm
#     queue: short
"""

# No commit has this hash, so until it is edited it cannot run a stranger's code.
_TO_EDIT = f"EDIT_THIS_OWNER/benchwarden@{'0' * 40} # EDIT: OWNER/REPOSITORY@COMMIT of benchwarden"
_REFERENCE = re.compile(r"[\w.-]+/[\w./-]+@[\w./+-]+|\./[\w./-]*")
_GITHUB_URL = re.compile(
    r"(?:\w+://)?(?:[^@/]+@)?github\.com[/:](?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?"
    r"(?:/?|/archive/(?:refs/(?:heads|tags)/)?(?P<ref>[\w./+-]+)\.(?:zip|tar\.gz))"
)


def settings(build: str | None, environment: str | None = None) -> str:
    line = f"environment: {environment}" if environment else "# environment: environment.yml"
    text = _SETTINGS.replace("THE_ENVIRONMENT", line)
    return text.replace("THE_BUILD", f"build: {build}" if build else "# build: make -B")


def workflows(action: str | None, for_app: bool = False) -> dict[str, str]:
    """Return each workflow's text by its path. Without `action`, its lines are marked EDIT."""
    if for_app:
        return {WORKFLOW_FILE: _filled("app-workflow.yml", action)}
    names = {WORKFLOW_FILE: "workflow.yml", PUBLISH_FILE: "publish-workflow.yml"}
    return {path: _filled(name, action) for path, name in names.items()}


def workflow(action: str | None, for_app: bool = False) -> str:
    """Return the text of the workflow that runs tests."""
    return workflows(action, for_app)[WORKFLOW_FILE]


def _filled(name: str, action: str | None) -> str:
    if action is not None and not _REFERENCE.fullmatch(action):
        raise UserError(f"--action is '{action}'. Write it as OWNER/REPOSITORY@COMMIT.")
    template = resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
    return template.replace("THE_ACTION", action or _TO_EDIT)


def installed_action() -> str | None:
    """Name the action at the commit that this benchwarden was installed from, if on GitHub."""
    record = metadata.distribution("benchwarden").read_text("direct_url.json")
    origin = json.loads(record or "{}")
    address, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if address.startswith("file:"):
        address, commit = _upstream(unquote(urlsplit(address).path), commit or "HEAD")
    if not (url := _GITHUB_URL.fullmatch(address)):
        return None
    ref = commit or url["ref"]
    return f"{url['repository']}@{ref}" if ref else None


def _upstream(clone: str, commit: str) -> tuple[str, str]:
    """Return the address of a clone's origin, and the commit if the origin has it too."""
    # Without --git-dir, git would take a repository that merely surrounds the folder.
    ask = partial(git_text, Path(), f"--git-dir={clone}/.git")
    is_pushed = ask("for-each-ref", "--contains", commit, "refs/remotes/origin")
    return ask("config", "remote.origin.url"), ask("rev-parse", commit) if is_pushed else ""
