"""The login flow, and what the dashboard asks about repositories and commits."""

import base64
import hashlib
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlencode

from tests.support.github.commit_routes import shown_commit
from tests.support.github.routes import REPO, Listing, found, route
from tests.support.github.state import Rejection, Token, digest


@dataclass
class Logins:
    """GitHub's side of the web flow, which is not part of its API."""

    github: object
    at_the_browser: str | None = None
    """Who is logged in to GitHub, and allows the App. With None, the person refuses."""
    grants: dict = field(default_factory=dict)

    def answer(self, verb, path, query, headers, body):
        if (verb, path) == ("GET", "/login/oauth/authorize"):
            return 302, {"Location": self._authorize(query)}, None
        if (verb, path) == ("POST", "/login/oauth/access_token"):
            if headers.get("Accept") != "application/json":
                raise Rejection(400, "the answer would be a form")
            return 200, {}, self._exchange(body)
        raise Rejection(400, "no such page")

    def token(self, login, **permissions):
        name = f"ghu_{digest(self.github.url, login, len(self.github.tokens))}"
        until = self.github.now() + timedelta(hours=8)
        permissions["metadata"] = "read"
        self.github.tokens[name] = Token(permissions, None, login, expires_at=until)
        return name

    def _authorize(self, query):
        if query["client_id"] != self.github.app.client_id:
            raise Rejection(404, "Not Found")
        if query["code_challenge_method"] != "S256" or len(query["code_challenge"]) != 43:
            raise Rejection(400, "not a challenge of PKCE")
        answer = {"error": "access_denied"}
        if self.at_the_browser:
            answer = {"code": digest(query)}
            self.grants[answer["code"]] = self.at_the_browser, query
        return f"{query['redirect_uri']}?{urlencode(answer | {'state': query['state']})}"

    def _exchange(self, body):
        app = self.github.app
        if (body["client_id"], body["client_secret"]) != (app.client_id, app.client_secret):
            return {"error": "incorrect_client_credentials"}
        login, asked = self.grants.pop(body["code"], (None, {}))
        proof = base64.urlsafe_b64encode(hashlib.sha256(body["code_verifier"].encode()).digest())
        if not login or proof.decode() != asked["code_challenge"] + "=":
            return {"error": "bad_verification_code"}
        if body["redirect_uri"] != asked["redirect_uri"]:
            return {"error": "redirect_uri_mismatch"}
        return {"access_token": self.token(login), "token_type": "bearer", "expires_in": 28800}


@route("GET", REPO, "metadata")
def repository(call):
    role = call.repo.permissions.get(call.token.user, "read")
    found(None if role == "none" and call.repo.private else role)
    may_push = role in ("write", "maintain", "admin")
    return call.repo.shown() | {"permissions": {"pull": True, "push": may_push}}


@route("POST", REPO + "/git/blobs", "contents")
def create_blob(call):
    if call.repo.permissions.get(call.token.user) not in ("write", "maintain", "admin"):
        raise Rejection(404, "Not Found")
    return {"sha": digest(call.body["content"])}


@route("GET", REPO + "/commits", "contents")
def commits(call):
    head = found(_resolved(call.repo, call.parameters["sha"]))
    return Listing([shown_commit(call.repo, sha) for sha in call.repo.history(head)])


def _resolved(repo, name):
    named = [sha for sha in repo.commits if len(name) >= 7 and sha.startswith(name)]
    return repo.branches.get(name) or (named[0] if named else None)
