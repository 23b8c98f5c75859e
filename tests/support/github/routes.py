"""The endpoints, with the rules of GitHub's that its OpenAPI description does not state."""

import base64
import re
from dataclasses import dataclass, field
from functools import cached_property

from tests.support.github.state import Rejection, Repository, Token, digest

ROUTES = []
REPO = "/repos/{owner}/{repo}"


@dataclass
class Call:
    repo: Repository
    token: Token
    parameters: dict
    body: dict
    github: object

    def number(self, name):
        return int(self.parameters[name])


@dataclass
class Listing:
    """An answer that comes in pages, each under `key` if there is one."""

    items: list
    key: str | None = None


@dataclass
class Reply:
    """An answer with another status than the usual one."""

    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Route:
    verb: str
    template: str
    needs: str | None
    handle: object

    @cached_property
    def pattern(self):
        with_slashes = re.sub(r"{(path|ref|basehead|name)}", r"(?P<\1>.+)", self.template)
        return re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", with_slashes))

    def match(self, verb, path):
        return self.pattern.fullmatch(path) if verb == self.verb else None


def route(verb, template, needs=None):
    """`template` is the description's. `needs` is a permission: to read for GET, else to write."""
    return lambda handle: ROUTES.append(Route(verb, template, needs, handle))


@route("GET", "/user")
def user(call):
    if not call.token.user:
        raise Rejection(403, "Resource not accessible by integration")
    return call.token.author


@route("GET", REPO + "/contents/{path}", "contents")
def contents(call):
    ref = call.parameters.get("ref")
    files = found(call.repo.trees.get(call.repo.branches.get(ref, ref))) if ref else call.repo.files
    text = found(files.get(call.parameters["path"]))
    if len(text.encode()) > 1 << 20:
        return {"encoding": "none", "content": "", "sha": digest(text)}
    return _encoded(text)


@route("GET", REPO + "/git/blobs/{file_sha}", "contents")
def blob(call):
    trees = (call.repo.files, *call.repo.trees.values())
    texts = {digest(text): text for files in trees for text in files.values()}
    return _encoded(found(texts.get(call.parameters["file_sha"])))


def _encoded(text):
    return {"encoding": "base64", "content": base64.encodebytes(text.encode()).decode()}


@route("GET", REPO + "/pulls/{pull_number}", "pull_requests")
def pull(call):
    return call.repo.shown_pull(pull_of(call, "pull_number"))


@route("GET", REPO + "/issues/{issue_number}/comments", "pull_requests")
def comments(call):
    issue = call.repo.issues.get(call.number("issue_number"))
    return Listing(issue["comments"] if issue else pull_of(call, "issue_number").comments)


@route("POST", REPO + "/issues/{issue_number}/comments", "pull_requests")
def create_comment(call):
    body = within(call.body["body"], 65536, "body")
    if issue := call.repo.issues.get(call.number("issue_number")):
        issue["comments"].append(
            {"id": next(call.repo.ids), "user": call.token.author, "body": body}
        )
        return issue["comments"][-1]
    pull_of(call, "issue_number")
    return call.repo.add_comment(call.number("issue_number"), call.token.author, body)


@route("GET", REPO + "/issues", "issues")
def issues(call):
    every = call.repo.issues.values()
    return Listing([each for each in every if each["user"]["login"] == call.parameters["creator"]])


@route("POST", REPO + "/issues", "issues")
def create_issue(call):
    number, body = next(call.repo.ids), within(call.body["body"], 65536, "body")
    issue = {"number": number, "title": call.body["title"], "body": body, "comments": []}
    call.repo.issues[number] = issue | {"user": call.token.author}
    return issue


@route("PATCH", REPO + "/issues/comments/{comment_id}", "pull_requests")
def update_comment(call):
    # Whoever may write can edit anyone's comment, so the fake must catch an edit of a person's.
    everyones = [comment for each in call.repo.pulls.values() for comment in each.comments]
    comment = by_id(everyones, call.number("comment_id"))
    comment["body"] = within(call.body["body"], 65536, "body")
    return comment


@route("GET", REPO + "/commits/{ref}/check-runs", "checks")
def check_runs(call):
    commit = _commit(call, call.parameters["ref"])
    runs = [run for run in call.repo.check_runs if run["head_sha"] == commit]
    if call.parameters.get("filter", "latest") == "latest":
        runs = list(call.repo.checks(commit).values())
    if "app_id" in call.parameters:
        runs = [run for run in runs if run["app"]["id"] == call.number("app_id")]
    return Listing([_shown(run) for run in reversed(runs)], "check_runs")


@route("GET", REPO + "/check-runs/{check_run_id}", "checks")
def check_run(call):
    return _shown(by_id(call.repo.check_runs, call.number("check_run_id")))


@route("POST", REPO + "/check-runs", "checks")
def create_check_run(call):
    if not call.token.app:
        raise Rejection(403, "You must authenticate via a GitHub App.")
    _commit(call, call.body["head_sha"])
    app = {"slug": call.token.app, "id": call.token.app_id}
    run = {"id": next(call.repo.ids), "app": app, "annotations": []}
    run |= {"status": "queued", "conclusion": None, "external_id": "", "output": {}}
    call.repo.check_runs.append(_change(run, call.body))
    return _shown(run)


@route("PATCH", REPO + "/check-runs/{check_run_id}", "checks")
def update_check_run(call):
    run = by_id(call.repo.check_runs, call.number("check_run_id"))
    if run["app"]["slug"] != call.token.app:
        raise Rejection(403, "Invalid app_id")
    if run["status"] == "completed" and call.body.get("status", "completed") != "completed":
        raise Rejection(422, "A completed check run cannot be reopened")
    return _shown(_change(run, call.body))


@route("GET", REPO + "/commits/{ref}/statuses", "statuses")
def statuses(call):
    return Listing(call.repo.statuses.get(_commit(call, call.parameters["ref"]), [])[::-1])


@route("POST", REPO + "/statuses/{sha}", "statuses")
def create_status(call):
    description = call.body.get("description") or ""
    if len(description) > 140:
        raise Rejection(422, "description is too long (maximum is 140 characters)")
    if any(ord(character) > 0xFFFF for character in description):
        raise Rejection(422, "description doesn't accept 4-byte Unicode")
    status = {"id": next(call.repo.ids), "description": None, "target_url": None} | call.body
    call.repo.statuses.setdefault(_commit(call, call.parameters["sha"]), []).append(status)
    return status


def _change(run, body):
    output = dict(body.get("output", {}))
    annotations = output.pop("annotations", [])
    if body.get("status") == "completed" and not body.get("conclusion"):
        raise Rejection(422, "A completed check run needs a conclusion")
    for key in ("summary", "text"):
        within(output.get(key, ""), 65535, key)
    for annotation in annotations:
        within(annotation["message"], 65536, "message")
        within(annotation.get("title", ""), 255, "title")
    run |= body | {"output": run["output"] | output}
    run["annotations"] += annotations
    run["status"] = "completed" if run["conclusion"] else run["status"]
    return run


def _shown(run):
    output = run["output"] | {"annotations_count": len(run["annotations"])}
    return {key: value for key, value in run.items() if key != "annotations"} | {"output": output}


def within(text, limit, name):
    if len(text.encode()) > limit:
        raise Rejection(422, f"{name} is longer than {limit} bytes")
    return text


def _commit(call, commit):
    if commit not in call.repo.commits:
        raise Rejection(422, f"No commit found for SHA: {commit}")
    return commit


def pull_of(call, parameter):
    return found(call.repo.pulls.get(call.number(parameter)))


def by_id(things, number):
    return found(next((thing for thing in things if thing["id"] == number), None))


def found(thing):
    if thing is None:
        raise Rejection(404, "Not Found")
    return thing
