"""The set-up pages. Once the App is registered, only the last one is served."""

import hmac
import json
import re
import secrets
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from benchwarden.errors import BenchwardenError
from benchwarden.github.templates import installed_action
from benchwarden_app.config import Config, Credentials
from benchwarden_app.github import manifest

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    # The token is in the URL.
    "Referrer-Policy": "strict-origin",
}
_NAME_LENGTH = 34
"""GitHub's limit for the name of an App."""
_LAST_PAGE = "/setup/done"
_action = cache(installed_action)  # It may call git, and anyone can open the last page.

router = APIRouter(include_in_schema=False)


@router.get(_LAST_PAGE)
def next_steps(request: Request) -> HTMLResponse:
    """The last page on a reload. Anyone can open it, so it names no file."""
    try:
        return _last_page(request.app.state.app.github.app.html_url, file=None)
    except BenchwardenError:
        return _page("unavailable", 502)


class Setup:
    def __init__(self, config: Config, on_registered: Callable[[], None]):
        self.token = secrets.token_urlsafe(24)
        self.credentials: Credentials | None = None
        self._state = secrets.token_urlsafe(24)
        self._config = config
        self._on_registered = on_registered
        # Check now that the folder is writable, since GitHub gives the key only once.
        config.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=config.data).close()
        self.router = APIRouter(include_in_schema=False)
        for path in ("/", "/setup"):
            self.router.get(path)(self._begin)
        self.router.get(_LAST_PAGE)(self._finish)

    def _begin(self, request: Request, token: str = "", owner: str | None = None) -> HTMLResponse:
        if not self._admits(token, self.token):
            return _page("locked", 403)
        if owner is None:
            return _page("owner", token=token, problem="")
        if not re.fullmatch(r"[\w-]{0,39}", owner := owner.strip(), re.ASCII):
            problem = "Give the organisation's name as it is in its address on GitHub."
            return _page("owner", 400, token=token, problem=problem)
        here = self._config.address(request.base_url)
        name = f"benchwarden {owner or secrets.token_hex(3)}"[:_NAME_LENGTH]
        account = f"/organizations/{owner}" if owner else ""
        return _page(
            "register",
            action=f"{self._config.github_url}{account}/settings/apps/new?state={self._state}",
            manifest=json.dumps(manifest.manifest(self._config, name, here)),
            permissions=manifest.PERMISSIONS,
            url=self._config.url,
        )

    def _finish(self, code: str = "", state: str = "") -> HTMLResponse:
        if not (self._admits(state, self._state) and re.fullmatch(r"[\w-]+", code, re.ASCII)):
            return _page("locked", 403)
        try:
            self.credentials, app_url = manifest.convert(self._config, code)
        except BenchwardenError as error:
            return _page("failed", 502, problem=str(error).replace(code, "CODE"))
        file = self.credentials.save(self._config.credentials_file)
        self._on_registered()
        return _last_page(app_url, file=file, usual=self._config.credentials_file)

    def _admits(self, given: str, secret: str) -> bool:
        return not self.credentials and hmac.compare_digest(given.encode(), secret.encode())


def _last_page(app_url: str, **key: Path | None) -> HTMLResponse:
    return _page("done", 200, app_url=app_url, action=_action(), **key)


def _page(step: str, status: int = 200, **values: object) -> HTMLResponse:
    page = _TEMPLATES.get_template("setup.html").render(step=step, **values)
    return HTMLResponse(page, status, _HEADERS)
