"""The files that `benchwarden init` writes."""

import json
import re
from importlib import metadata, resources

from benchwarden.errors import UserError

WORKFLOW_FILE = ".github/workflows/benchwarden.yml"

SETTINGS = """\
# Every key is optional. In a workflow, labels and platforms are read from the default branch.

# The folder of test directories.
tests: scientific

# How to build the code under test, once per commit.
# build: make -j {cpus}

# The tests that each label of a pull request runs.
labels:
  scientific tests: ["*"]
  # docking tests: ["docking/*"]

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
    r"\w+://(?:[^@/]+@)?github\.com/(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?"
    r"(?:/?|/archive/(?:refs/(?:heads|tags)/)?(?P<ref>[\w./+-]+)\.(?:zip|tar\.gz))"
)


def workflow(action: str | None, for_app: bool = False) -> str:
    """The workflow. Without the action's reference, its lines are marked for editing."""
    if action is not None and not _REFERENCE.fullmatch(action):
        raise UserError(f"--action is '{action}'. Write it as OWNER/REPOSITORY@COMMIT.")
    name = "app-workflow.yml" if for_app else "workflow.yml"
    template = resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
    return template.replace("THE_ACTION", action or _TO_EDIT)


def installed_action() -> str | None:
    """The action at the very commit that this benchwarden was installed from, if on GitHub."""
    record = metadata.distribution("benchwarden").read_text("direct_url.json")
    origin = json.loads(record or "{}")
    if not (url := _GITHUB_URL.fullmatch(origin.get("url", ""))):
        return None
    ref = origin.get("vcs_info", {}).get("commit_id") or url["ref"]
    return f"{url['repository']}@{ref}" if ref else None
