"""What a route can ask FastAPI for."""

from typing import Annotated

from fastapi import Depends, Request

from benchwarden_app.work import App


async def app_of(request: Request) -> App:
    app: App = request.app.state.app
    return app


TheApp = Annotated[App, Depends(app_of)]
