"""Branches, trees, and what has happened to pull requests."""

from tests.support.github.routes import REPO, Listing, found, pull_of, route
from tests.support.github.state import digest

MOST_TREE_ENTRIES = 300
"""GitHub's limit is 100,000."""


@route("GET", REPO + "/pulls", "pull_requests")
def pulls(call):
    state = call.parameters.get("state", "open")
    own = [pull for pull in call.repo.pulls.values() if state in (pull.state, "all")]
    if head := call.parameters.get("head"):
        owners = {each.number: call.repo.source_of(each)["full_name"].split("/")[0] for each in own}
        own = [pull for pull in own if head == f"{owners[pull.number]}:{pull.branch}"]
    return Listing([call.repo.shown_pull(pull) for pull in reversed(own)])


@route("GET", REPO + "/issues/{issue_number}/events", "pull_requests")
def events(call):
    return Listing(pull_of(call, "issue_number").events)


@route("GET", REPO + "/labels", "pull_requests")
def labels(call):
    return Listing([{"name": name} for name in call.repo.labels])


@route("DELETE", REPO + "/issues/{issue_number}/labels/{name}", "pull_requests")
def remove_label(call):
    pull, name = pull_of(call, "issue_number"), call.parameters["name"]
    found(name if name in pull.labels else None)
    call.repo.set_label(pull, name, call.token.author["login"], present=False)
    return [{"name": name} for name in pull.labels]


@route("GET", REPO + "/git/ref/{ref}", "contents")
def ref(call):
    return found(_refs(call).get(call.parameters["ref"]))


@route("GET", REPO + "/git/matching-refs/{ref}", "contents")
def matching_refs(call):
    return [ref for name, ref in _refs(call).items() if name.startswith(call.parameters["ref"])]


@route("GET", REPO + "/compare/{basehead}", "contents")
def compare(call):
    repo, names = call.repo, call.parameters["basehead"].split("...")
    base, head = (repo.branches.get(name, name) for name in names)
    of_base = set(repo.history(base))
    common = found(next((commit for commit in repo.history(head) if commit in of_base), None))
    return {"merge_base_commit": {"sha": common}}


@route("GET", REPO + "/git/trees/{tree_sha}", "contents")
def tree(call):
    files = found(call.repo.trees.get(call.parameters["tree_sha"]))
    entries = list(_entries(call.repo, files, "recursive" in call.parameters))
    return {"tree": entries[:MOST_TREE_ENTRIES], "truncated": len(entries) > MOST_TREE_ENTRIES}


def _entries(repo, files, recursive, prefix=""):
    folders = {}
    for path, text in sorted(files.items()):
        name, _, rest = path.partition("/")
        if rest:
            folders.setdefault(name, {})[rest] = text
        else:
            yield {"path": prefix + name, "mode": "100644", "type": "blob", "sha": digest(text)}
    for name, inner in folders.items():
        repo.trees[sha := digest(inner)] = inner
        yield {"path": prefix + name, "mode": "040000", "type": "tree", "sha": sha}
        if recursive:
            yield from _entries(repo, inner, recursive, f"{prefix}{name}/")


def _refs(call):
    return {
        f"heads/{name}": {"ref": f"refs/heads/{name}", "object": {"sha": head}}
        for name, head in call.repo.branches.items()
    }
