"""Every page of the dashboard with 40 tests x 5,000 commits stored, against 50 commits.

It uses SQLite, or with the argument `postgresql` a server of its own.
"""

import hashlib
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import insert

from benchwarden.report.site.entries import readings_of
from benchwarden_app.config import Config
from benchwarden_app.dashboard.queries.history import ResultSummary
from benchwarden_app.registry import ROUTERS, open_app
from benchwarden_app.server import web_service
from benchwarden_app.store.dashboard import CommitComment, StoredCommit, StoredSummary
from benchwarden_app.store.repositories import Repository, StoredBranch
from benchwarden_app.store.runs import StoredFile, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, Watch
from tests.benchmarks.measurement import verdict
from tests.support.dashboard import API, LAB
from tests.support.pages import PNEAR, metric, result, value
from tests.support.postgres import running_postgres
from tests.support.story import ManualClock

TESTS = [f"suite{number // 8}/test{number}" for number in range(40)]
FEW, MANY = 50, 5000
BETWEEN_COMMITS = timedelta(hours=4)
ROUNDS = 21


def sha(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def documents(count):
    """Results of 2 metrics x 3 targets, and their summaries."""
    noise = random.Random(1)
    for _ in range(count):
        cells = [(target, name) for name in ("pnear", "hits") for target in "abc"]
        values = [value(t, noise.gauss(0.8, 0.02), name, at_least=0.5) for t, name in cells]
        made = result(values, [PNEAR, metric("hits")])
        gist = ResultSummary(
            definition="", deterministic=False, bounds={}, readings=readings_of(made)
        )
        yield made.model_dump_json(), gist.model_dump_json()


def rows_of_commit(number, at, made):
    """The rows that rolling runs leave for a commit: a run for each test."""
    own, page = {"repository_id": 1}, StoredFile(content=b"<p>The page</p>").compressed
    people = {"author": "Ada", "committer": "Ada", "pull_request": number + 1}
    about = {"message": f"Change {number}", "committed_at": at, "parent": sha(number - 1)}
    yield StoredCommit, own | people | about | {"sha": sha(number)}
    yield (
        CommitComment,
        own | {"sha": sha(number), "login": "ada", "text": "Fine", "written_at": at},
    )
    for place, test in enumerate(TESTS, 1):
        id = number * len(TESTS) + place
        where = own | {"platform": "", "head": sha(number), "branch": "main", "finished_at": at}
        how = {"kind": "rolling", "trusted": True, "status": "finished", "queued_at": at}
        document, summary = made[id % len(made)]
        outcome = {"state": "passed", "cpu_hours": 1.0, "document": document}
        yield StoredRun, where | how | {"id": id, "key": str(id)}
        yield StoredResult, where | outcome | {"id": id, "run_id": id, "test": test}
        yield StoredFile, {"result_id": id, "name": "index.html", "compressed": page}
        yield StoredSummary, {"result_id": id, "finished_at": at, "document": summary}
    if number % 10 == 9:
        red = {"cause": "scientific", "state": "failed", "reason": "Worse.", "first_seen": sha(0)}
        key = {"branch": "main", "test": TESTS[number // 10 % 4], "platform": ""}
        yield Breakage, own | key | red | {"since": at, "ended_at": at, "result_id": id}


def fill(app, commits):
    now, made, last = app.clock.now(), list(documents(101)), (commits - 1) * len(TESTS)
    with app.database.session() as session:
        lab = {"name": "acme/lab", "installation": 1, "default_branch": "main", "private": False}
        session.execute(insert(Repository).values(id=1, added_at=now, **lab))
        session.add(StoredBranch(repository_id=1, name="main", head=sha(commits - 1)))
        for start in range(0, commits, FEW):
            tables = {}
            for number in range(start, start + FEW):
                at = now - (commits - number) * BETWEEN_COMMITS
                for table, row in rows_of_commit(number, at, made):
                    tables.setdefault(table, []).append(row)
            for table, rows in tables.items():
                session.execute(insert(table.__table__), rows)
        for place, test in enumerate(TESTS, 1):
            key = {"repository_id": 1, "branch": "main", "test": test, "platform": ""}
            session.add(Watch(rolling=True, result_id=last + place, waiting_since=now, **key))
            red = {"cause": "scientific", "state": "failed", "reason": "Worse.", "since": now}
            if place <= 3:
                session.add(Breakage(result_id=last + place, first_seen=sha(0), **key, **red))
        session.commit()


def pages(commits):
    head, last, first = sha(commits - 1), commits * len(TESTS), len(TESTS)
    return {
        "all repositories": "/",
        "overview": LAB,
        "test": f"{LAB}/tests/{TESTS[0]}",
        "test, older history": f"{LAB}/tests/{TESTS[-1]}?before={(commits * 9 // 10) * first}",
        "commits": f"{LAB}/commits",
        "commits, the oldest": f"{LAB}/commits?start={sha(35)}",
        "commit": f"{LAB}/commits/{head[:7]}",
        "queue": f"{LAB}/queue",
        "two commits": f"{LAB}/compare?base={sha(0)}&head=main",
        "two results": f"{LAB}/compare/results?base={first}&head={last}",
        "result": f"/results/{last}/",
        "oldest result": f"/results/{first}/",
        "stored page": f"/results/{last}/index.html",
        "badge": f"{LAB}/badge.svg",
        "API docs": "/docs",
        **{f"API {n}": f"{API}/{n}" for n in ("broken", "tests", "commits", "queue", "runs")},
        "API history": f"{API}/tests/{TESTS[0]}",
    }


def milliseconds(web, address):
    began = time.perf_counter()
    web.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(running_postgres()) if "postgresql" in sys.argv else None
        clock, sides = ManualClock(), []
        clock.advance(days=27, hours=14)  # The month's CPU hours have the most to add up.
        for commits in (FEW, MANY):
            url = server.new_database() if server else f"sqlite:///{folder}/{commits}.db"
            app = open_app(Config(folder, url, api_url="http://127.0.0.1:9"), clock)
            fill(app, commits)
            if server:  # PostgreSQL's autovacuum would have done this long ago.
                with app.database.engine.begin() as connection:
                    connection.exec_driver_sql("ANALYZE")
            sides.append(
                (stack.enter_context(TestClient(web_service(app, ROUTERS))), pages(commits))
            )
        met = []
        for name in pages(FEW):
            rounds = [[milliseconds(web, of[name]) for web, of in sides] for _ in range(ROUNDS)]
            few, many = map(statistics.median, zip(*rounds, strict=True))
            met.append(verdict(f"{name}: {many:.0f} ms against {few:.0f} ms, ratio", many / few, 3))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
