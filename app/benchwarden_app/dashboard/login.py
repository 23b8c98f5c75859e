"""Logging in with GitHub. The token is in an encrypted cookie, and never in the database."""

import base64
import hashlib
import hmac
import re
import secrets
from datetime import timedelta
from typing import TypeVar
from urllib.parse import urlencode

import httpx
from cryptography.fernet import Fernet, InvalidToken
from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field
from sqlalchemy import delete

from benchwarden.errors import PlatformError
from benchwarden_app.config import Credentials
from benchwarden_app.context import App
from benchwarden_app.dashboard.access import Person, Visitor, as_person
from benchwarden_app.github.manifest import LOGIN_CALLBACK
from benchwarden_app.store.dashboard import StoredLogin

Content = TypeVar("Content", bound=BaseModel)

_LOCAL_PATH = re.compile(r"/(?![/\\])[!-\[\]-~]{0,1000}")
_FORM = "benchwarden_form"
_FORM_LIFE = timedelta(days=30)
"""How long a page may stay open, and still have the text of its form kept."""


class _PendingLogin(BaseModel):
    """A login that was redirected to GitHub and has not returned yet."""

    state: str = Field(default_factory=secrets.token_urlsafe)
    verifier: str = Field(default_factory=secrets.token_urlsafe)
    back_to: str


_COOKIES: dict[type[BaseModel], tuple[str, timedelta]] = {
    _PendingLogin: ("benchwarden_attempt", timedelta(minutes=15)),
    Person: ("benchwarden_login", timedelta(hours=8)),  # as long as GitHub's token
}


def visitor_of(app: App, request: Request) -> Visitor:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() in ("bearer", "token") and re.fullmatch(r"[!-~]+", token):
        return Visitor(app, token=token)
    if person := _read(app, request, Person):
        with app.database.session() as session:
            if session.get(StoredLogin, _key(person)):
                return Visitor(app, person, person.token)
    return Visitor(app)


def author_of(app: App, csrf: str) -> str | None:
    """The login for which a CSRF token was made, also if it has ended. This permits no change."""
    if not (own := app.config.credentials):
        return None
    cipher, now = _cipher(own, _FORM), int(app.clock.now().timestamp())
    try:
        return cipher.decrypt_at_time(csrf, int(_FORM_LIFE.total_seconds()), now).decode()
    except (InvalidToken, ValueError):
        return None


def local_path(address: str) -> str:
    """The address if it stays on this site, or else the first page."""
    return address if _LOCAL_PATH.fullmatch(address) else "/"


def begin(app: App, request: Request, back_to: str) -> Response:
    attempt = _PendingLogin(back_to=local_path(back_to))
    challenge = base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest())
    query = {
        "client_id": _credentials(app).client_id,
        "redirect_uri": _callback(app, request),
        "state": attempt.state,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    address = f"{app.config.github_url}/login/oauth/authorize?{urlencode(query)}"
    return _with_cookie(app, request, RedirectResponse(address, 303), attempt)


def finish(app: App, request: Request, code: str, state: str) -> Response:
    attempt = _read(app, request, _PendingLogin)
    if not attempt or not hmac.compare_digest(attempt.state.encode(), state.encode()):
        raise HTTPException(400, "This login began elsewhere, or too long ago. Log in again.")
    if not code:
        raise HTTPException(400, "GitHub did not allow the login. Log in again to allow it.")
    token = _exchange(app, code, attempt.verifier, _callback(app, request))
    name, now = as_person(app, token, "/user")["login"], int(app.clock.now().timestamp())
    csrf = _cipher(_credentials(app), _FORM).encrypt_at_time(name.encode(), now)
    person = Person(login=name, token=token, csrf=csrf.decode())
    _replace_login(app, request, person)
    response = RedirectResponse(app.config.root + attempt.back_to, 303)
    response.delete_cookie(_COOKIES[_PendingLogin][0])
    return _with_cookie(app, request, response, person)


def end(app: App, request: Request) -> Response:
    _replace_login(app, request, None)
    response = RedirectResponse(f"{app.config.root}/", 303)
    response.delete_cookie(_COOKIES[Person][0])
    return response


def _replace_login(app: App, request: Request, new: Person | None) -> None:
    """End the browser's login for every copy of its cookie, and store the new one, if any."""
    now, old = app.clock.now(), _read(app, request, Person)
    with app.database.session() as session:
        if old:
            session.execute(delete(StoredLogin).filter_by(key=_key(old)))
        if new:
            session.execute(delete(StoredLogin).where(StoredLogin.expires_at < now))
            session.add(StoredLogin(key=_key(new), expires_at=now + _COOKIES[Person][1]))
        session.commit()


def _key(person: Person) -> str:
    return hashlib.sha256(person.csrf.encode()).hexdigest()


def _exchange(app: App, code: str, verifier: str, callback: str) -> str:
    own = _credentials(app)
    form = {"client_id": own.client_id, "client_secret": own.client_secret}
    form |= {"code": code, "code_verifier": verifier, "redirect_uri": callback}
    address = f"{app.config.github_url}/login/oauth/access_token"
    try:
        answer = httpx.post(address, json=form, headers={"Accept": "application/json"}, timeout=15)
        said = answer.raise_for_status().json()
    except (httpx.HTTPError, ValueError):
        raise PlatformError("GitHub did not answer. Log in again in a moment.") from None
    if "access_token" not in said:  # GitHub sends refusals with the status 200.
        raise HTTPException(400, f"GitHub refused the login ({said.get('error')}). Log in again.")
    return str(said["access_token"])


def _credentials(app: App) -> Credentials:
    own = app.config.credentials
    if not (own and own.client_id and own.client_secret):
        raise PlatformError(
            "Nobody can log in yet. Whoever runs the App must set BENCHWARDEN_CLIENT_ID and "
            "BENCHWARDEN_CLIENT_SECRET, from its page on GitHub."
        )
    return own


def _callback(app: App, request: Request) -> str:
    return app.config.address(request.base_url) + LOGIN_CALLBACK


def _cipher(own: Credentials, purpose: str) -> Fernet:
    """A key for each purpose, which is the same in every process and after a restart."""
    key = hmac.digest(f"{own.pem}{own.client_secret}".encode(), purpose.encode(), "sha256")
    return Fernet(base64.urlsafe_b64encode(key))


def _with_cookie(app: App, request: Request, response: Response, content: BaseModel) -> Response:
    name, life = _COOKIES[type(content)]
    plain, now = content.model_dump_json().encode(), int(app.clock.now().timestamp())
    sealed = _cipher(_credentials(app), name).encrypt_at_time(plain, now).decode()
    is_secure = _callback(app, request).startswith("https:")
    response.set_cookie(name, sealed, life.seconds, secure=is_secure, httponly=True, samesite="lax")
    return response


def _read(app: App, request: Request, model: type[Content]) -> Content | None:
    name, life = _COOKIES[model]
    if not (app.config.credentials and (sealed := request.cookies.get(name))):
        return None
    cipher, now = _cipher(app.config.credentials, name), int(app.clock.now().timestamp())
    try:
        return model.model_validate_json(cipher.decrypt_at_time(sealed, life.seconds, now))
    except (InvalidToken, ValueError):
        return None
