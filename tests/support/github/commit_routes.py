"""Single commits: their authors, their pull requests and their comments."""

from tests.support.github.routes import REPO, Listing, found, route, within
from tests.support.github.state import stamp

COMMIT = REPO + "/commits/{commit_sha}"


@route("GET", COMMIT + "/pulls", "pull_requests")
def commit_pulls(call):
    own = (pull for pull in call.repo.pulls.values() if _sha(call) in (pull.merged_as, pull.head))
    return Listing([call.repo.shown_pull(pull) for pull in own])


@route("GET", COMMIT + "/comments", "metadata")
def commit_comments(call):
    return Listing(call.repo.commit_comments.get(_sha(call), []))


# GitHub's documentation says that it takes no more than permission to read the contents.
@route("POST", COMMIT + "/comments")
def create_commit_comment(call):
    comment = {"id": next(call.repo.ids), "user": call.token.author}
    comment |= {"body": within(call.body["body"], 65536, "body")}
    comment |= {"created_at": stamp(call.repo.now())}
    call.repo.commit_comments.setdefault(_sha(call), []).append(comment)
    return comment


@route("GET", REPO + "/commits/{ref}", "contents")
def commit(call):
    return shown_commit(call.repo, _sha(call, "ref"))


def shown_commit(repo, sha):
    person = {"name": "Ada", "email": "ada@example.org", "date": stamp(repo.now())}
    message = repo.messages.get(sha, f"Change {sha[:4]}\n\nAnd why.")
    about = {"message": message, "author": person, "committer": person}
    parents = [{"sha": each[sha]} for each in (repo.parents, repo.second_parents) if each.get(sha)]
    return {"sha": sha, "commit": about, "author": {"login": "ada"}, "parents": parents}


def _sha(call, parameter="commit_sha"):
    sha = call.parameters[parameter]
    return found(sha if sha in call.repo.commits else None)
