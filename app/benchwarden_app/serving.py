"""Running the web service, with the worker in a thread beside it."""

import logging
import socket
import threading

import uvicorn

from benchwarden.errors import UserError
from benchwarden_app.web.server import web_service
from benchwarden_app.wiring import ROUTERS
from benchwarden_app.work import App
from benchwarden_app.worker import Worker

log = logging.getLogger(__name__)


def serve(app: App, host: str, port: int) -> None:
    """Until a signal ends it. The worker needs no warning: it may be stopped at any moment."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    # Other libraries log whole addresses, which may be signed.
    logging.getLogger("benchwarden_app").setLevel(logging.INFO)
    listener = _listen(host, port)
    log.info("Listening on http://%s:%d, with %s", host, listener.getsockname()[1], app.database)
    service = web_service(app, ROUTERS)
    if app.config.credentials:
        service.state.worker = worker = Worker(app)
        threading.Thread(target=worker.run, name="worker", daemon=True).start()
    config = uvicorn.Config(service, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"cannot listen on {host}:{port} ({error.strerror}). Change --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
