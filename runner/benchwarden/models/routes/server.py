"""A model that is served over HTTP."""

import json
import time
from collections.abc import Callable
from typing import Any

import httpx

from benchwarden.errors import PlatformError
from benchwarden.models.checks import Fault, quoted
from benchwarden.models.log import current_secrets
from benchwarden.models.package.sheets import Sheet
from benchwarden.models.routes.inputs import ModelInputs, as_list, input_key
from benchwarden.models.routes.script import ModelRun, ModelTimeout, NoSuchPath

_LARGEST_REPLY = 2 * 1024**3
_SHOWN_BYTES = 2000
_NEEDS_LOGIN = (401, 403, 407)
_FIX = "Look at the server's log."


class ModelServer:
    def __init__(
        self,
        url: str,
        names: list[str],
        limit: float,
        peak_bytes: Callable[[], int | None] = lambda: None,
    ):
        """`names` are the declared columns."""
        self._url = url.rstrip("/")
        self._names = names
        self._limit = limit
        self._peak_bytes = peak_bytes
        is_here = httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")
        self._client = httpx.Client(follow_redirects=True, trust_env=not is_here)
        self.close = self._client.close

    def problem(self) -> str | None:
        """Say why the server does not answer, if so. A 404 for /healthz counts as an answer."""
        try:
            reply = self._client.get(f"{self._url}/healthz", timeout=min(self._limit, 20))
        except httpx.HTTPError as error:
            return str(error) or type(error).__name__
        is_up = reply.is_success or reply.status_code == httpx.codes.NOT_FOUND
        return None if is_up else f"it answered {reply.status_code} {reply.reason_phrase}"

    def run(self, inputs: ModelInputs) -> ModelRun:
        began = time.monotonic()
        reply = self._ask("POST", "/run", began + self._limit, _body(inputs))
        seconds = time.monotonic() - began
        return ModelRun(self._sheet(reply), seconds, self._peak_bytes())

    def run_as_job(self, inputs: ModelInputs) -> ModelRun:
        """Raises NoSuchPath if the server takes no jobs."""
        began = time.monotonic()
        deadline = began + self._limit
        job = _field(self._ask("POST", "/job/submit", deadline, _body(inputs)), "job_id")
        try:
            path = f"/job/status/{job}"
            while (status := _field(self._ask("GET", path, deadline), "status")) != "completed":
                if status == "failed":
                    raise Fault("The job failed.", _FIX)
                time.sleep(min(1, 0.05 + (time.monotonic() - began) / 10))
            reply = self._ask("GET", f"/job/result/{job}", deadline)
        except NoSuchPath as lost:
            raise Fault(f"The server lost the job. {lost}", _FIX) from None
        return ModelRun(self._sheet(reply), time.monotonic() - began, None)

    def _ask(self, method: str, path: str, deadline: float, body: Any = None) -> Any:
        what, content = f"{method} {path}", bytearray()
        try:
            left = max(deadline - time.monotonic(), 0.01)
            with self._client.stream(method, self._url + path, json=body, timeout=left) as reply:
                for piece in reply.iter_bytes():
                    content += piece
                    if time.monotonic() > deadline:
                        raise ModelTimeout.after(self._limit)
                    if len(content) > _LARGEST_REPLY:
                        raise Fault(f"The reply to {what} is over 2 GB.", _FIX)
        except httpx.TimeoutException:
            raise ModelTimeout.after(self._limit) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Fault(f"{what} got no reply: {error}", _FIX) from None
        text = _start_of(content)
        if reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise PlatformError(f"{self._url} takes no more requests for now. Try again later.")
        if reply.status_code in _NEEDS_LOGIN:
            raise PlatformError(f"{self._url} refuses {what} without a login. Use another address.")
        if not reply.is_success:
            kind = NoSuchPath if reply.status_code in (404, 405) else Fault
            raise kind(f"{what} answered {reply.status_code} {reply.reason_phrase}.", _FIX, text)
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise Fault(f"The reply to {what} is not JSON.", _FIX, text) from None

    def _sheet(self, reply: Any) -> Sheet:
        fix = "Reply with a list that has one {column: value} for each input."
        if not (isinstance(reply, list) and all(isinstance(row, dict) for row in reply)):
            shown = _start_of(json.dumps(reply).encode())
            raise Fault("The reply is not a list of records.", fix, shown)
        # JSON gives a record's fields no order.
        names = list(reply[0]) if reply and reply[0].keys() != set(self._names) else self._names
        if any(row.keys() != reply[0].keys() for row in reply):
            raise Fault("The records of the reply have different fields.", fix)
        rows = (["" if row[name] is None else str(row[name]) for name in names] for row in reply)
        return Sheet.of(names, rows)


def _start_of(reply: bytes | bytearray) -> str:
    """Mask the reply before shortening it, since the cut could split a secret."""
    secrets = current_secrets()
    # Masks are shorter than some secrets, so the margin allows for many of them.
    start = bytes(reply[: _SHOWN_BYTES * (1 + secrets.longest)])
    return secrets.mask_bytes(start)[:_SHOWN_BYTES].decode(errors="replace")


def _body(inputs: ModelInputs) -> list[Any]:
    """A list goes as strings and a file as keyed records, so that both forms are tried."""
    given = as_list(inputs)
    return list(given) if given is inputs else [{"key": input_key(i), "input": i} for i in given]


def _field(reply: Any, name: str) -> str:
    if not (isinstance(reply, dict) and name in reply):
        raise Fault(f"The reply {quoted(json.dumps(reply))} has no '{name}'.", _FIX)
    return str(reply[name])
