"""The demo's replacement for GitHub's API and pages, backed by a local git repository."""

import base64
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse

from benchwarden.execution.demo_repository import BRANCH
from benchwarden.github.action.artifact import EXTRACT_PREFIX
from benchwarden.github.job_request import JobRequest
from benchwarden.github.transport import Answer, Call, Json, Refused
from benchwarden_app.clock import Clock
from benchwarden_app.config import Config, Credentials
from benchwarden_app.demo.project import PLATFORM, DemoProject
from benchwarden_app.demo.pulls import DemoPulls
from benchwarden_app.demo.workflow import DemoJob
from benchwarden_app.github.auth import GitHub
from benchwarden_app.github.manifest import PERMISSIONS

OWNER, NAME = "demo", "demo/clusters"
_APP = {"slug": "demo", "owner": {"login": OWNER}, "html_url": "", "permissions": {}, "events": []}
_GRANTED = {name: level for name, (level, _) in PERMISSIONS.items()}
_INSTALLATION = {"id": 1, "account": {"login": OWNER}, "permissions": _GRANTED}
_REPOSITORY = {"id": 1, "full_name": NAME, "private": False, "default_branch": BRANCH}


class LocalGitHub(GitHub):
    def __init__(self, config: Config, project: DemoProject):
        super().__init__(config, Credentials(id=1, pem=""), Clock())
        self._project, self._git = project, project.git
        self._folder: Path = config.data / "jobs"
        self.jobs: dict[int, DemoJob] = {}
        """The workflow runs that run here, by id."""
        self._untaken: dict[int, str] = {}
        """The status of those for the platform without a runner."""
        self.pulls = DemoPulls(project)
        self._routes: dict[str, Callable[..., Json]] = {
            "/app": lambda _: _APP,
            "/app/installations": lambda _: [_INSTALLATION],
            "/installation/repositories": lambda _: {"repositories": [_REPOSITORY]},
            "/collaborators/.+/permission": lambda _: {"permission": "admin"},
            "/commits/.+/pulls|/git/matching-refs/.*": lambda _: [],
            **self.pulls.routes,
            "/contents/(.+)": self._file,
            "/git/ref/(.+)": self._branch,
            "/git/trees/(.+)": self._tree,
            r"/compare/(\w+)\.\.\.(\w+)": self._merge_base,
            "/commits": lambda call: self._commits(call.query["sha"]),
            r"/commits/(\w+)": lambda _, sha: next(iter(self._commits(sha)), None),
            "/actions/workflows/.+/dispatches": self._dispatch,
            r"/actions/runs/(\d+)": self._workflow_run,
            r"/actions/runs/(\d+)/cancel": self._cancel,
            r"/actions/runs/(\d+)/artifacts": self._artifacts,
        }

    def send(self, installation: int | None, call: Call) -> Answer:
        path = unquote(call.path).removeprefix(f"/repos/{NAME}")
        for pattern, answer in self._routes.items():
            found = re.fullmatch(pattern, path)
            if found and (body := answer(call, *found.groups())) is not None:
                return {}, body
        raise Refused(f"The demo has no {call}.", 404)

    def download(self, installation: int | None, path: str) -> Iterator[bytes]:
        yield self.job(path.split("/")[-2]).archive().read_bytes()

    def job(self, number: str) -> DemoJob:
        return self.jobs[int(number)]

    def commit(self, revision: str) -> str:
        """The revision's hash, or empty if there is no such commit."""
        if not re.fullmatch(r"\w[\w/~^]*", revision):
            return ""
        return self._git("rev-parse", "--verify", f"{revision}^{{commit}}").strip()

    def _file(self, call: Call, path: str) -> Json:
        text = self._git("show", f"{(call.query or {}).get('ref', BRANCH)}:{path}")
        return {"content": base64.b64encode(text.encode()).decode()} if text else None

    def _branch(self, _: Call, ref: str) -> Json:
        return {"object": {"sha": self.commit(BRANCH)}} if ref == f"heads/{BRANCH}" else None

    def _tree(self, call: Call, sha: str) -> Json:
        lines = self._git("ls-tree", *(["-rt"] if call.query else []), sha).splitlines()
        keys = ("mode", "type", "sha", "path")
        entries = [dict(zip(keys, line.split(maxsplit=3), strict=True)) for line in lines]
        return {"tree": entries, "truncated": False}

    def _merge_base(self, _: Call, base: str, head: str) -> Json:
        sha = self._git("merge-base", base, head).strip()
        return {"merge_base_commit": {"sha": sha}} if sha else None

    def _commits(self, revision: str) -> list[Json]:
        log = self._git("log", "-z", "--format=%H%n%P%n%cn%n%cI%n%B", self.commit(revision))
        return [_commit(*entry.split("\n", 4)) for entry in log.split("\0") if entry]

    def _dispatch(self, call: Call) -> Json:
        request = JobRequest.parse(call.body["inputs"]["job"])
        number = len(self.jobs) + len(self._untaken) + 1
        if request.platform == PLATFORM:
            self.jobs[number] = DemoJob(self._project, request, self._folder / str(number))
        else:
            self._untaken[number] = "queued"
        return {"workflow_run_id": number}

    def _workflow_run(self, _: Call, number: str) -> Json:
        if not (status := self._untaken.get(int(number))):
            status = "completed" if self.job(number).has_ended else "in_progress"
        return {"id": int(number), "status": status, "conclusion": "success", "html_url": ""}

    def _cancel(self, _: Call, number: str) -> Json:
        if int(number) in self._untaken:
            self._untaken[int(number)] = "completed"
        else:
            self.job(number).stop()
        return {}

    def _artifacts(self, _: Call, number: str) -> Json:
        if int(number) in self._untaken:
            return {"artifacts": []}
        size = self.job(number).archive().stat().st_size
        one = {"id": int(number), "name": EXTRACT_PREFIX, "size_in_bytes": size, "expired": False}
        return {"artifacts": [one]}


def _commit(sha: str, parents: str, name: str, date: str, message: str) -> Json:
    person = {"name": name, "date": date}
    about = {"message": message.strip(), "author": person, "committer": person}
    return {"sha": sha, "parents": [{"sha": each} for each in parents.split()], "commit": about}


_ROOT = "/github"
API_URL = f"{_ROOT}/api/v3"
"""The URL has no host, so that links to GitHub stay on the demo's server."""


def github_pages(project: DemoProject, github: LocalGitHub) -> APIRouter:
    pages = APIRouter(prefix=f"{_ROOT}/{NAME}", include_in_schema=False)

    @pages.get("/commit/{sha}")
    def commit(sha: str) -> PlainTextResponse:
        return PlainTextResponse(project.git("show", github.commit(sha)))

    @pages.get("/compare/{base}...{head}")
    def compare(base: str, head: str) -> PlainTextResponse:
        return PlainTextResponse(project.git("diff", github.commit(base), github.commit(head)))

    @pages.get("/actions/runs/{number}")
    def log(number: int) -> PlainTextResponse:
        job = github.jobs.get(number)
        return PlainTextResponse(job.log.read_bytes() if job else "No runner has taken this job.")

    @pages.get("/pull/{number}")
    def pull(number: str) -> PlainTextResponse:
        if not (head := github.pulls.heads.get(number)):
            raise HTTPException(404)
        return commit(head)

    return pages
