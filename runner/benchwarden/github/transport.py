"""Requests to GitHub that obey its rate limits and, however often retried, take effect once."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from github import Auth, Github, GithubException

from benchwarden.errors import PlatformError, UserError
from benchwarden.words import duration

_API_VERSION = "2022-11-28"
_ATTEMPTS = 6
_LONGEST_WAIT = 3700  # The hourly limit starts afresh within an hour.

Json = Any


class Refused(PlatformError):
    """GitHub understood the request and said no, so sending it again cannot help."""

    def __init__(self, message: str, status: int):
        super().__init__(message)
        self.status = status


class Transport:
    def __init__(self, api_url: str, token: str):
        address = urlsplit(api_url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise UserError(f"GITHUB_API_URL is '{api_url}'. Give an address with https://.")
        self._requester = Github(
            auth=Auth.Token(token),
            base_url=api_url.rstrip("/"),
            api_version=_API_VERSION,
            user_agent="benchwarden",
            # PyGithub's own retries repeat a POST that may have taken effect.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=1,
        ).requester

    def get(self, path: str, **query: str) -> Json:
        return self._request("GET", path, query=query)[1]

    def pages(self, path: str, **query: str) -> Iterator[Json]:
        for page in count(1):
            paging = {"per_page": "100", "page": str(page)}
            headers, answer = self._request("GET", path, query=query | paging)
            yield answer
            if 'rel="next"' not in headers.get("link", ""):
                return

    def write(self, verb: str, path: str, body: Json, landed: Callable[[], Json] | None) -> Json:
        """Send a change.

        A server error leaves open whether it took effect, so `landed` looks before each retry and
        returns what it found, or None. A change that is harmless to repeat needs no `landed`.
        """
        return self._request(verb, path, body=body, landed=landed)[1]

    def _request(
        self,
        verb: str,
        path: str,
        query: dict[str, str] | None = None,
        body: Json = None,
        landed: Callable[[], Json] | None = None,
    ) -> tuple[Mapping[str, str], Json]:
        for attempt in range(_ATTEMPTS):
            try:
                return self._requester.requestJsonAndCheck(verb, path, query, input=body)
            except GithubException as error:
                trouble = _describe(error)
                pause = _rate_limit_pause(error, attempt)
                if pause is None and error.status < 500:
                    message = f"GitHub refused {verb} {path} ({trouble})."
                    raise Refused(message, error.status) from None
            except OSError as error:
                trouble, pause = f"no answer: {type(error).__name__}", None
            if pause is not None and pause > _LONGEST_WAIT:
                break
            _wait(2.0**attempt if pause is None else pause, trouble)
            if pause is None and landed and (found := landed()):
                return {}, found
        raise PlatformError(f"GitHub did not take {verb} {path} ({trouble}). Try again later.")


def _wait(seconds: float, trouble: str) -> None:
    print(f"Waiting {duration(seconds)} for GitHub ({trouble}).", file=sys.stderr, flush=True)
    time.sleep(seconds)


def _describe(error: GithubException) -> str:
    message = error.data.get("message") if isinstance(error.data, dict) else None
    return " ".join(f"{error.status} {message or ''}".split())


def _rate_limit_pause(error: GithubException, attempt: int) -> float | None:
    """How long GitHub wants us to wait, or None if this is no rate limit."""
    if error.status not in (403, 429):
        return None
    headers = error.headers or {}
    if (after := headers.get("retry-after", "")).isdecimal():
        return float(after)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if error.status == 429 or "rate limit" in _describe(error).lower():
        return 60 * 2.0**attempt
    return None
