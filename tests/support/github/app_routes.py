"""The App's registration, its installations and their tokens."""

import json
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.github.routes import REPO, Listing, found, route
from tests.support.github.state import Rejection, Token, digest, stamp

_PERMISSIONS = {
    **dict.fromkeys(["actions", "checks", "issues", "pull_requests"], "write"),
    **dict.fromkeys(["contents", "members", "merge_queues", "metadata"], "read"),
}
_EVENTS = ["check_run", "check_suite", "issue_comment", "merge_group", "pull_request", "push"]


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


@dataclass
class App:
    id: int = 4242
    slug: str = "lab-benchwarden"
    owner: str = "acme"
    webhook_secret: str = "the webhook secret"
    client_id: str = "Iv1.client"
    client_secret: str = "the client secret"
    permissions: dict = field(default_factory=lambda: dict(_PERMISSIONS))
    events: list = field(default_factory=lambda: [*_EVENTS, "repository", "workflow_run"])
    installations: dict = field(default_factory=dict)
    """The owner of each."""
    manifests: dict = field(default_factory=dict)
    """By the code that a browser brings back."""

    @property
    def pem(self):
        how = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(*how, serialization.NoEncryption()).decode()

    def install(self, repo):
        owner = repo.name.split("/")[0]
        numbers = {login: number for number, login in self.installations.items()}
        repo.installation = numbers.get(owner, 500 + len(numbers))
        self.installations[repo.installation] = owner
        repo.tell("installation_repositories", action="added")

    def register(self, manifest):
        """What GitHub's page does with the form's field. Returns the code of its redirect."""
        self.manifests[code := digest(manifest)] = json.loads(manifest)
        return code

    def verify(self, token, now):
        by_our_clock = {"verify_exp": False, "verify_iat": False, "require": ["exp", "iat"]}
        try:
            claims = jwt.decode(
                token, _key().public_key(), ["RS256"], by_our_clock, issuer=str(self.id)
            )
        except jwt.PyJWTError:
            raise Rejection(401, "A JSON web token could not be decoded") from None
        if not claims["iat"] <= now.timestamp() < claims["exp"] <= now.timestamp() + 600:
            raise Rejection(401, "The token's times are not valid")


@route("GET", "/app")
def app(call):
    return _shown_app(call)


def _shown_app(call):
    app = call.github.app
    known = {key: getattr(app, key) for key in ("id", "slug", "permissions", "events")}
    return known | {"owner": {"login": app.owner}, "html_url": f"{call.github.url}/apps/{app.slug}"}


@route("POST", "/app-manifests/{code}/conversions")
def convert_manifest(call):
    own = call.github.app
    manifest = found(own.manifests.pop(call.parameters["code"], None))
    own.permissions, own.events = manifest["default_permissions"], manifest["default_events"]
    secrets = ("pem", "webhook_secret", "client_id", "client_secret")
    return _shown_app(call) | {key: getattr(own, key) for key in secrets}


@route("GET", "/app/installations")
def installations(call):
    own = call.github.app
    return Listing(
        [
            {"id": number, "account": {"login": owner}, "permissions": own.permissions}
            for number, owner in own.installations.items()
        ]
    )


@route("POST", "/app/installations/{installation_id}/access_tokens")
def access_token(call):
    github, number = call.github, call.number("installation_id")
    found(github.app.installations.get(number))
    expires_at = github.now() + timedelta(hours=1)
    name = f"ghs_installation_{digest(len(github.tokens))}"
    github.tokens[name] = Token(
        dict(github.app.permissions),
        github.app.slug,
        app_id=github.app.id,
        installation=number,
        expires_at=expires_at,
    )
    return {"token": name, "expires_at": stamp(expires_at)}


@route("GET", "/installation/repositories")
def repositories(call):
    own = [r for r in call.github.repos.values() if r.installation == call.token.installation]
    return Listing([repo.shown() for repo in own], "repositories")


@route("GET", REPO + "/collaborators/{username}/permission", "metadata")
def permission(call):
    role = call.repo.permissions.get(call.parameters["username"], "read")
    level = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": level, "role_name": role}
