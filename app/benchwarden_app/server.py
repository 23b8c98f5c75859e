"""The web service, with the task worker and the mail sender in threads beside it."""

import logging
import socket
import threading
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import uvicorn
from fastapi import APIRouter, FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from benchwarden.errors import UserError
from benchwarden_app.config import Credentials
from benchwarden_app.context import App
from benchwarden_app.dashboard.visit_route import no_such_page
from benchwarden_app.mail import MailSender
from benchwarden_app.registry import ROUTERS
from benchwarden_app.web import health
from benchwarden_app.web.setup import Setup
from benchwarden_app.web.webhook import MOST_BYTES, WebhookBatcher
from benchwarden_app.worker import TaskWorker

log = logging.getLogger(__name__)

_EVERYWHERE = ("0.0.0.0", "::", "")


def serve(app: App, host: str, port: int) -> None:
    """Serve until a signal arrives. The worker is safe to stop at any moment."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    # Only our logger is verbose, since libraries log whole URLs, which may be signed.
    logging.getLogger("benchwarden_app").setLevel(logging.INFO)
    mail_sender = MailSender(app)
    listener = listen(host, port)
    here = f"http://{'127.0.0.1' if host in _EVERYWHERE else host}:{listener.getsockname()[1]}"
    log.info("Listening on %s, with %s", here, app.database)
    if not app.config.credentials:
        app.config = replace(app.config, credentials=_register(app, listener, here))
    if app.config.credentials:
        service = web_service(app, ROUTERS)
        service.state.worker = worker = TaskWorker(app)
        pause = service.state.webhook_batcher.wait_until_quiet
        threading.Thread(target=worker.run, args=[pause], name="worker", daemon=True).start()
        mail_sender.start()
        server_of(service).run([listener])


def _register(app: App, listener: socket.socket, here: str) -> Credentials | None:
    """Serve the set-up pages until the App is registered. Returns None after a signal."""
    setup = Setup(app.config, lambda: setattr(server, "should_exit", True))
    server = server_of(web_service(app, [setup.router, health.router]))
    link = f"{app.config.url or here}/setup?token={setup.token}"
    log.warning("The App is not registered with GitHub. To do that, open %s", link)
    server.run([listener.dup()])
    return setup.credentials


def server_of(service: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(service, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"cannot listen on {host}:{port} ({error.strerror}). Change --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_service(app: App, routers: Sequence[APIRouter]) -> FastAPI:
    # FastAPI's own documentation pages are off, since they load scripts from other hosts.
    service = FastAPI(
        title="benchwarden", version=version("benchwarden"), docs_url=None, redoc_url=None
    )
    service.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BYTES)
    for status in (404, 405):
        service.add_exception_handler(status, no_such_page)
    service.state.app = app
    service.state.webhook_batcher = WebhookBatcher(app)
    service.state.worker = None
    for router in routers:
        service.include_router(router)
    return service
