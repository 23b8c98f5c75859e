"""The permissions and events that the App needs, and its registration on GitHub."""

from benchwarden.github.transport import Call, Connection, Json
from benchwarden.words import listing
from benchwarden_app.config import Config, Credentials
from benchwarden_app.github.payloads import Installation

PERMISSIONS = {
    "actions": ("write", "to start and cancel the workflow, and to fetch its results"),
    "checks": ("write", "to post checks"),
    "pull_requests": ("write", "to comment, and to remove a label that may not stay"),
    "contents": ("read", "to read benchwarden.yml and list tests"),
    "issues": ("write", "to hear of comments, and to notify where a commit takes no comment"),
    "members": ("read", "to notify a team that is named as @org/team"),
    "merge_queues": ("read", "to hear of merge queues"),
    "metadata": ("read", "to learn who has write permission"),
}
FOR_NOTIFYING = {"issues": "write", "members": "read"}
"""Without these the tests still run, but some people are not notified."""
EVENTS = [
    *("check_run", "check_suite", "issue_comment", "merge_group"),
    *("pull_request", "push", "repository", "workflow_run"),
]
LOGIN_CALLBACK = "/login/callback"


def missing_permissions(granted: dict[str, str]) -> str:
    lacking = (
        f"{name}: {level} ({why})"
        for name, (level, why) in PERMISSIONS.items()
        if granted.get(name) not in (level, "write")
    )
    return listing(lacking, limit=10)


def lets_tests_run(granted: dict[str, str]) -> bool:
    return not missing_permissions(granted | FOR_NOTIFYING)


def permission_problem(installation: Installation) -> str | None:
    # A person's account has no members, so GitHub does not grant that there.
    implied = {} if installation.target_type == "Organization" else {"members": "read"}
    if not (lacking := missing_permissions(installation.permissions | implied)):
        return None
    return (
        f"{installation.owner} has not granted the App {lacking}. Add that in the App's settings "
        "on GitHub, and have an owner accept its request."
    )


def manifest(config: Config, name: str, here: str) -> dict[str, Json]:
    """The App's manifest. `here` is the App's URL in the browser, which may not be public."""
    # GitHub wants a public address even for a webhook that is switched off.
    hook = {"url": f"{config.url or 'https://example.com'}/webhook", "active": bool(config.url)}
    return {
        "name": name,
        "description": "Runs scientific tests on our own machines and reports them as checks.",
        "url": here,
        "hook_attributes": hook,
        "redirect_url": f"{here}/setup/done",
        "callback_urls": [here + LOGIN_CALLBACK],
        "public": False,
        "default_permissions": {name: level for name, (level, _) in PERMISSIONS.items()},
        "default_events": EVENTS,
    }


def convert(config: Config, code: str) -> tuple[Credentials, str]:
    """Exchange the code for the new App's credentials and the URL of its page. It works once."""
    call = Call("POST", f"/app-manifests/{code}/conversions")
    _, answer = Connection(config.api_url, None).send(call)
    return Credentials.model_validate(answer), answer["html_url"]
