"""`POST /webhook`, which verifies and stores a webhook. The worker handles it later."""

import asyncio
import hashlib
import hmac
import logging
import math
import time

from fastapi import APIRouter, HTTPException, Request, Response
from sqlalchemy.exc import DBAPIError

from benchwarden.tables.formats.json_rows import count_values
from benchwarden_app.context import App
from benchwarden_app.events.webhooks import EVENTS, INSTALLATION_EVENTS
from benchwarden_app.store.queues import WebhookDelivery

log = logging.getLogger(__name__)
router = APIRouter()

MOST_BYTES = 25 * 2**20
"""The limit on any request's body. GitHub sends nothing larger."""
MOST_VALUES = 500_000
"""A parsed value takes up to 800 bytes. The repair pass finds a push whose webhook has more."""
MOST_FORM_BYTES = 4 * 2**20
"""The limit for a webhook sent as a form, since decoding takes up to 80 times its size."""
_QUIET_SECONDS = 0.2
_LONGEST_BURST_SECONDS = 5


class WebhookBatcher:
    """Stores concurrent webhooks in one transaction, so that a burst is answered quickly."""

    def __init__(self, app: App):
        self._app = app
        self._rows: list[dict[str, object]] = []
        self._stored: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()
        self._stored_at = -math.inf

    def wait_until_quiet(self) -> None:
        """Hold the worker back during a burst. GitHub waits ten seconds, and never retries."""
        deadline = time.monotonic() + _LONGEST_BURST_SECONDS
        while time.monotonic() < min(self._stored_at + _QUIET_SECONDS, deadline):
            time.sleep(_QUIET_SECONDS)

    async def store(self, guid: str, event: str, body: bytes) -> None:
        now = self._app.clock.now()
        self._rows.append({"guid": guid, "event": event, "body": body, "received_at": now})
        self._stored = self._stored or asyncio.create_task(self._store_waiting())
        await asyncio.shield(self._stored)

    async def _store_waiting(self) -> None:
        async with self._writing:
            rows, self._rows, self._stored = self._rows, [], None
            await asyncio.to_thread(self._write, rows)

    def _write(self, rows: list[dict[str, object]]) -> None:
        database = self._app.database
        with database.engine.begin() as connection:
            connection.execute(database.insert_new(WebhookDelivery), rows)
        self._stored_at = time.monotonic()


@router.post("/webhook", status_code=202, include_in_schema=False)
async def receive(request: Request) -> Response:
    credentials, headers = request.app.state.app.config.credentials, request.headers
    signature = headers.get("x-hub-signature-256", "")
    if not (credentials and credentials.webhook_secret):
        raise HTTPException(503, "The App has no webhook secret. Set BENCHWARDEN_WEBHOOK_SECRET.")
    if not signature:
        raise HTTPException(401, "No signature. Give the App's webhook a secret on GitHub.")
    body = await request.body()
    if not is_signed(body, signature, credentials.webhook_secret):
        raise HTTPException(401, "Wrong signature. GitHub and the App have different secrets.")
    event, guid = headers.get("x-github-event", ""), headers.get("x-github-delivery", "")
    if not event or not 0 < len(guid) <= 200:
        raise HTTPException(400, "X-GitHub-Event or X-GitHub-Delivery is missing.")
    if event in EVENTS or event in INSTALLATION_EVENTS:
        if body.startswith(b"payload="):
            form = await request.form(max_files=0, max_part_size=MOST_FORM_BYTES)
            body = str(form.get("payload", "")).encode()
        if count_values(body.decode("latin-1")) > MOST_VALUES:
            raise HTTPException(413, f"Over the limit of {MOST_VALUES:,} JSON values.")
        try:
            await request.app.state.webhook_batcher.store(guid, event, body)
        except DBAPIError as error:
            log.warning("A webhook could not be stored: %s", error.orig)
            raise HTTPException(503, "The database does not answer.") from None
    return Response(status_code=202)


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(f"sha256={digest}".encode(), signature.encode())
