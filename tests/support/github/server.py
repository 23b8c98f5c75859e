"""The fake GitHub's HTTP side: tokens, validation, pages, artifacts and injected faults."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github import (  # noqa: F401
    actions_routes,
    app_routes,
    commit_routes,
    git_routes,
    spec,
)
from tests.support.github.login_routes import Logins
from tests.support.github.routes import ROUTES, Call, Listing, Reply
from tests.support.github.state import REPOSITORY, Rejection, Repository, Token

TOKEN = "ghs_read_and_write"
READ_ONLY_TOKEN = "ghs_read_only"
DROP = 0
"""As a fault's status: close the connection without an answer."""

# As on GitHub Enterprise Server, so that a client which loses the prefix is found out.
_PREFIX = "/api/v3"
_SCOPES = ("actions", "checks", "contents", "metadata", "pull_requests", "statuses")


@dataclass
class Fault:
    request: str
    """A regular expression that is searched for in 'VERB /path'."""
    status: int = 502
    after_effect: bool = False
    times: int = 1
    skip: int = 0
    """The number of matching requests to let through first."""
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)

    def strikes(self, request):
        if not self.times or not re.search(self.request, request):
            return False
        self.skip -= 1
        self.times -= self.skip < 0
        return self.skip < 0


class FakeGitHub:
    def __init__(self, now=lambda: datetime.now(UTC)):
        spec.description()
        self.now = now
        self.repos = {}
        self._former_names = {}
        self.repo = self.add_repository(REPOSITORY)
        self.app = app_routes.App()
        self.logins = Logins(self)
        self.lock = threading.RLock()
        """Held for each request, and by a test that changes things while an App is running."""
        self.tokens = {
            TOKEN: Token(dict.fromkeys(_SCOPES, "write")),
            READ_ONLY_TOKEN: Token(dict.fromkeys(_SCOPES, "read")),
        }
        self.faults = []
        self.requests = []
        self.violations = []
        """Requests that broke a rule. Any of them fails the test."""
        self._http = HTTPServer(("127.0.0.1", 0), _Handler)
        self._http.github = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.api_url = self.url + _PREFIX

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.violations, self.violations

    def add_repository(self, name):
        self.repos[name] = Repository(name, len(self.repos) + 1, now=self.now)
        return self.repos[name]

    def rename(self, repo, name):
        self._former_names[repo.name] = self.repos[name] = self.repos.pop(repo.name)
        repo.name = name

    def fail(self, request, **how):
        self.faults.append(Fault(request, **how))

    def answer(self, verb, target, headers, body):
        """The status, headers and JSON of the answer."""
        address = urlsplit(target)
        path, query = unquote(address.path), dict(parse_qsl(address.query))
        self.requests.append(request := f"{verb} {path.removeprefix(_PREFIX)}")
        fault = next((fault for fault in self.faults if fault.strikes(request)), None)
        try:
            if not fault or fault.after_effect:
                answer = self._dispatch(verb, path, query, headers, body)
        except Rejection as rejection:
            if rejection.status in (400, 422) and not rejection.fair:
                self.violations.append(f"{request}: {rejection.message}")
            answer = rejection.status, rejection.headers, {"message": rejection.message}
        return (fault.status, fault.headers, {"message": fault.message}) if fault else answer

    def _dispatch(self, verb, path, query, headers, body):
        if path == "/artifacts":
            return 200, {}, self._artifacts(verb, query["run"], body)
        if path.startswith("/login/"):
            return self.logins.answer(verb, path, query, headers, body)
        if path.startswith("/signed/"):
            return 200, {}, actions_routes.signed_download(self, path, headers)
        for name, repo in self._former_names.items():
            if (rest := path.removeprefix(f"{_PREFIX}/repos/{name}/")) != path:
                moved = f"{self.api_url}/repositories/{repo.id}/{rest}?{urlencode(query)}"
                answer = {"message": "Moved Permanently", "url": moved.removesuffix("?")}
                return (301 if verb == "GET" else 307), {"Location": answer["url"]}, answer
            path = path.replace(f"/repositories/{repo.id}/", f"/repos/{repo.name}/")
        for route in ROUTES:
            if path.startswith(_PREFIX) and (found := route.match(verb, path[len(_PREFIX) :])):
                call = self._admit(route, found.groupdict() | query, headers, body)
                if isinstance(answer := route.handle(call), Listing):
                    return self._page(answer, path, query)
                if isinstance(answer, Reply):
                    return answer.status, answer.headers, answer.body
                return (201 if verb == "POST" else 200), {}, answer
        raise Rejection(400, "no such endpoint")

    def _admit(self, route, parameters, headers, body):
        token = self._token(route, headers.get("Authorization", "").rpartition(" ")[2])
        if headers.get("X-GitHub-Api-Version") != "2022-11-28":
            raise Rejection(400, "the API's version is not pinned")
        if mistakes := list(spec.mistakes(route.verb, route.template, parameters, body)):
            raise Rejection(422, "; ".join(mistakes))
        repo = self.repos.get(f"{parameters.get('owner')}/{parameters.get('repo')}")
        if "repo" in parameters and (
            not repo or token.installation not in (None, repo.installation)
        ):
            raise Rejection(404, "Not Found")
        enough = ("read", "write") if route.verb == "GET" else ("write",)
        if route.needs and token.permissions.get(route.needs) not in enough:
            raise Rejection(403, "Resource not accessible by integration")
        return Call(repo, token, parameters, body, self)

    def _token(self, route, given):
        if route.template.startswith("/app-manifests/"):
            return None
        if route.template.startswith("/app"):
            return self.app.verify(given, self.now())
        token = self.tokens.get(given)
        if not token or token.expired or (token.expires_at and token.expires_at <= self.now()):
            raise Rejection(401, "Bad credentials")
        return token

    def _page(self, listing, path, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        items = listing.items[(page - 1) * size : page * size]
        following = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        headers = {"Link": following} if page * size < len(listing.items) else {}
        wrapped = {"total_count": len(listing.items), listing.key: items}
        return 200, headers, wrapped if listing.key else items

    def _artifacts(self, verb, run, body):
        """Serve the stand-in artifact actions. The real ones use a private protocol."""
        artifacts = self.repo.artifacts.setdefault(run, {})
        if verb == "GET":
            return artifacts
        if body["name"] in artifacts and not body["overwrite"]:
            raise Rejection(422, f"an artifact named {body['name']} exists already")
        artifacts[body["name"]] = body["files"]
        self.repo.retention[body["name"]] = int(body["days"] or 90)
        return {"url": f"{self.url}/{REPOSITORY}/actions/runs/{run}/artifacts/{body['name']}"}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            return  # The client was killed.
        github, body = self.server.github, json.loads(sent or "null")
        with github.lock:
            status, headers, answer = github.answer(self.command, self.path, self.headers, body)
            is_json = answer is not None and not isinstance(answer, bytes)
            content = json.dumps(answer).encode() if is_json else answer or b""
        if status == DROP:
            return
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.send_header("Content-Type", "application/json" if is_json else "application/zip")
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
