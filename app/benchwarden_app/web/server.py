"""The web service."""

from collections.abc import Sequence
from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from benchwarden_app.web.webhook import Doorstep
from benchwarden_app.work import App


def web_service(app: App, routers: Sequence[APIRouter]) -> FastAPI:
    # FastAPI's own pages of docs load scripts from elsewhere.
    service = FastAPI(
        title="benchwarden", version=version("benchwarden"), docs_url=None, redoc_url=None
    )
    service.state.app = app
    service.state.doorstep = Doorstep(app)
    service.state.worker = None
    for router in routers:
        service.include_router(router)
    return service
