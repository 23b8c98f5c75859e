"""A burst of 2,000 signed webhooks at `benchwarden-app serve`, beside a bare FastAPI route.

The App's worker is running, and each webhook is on disk before it is answered. The client is a few
lines of asyncio, since a slow one would flatter the App.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from fastapi import FastAPI, Request, Response

from tests.benchmarks.measurement import verdict
from tests.support.app_process import AppProcess, environment, signed
from tests.support.github.people import People
from tests.support.github.server import FakeGitHub
from tests.support.ports import reserved_port
from tests.support.postgres import running_postgres
from tests.support.processes import wait_until
from tests.support.story import FILES
from tests.support.tools import ROOT, TOOLS

BURST, CONNECTIONS, ROUNDS = 2000, 32, 3

bare = FastAPI()


@bare.post("/webhook")
async def receive(request: Request):
    await request.body()
    return Response(status_code=202)


def payload(github):
    """GitHub's own example of a label, about 25 kB, made to fit the fake's repository."""
    examples = json.loads((TOOLS / "webhook-examples.json").read_bytes())
    [of_pulls] = (each["examples"] for each in examples if each["name"] == "pull_request")
    example = next(each for each in of_pulls if each["action"] == "labeled")
    example["repository"] |= github.repo.shown()
    return json.dumps(example | {"installation": {"id": github.repo.installation}}).encode()


def on_the_wire(request):
    headers = request["headers"] | {"Host": "127.0.0.1", "Content-Length": len(request["content"])}
    lines = ["POST /webhook HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + request["content"]


async def send_all(port, requests):
    async def send():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while requests:
            writer.write(requests.pop())
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 202"), answer
        writer.close()

    await asyncio.gather(*(send() for _ in range(CONNECTIONS)))


def rate(url, secret, body):
    requests = [on_the_wire(signed(secret, "pull_request", body)) for _ in range(BURST)]
    began = time.perf_counter()
    asyncio.run(send_all(urlsplit(url).port, requests))
    return BURST / (time.perf_counter() - began)


def gauge(url, name):
    time.sleep(0.5)  # Constant polling would slow the App.
    lines = httpx.get(f"{url}/metrics", timeout=60).text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"benchwarden_{name} "))


def is_up(url):
    try:
        return bool(httpx.get(url))
    except httpx.TransportError:
        return False


def measure(label, database_url, bare_url):
    with tempfile.TemporaryDirectory() as folder, FakeGitHub() as github:
        People(github, github.repo).push(FILES)
        github.app.install(github.repo)
        env = environment(github, Path(folder), database_url or f"sqlite:///{folder}/app.db")
        how, rounds = (github.app.webhook_secret, payload(github)), []
        with AppProcess(env, Path(folder, "log")) as app:
            wait_until(lambda: gauge(app.url, "repositories"))
            # They alternate, so that a busy spell of the machine falls on both.
            for _ in range(ROUNDS):
                rounds.append((rate(bare_url, *how), rate(app.url, *how)))
                wait_until(lambda: not gauge(app.url, "webhooks_waiting"), seconds=300)
            lost = BURST * ROUNDS - gauge(app.url, "webhooks_stored")
    plain, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"{label}, median of {ROUNDS}: bare {plain:,.0f} a second, the App {ours:,.0f}")
    return [
        verdict(f"{label}, webhooks not stored", lost, 0),
        verdict(f"{label}, times the bare route's time", plain / ours, 3),
    ]


def main(port):
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "uvicorn", f"{__spec__.name}:bare", "--port", str(port)]
    with subprocess.Popen([*command, "--log-level", "error"], cwd=ROOT) as server:
        try:
            wait_until(lambda: is_up(url))
            with running_postgres(fsync=True) as postgres:
                results = measure("SQLite", None, url)
                results += measure("PostgreSQL", postgres.new_database(), url)
        finally:
            server.terminate()
    return 0 if all(results) else 1


if __name__ == "__main__":
    with reserved_port() as port:
        sys.exit(main(port))
