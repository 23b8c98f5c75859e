"""The App's tokens and rate limits, and sending requests with them.

A request is never retried here. Its task is repeated later, and checks whether it took effect.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property, partial

import httpx
import jwt
from github import Auth, GithubException

from benchwarden.github.transport import (
    API_VERSION,
    SECONDS_BETWEEN_WRITES,
    Answer,
    Api,
    Call,
    Connection,
    Refused,
    Unavailable,
    failure,
)
from benchwarden.words import duration
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config, Credentials
from benchwarden_app.github.payloads import AppInfo, Installation, RepositoryInfo

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
_MARGIN = timedelta(minutes=2)
_LONGEST_DOWNLOAD = timedelta(hours=3)
_tls = cache(httpx.create_ssl_context)  # Loading the CA bundle takes longer than most downloads.


@dataclass
class _Access:
    """The token and the rate-limit state of one installation, or of the App itself."""

    token: str = ""
    expires_at: datetime = _LONG_AGO
    paused_until: datetime = _LONG_AGO
    wrote_at: datetime = _LONG_AGO


class _Bearer(Auth.Auth):
    """A replaceable token, so that one connection serves every installation."""

    token_type = "Bearer"
    token = ""


class GitHub:
    def __init__(self, config: Config, credentials: Credentials, clock: Clock):
        self.app_id = credentials.id
        self._config = config
        self._credentials = credentials
        self._clock = clock
        self._access: dict[int | None, _Access] = {}
        self._failing_since: dict[str, datetime] = {}
        """For each download that has only failed so far, the time of its first try."""
        self._thread = threading.local()

    @cached_property
    def app(self) -> AppInfo:
        return AppInfo.model_validate(self.send(None, Call("GET", "/app"))[1])

    def serves(self, owner: str) -> bool:
        return owner.lower() in map(str.lower, self._config.owners or [self.app.owner])

    def installations(self) -> list[Installation]:
        found = Api(partial(self.send, None)).items("/app/installations")
        return list(map(Installation.model_validate, found))

    def repositories(self, installation: int) -> list[RepositoryInfo]:
        api = Api(partial(self.send, installation))
        found = api.items("/installation/repositories", "repositories")
        return list(map(RepositoryInfo.model_validate, found))

    def send(self, installation: int | None, call: Call) -> Answer:
        """Send a request as an installation, or else as the App."""
        access = self._access.setdefault(installation, _Access())
        if (left := (access.paused_until - self._clock.now()).total_seconds()) > 0:
            raise Unavailable(str(call), "a rate limit", left)
        if installation and call.verb != "GET":
            since = (self._clock.now() - access.wrote_at).total_seconds()
            self._clock.sleep(min(max(SECONDS_BETWEEN_WRITES - since, 0), SECONDS_BETWEEN_WRITES))
            access.wrote_at = self._clock.now()
        try:
            return self._send_signed(installation, call)
        except Unavailable as error:
            access.paused_until = self._clock.now() + timedelta(seconds=error.pause or 0)
            raise

    def download(self, installation: int | None, path: str) -> Iterator[bytes]:
        """Stream a file. One that has failed for hours is refused, since its run holds a slot."""
        token, now = self._token(installation), self._clock.now()
        try:
            yield from self._stream(token, path)
        except Unavailable as error:
            if error.pause or now < self._failing_since.setdefault(path, now) + _LONGEST_DOWNLOAD:
                raise
            del self._failing_since[path]
            waited = duration(_LONGEST_DOWNLOAD.total_seconds())
            problem = f"The results could not be downloaded from GitHub for {waited}"
            raise Refused(f"{problem} ({error.trouble}). Re-run tries again.", 503) from None
        self._failing_since.pop(path, None)

    def _stream(self, token: str, path: str) -> Iterator[bytes]:
        """httpx drops the token when GitHub redirects to another host."""
        call = Call("GET", path)
        headers = {"Authorization": f"Bearer {token}", "X-GitHub-Api-Version": API_VERSION}
        url = self._config.api_url + path
        try:
            with httpx.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=30, verify=_tls()
            ) as got:
                if got.status_code != 200:
                    raise self._not_downloaded(call, got)
                yield from got.iter_bytes()
        except httpx.HTTPError as error:
            raise Unavailable(str(call), f"no answer: {type(error).__name__}") from None

    def _not_downloaded(self, call: Call, answer: httpx.Response) -> Refused | Unavailable:
        error = GithubException(answer.status_code, None, dict(answer.headers))
        found = failure(call, error, self._clock.now().timestamp())
        # An expired token or signed URL is temporary, and must not lose the results.
        is_final = isinstance(found, Unavailable) or answer.status_code in (404, 410)
        return found if is_final else Unavailable(str(call), str(answer.status_code))

    def _send_signed(self, installation: int | None, call: Call) -> Answer:
        for _ in range(2):
            try:
                return self._send_with(self._token(installation), call)
            except Refused as refusal:
                if refusal.status != 401 or not installation:
                    raise
                self._access[installation].expires_at = _LONG_AGO
        # This is temporary: the call can succeed once the App's key is fixed.
        raise Unavailable(str(call), "401, even with a new token", pause=60)

    def _send_with(self, token: str, call: Call) -> Answer:
        own = self._thread
        if not hasattr(own, "connection"):
            own.bearer = _Bearer()
            own.connection = Connection(
                self._config.api_url, own.bearer, now=lambda: self._clock.now().timestamp()
            )
        own.bearer.token = token
        answer: Answer = own.connection.send(call)
        return answer

    def _token(self, installation: int | None) -> str:
        access, now = self._access.setdefault(installation, _Access()), self._clock.now()
        if access.expires_at - _MARGIN > now:
            return access.token
        if installation:
            call = Call("POST", f"/app/installations/{installation}/access_tokens", body={})
            try:
                _, made = self.send(None, call)
            except Refused as refusal:
                # Otherwise a 404 for the installation would look like a 404 for the resource.
                raise Unavailable(str(call), str(refusal), pause=60) from None
            access.token = made["token"]
            access.expires_at = datetime.fromisoformat(made["expires_at"])
        else:
            # GitHub allows ten minutes, and its clock may differ from ours.
            access.expires_at = now + timedelta(minutes=8)
            claims = {"iss": str(self.app_id), "iat": now - _MARGIN, "exp": access.expires_at}
            access.token = jwt.encode(claims, self._credentials.pem, "RS256")
        return access.token
