"""Sends requests to GitHub within its rate limits. A retried request takes effect only once."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from github import Auth, Github, GithubException

from benchwarden.errors import PlatformError, UserError
from benchwarden.words import duration

API_VERSION = "2022-11-28"
SECONDS_BETWEEN_WRITES = 1
_ATTEMPTS = 6
_REDIRECTS = 3
_LONGEST_WAIT = 3700  # The hourly limit starts afresh within an hour.

Json = Any
Answer = tuple[Mapping[str, str], Json]
"""A response's headers and body."""


class Refused(PlatformError):
    """GitHub understood the request and said no, so sending it again cannot help."""

    def __init__(self, message: str, status: int):
        super().__init__(message)
        self.status = status


class Unavailable(PlatformError):
    """A retry may help. If there is no `pause`, the request may still have taken effect."""

    def __init__(self, request: str, trouble: str, pause: float | None = None):
        super().__init__(f"GitHub did not take {request} ({trouble}). Try again later.")
        self.trouble = trouble
        self.pause = pause
        """The seconds that a rate limit tells us to wait."""


@dataclass(frozen=True)
class Call:
    verb: str
    path: str
    query: dict[str, str] | None = None
    body: Json = None
    landed: Callable[[], Json] | None = None

    def __str__(self) -> str:
        return f"{self.verb} {self.path}"


class Connection:
    """A connection to the API. It is not thread-safe."""

    def __init__(
        self,
        api_url: str,
        auth: Auth.Auth | None,
        seconds_between_writes: float | None = None,
        now: Callable[[], float] | None = None,
    ):
        address = urlsplit(api_url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise UserError(f"GITHUB_API_URL is '{api_url}'. Give an address with https://.")
        self._now = now or time.time
        self._requester = Github(
            auth=auth,
            base_url=api_url.rstrip("/"),
            api_version=API_VERSION,
            user_agent="benchwarden",
            # PyGithub's own retries repeat a POST that may have taken effect.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=seconds_between_writes,
        ).requester

    def send(self, call: Call, attempt: int = 0) -> Answer:
        try:
            status, headers, text = self._request(call)
        except OSError as error:
            raise Unavailable(str(call), f"no answer: {type(error).__name__}") from None
        try:
            data = json.loads(text or "null")
        except ValueError:
            if status < 300:
                raise Unavailable(str(call), "an answer that is not JSON") from None
            data = None
        if status >= 300:
            raise failure(call, GithubException(status, data, headers), self._now(), attempt)
        return headers, data

    def _request(self, call: Call) -> tuple[int, dict[str, str], str]:
        """A write to a renamed repository is answered with 307, and PyGithub follows only 301."""
        path, query = call.path, call.query
        for _ in range(_REDIRECTS + 1):
            status, headers, text = self._requester.requestJson(
                call.verb, path, query, input=call.body
            )
            if status not in (307, 308) or "location" not in headers:
                break
            # PyGithub ignores the address's host, so the token goes nowhere else.
            path, query = headers["location"], None
        return status, headers, text

    def send_with_retries(self, call: Call) -> Answer:
        """Sleep and retry, which suits a program that has nothing else to do."""
        for attempt in range(_ATTEMPTS):
            try:
                return self.send(call, attempt)
            except Unavailable as error:
                last = error
            if last.pause is not None and last.pause > _LONGEST_WAIT:
                break
            wait = 2.0**attempt if last.pause is None else last.pause
            print(f"Waiting {duration(wait)} for GitHub ({last.trouble}).", file=sys.stderr)
            time.sleep(wait)
            if last.pause is None and call.landed and (found := call.landed()):
                return {}, found
        raise last


class Api:
    """The paths below `root`. The action and the App differ only in how they `send` a request."""

    def __init__(self, send: Callable[[Call], Answer], root: str = ""):
        self._send, self._root = send, root

    def get(self, path: str, **query: str) -> Json:
        return self._send(Call("GET", self._root + path, query))[1]

    def find(self, path: str, **query: str) -> Json:
        """Get a resource, or None if it does not exist."""
        with ignoring(404):
            return self.get(path, **query)

    def items(self, path: str, key: str = "", **query: str) -> Iterator[Json]:
        """Yield a list from all of its pages. Some responses hold it under a `key`."""
        for page in count(1):
            paging = {"per_page": "100", "page": str(page)}
            headers, answer = self._send(Call("GET", self._root + path, query | paging))
            yield from answer[key] if key else answer
            if 'rel="next"' not in headers.get("link", ""):
                return

    def write(
        self, verb: str, path: str, body: Json = None, landed: Callable[[], Json] | None = None
    ) -> Json:
        """Send a change.

        A server error leaves open whether it took effect, so `landed` looks before each retry and
        returns what it found, or None. A change that is harmless to repeat needs no `landed`.
        """
        return self._send(Call(verb, self._root + path, body=body, landed=landed))[1]


@contextmanager
def ignoring(*harmless: int) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.status not in harmless:
            raise


def failure(
    call: Call, error: GithubException, now: float, attempt: int = 0
) -> Refused | Unavailable:
    pause = _rate_limit_pause(error, now, attempt)
    if pause is None and error.status < 500:
        return Refused(f"GitHub refused {call} ({_describe(error)}).", error.status)
    return Unavailable(str(call), _describe(error), pause)


def _describe(error: GithubException) -> str:
    message = error.data.get("message") if isinstance(error.data, dict) else None
    return " ".join(f"{error.status} {message or ''}".split())


def _rate_limit_pause(error: GithubException, now: float, attempt: int) -> float | None:
    """How long GitHub wants us to wait, or None if this is no rate limit."""
    if error.status not in (403, 429):
        return None
    headers = error.headers or {}
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - now, 0) + 1
    if error.status == 429 or "rate limit" in _describe(error).lower():
        return 60 * 2.0**attempt
    return None
