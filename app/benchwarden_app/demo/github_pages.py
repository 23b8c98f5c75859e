"""Where the dashboard's links to GitHub lead in the demo: diffs and logs, as plain text."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse

from benchwarden_app.demo.project import DemoProject
from benchwarden_app.demo.stand_in import NAME, StandIn

_ROOT = "/github"
API_URL = f"{_ROOT}/api/v3"
"""It names no host, so the links stay here."""


def router(project: DemoProject, github: StandIn) -> APIRouter:
    pages = APIRouter(prefix=f"{_ROOT}/{NAME}", include_in_schema=False)

    @pages.get("/commit/{sha}")
    def commit(sha: str) -> PlainTextResponse:
        return PlainTextResponse(project.git("show", github.commit(sha)))

    @pages.get("/compare/{base}...{head}")
    def compare(base: str, head: str) -> PlainTextResponse:
        return PlainTextResponse(project.git("diff", github.commit(base), github.commit(head)))

    @pages.get("/actions/runs/{number}")
    def log(number: int) -> PlainTextResponse:
        if not 1 <= number <= len(github.jobs):
            raise HTTPException(404)
        return PlainTextResponse(github.jobs[number - 1].log.read_bytes())

    return pages
