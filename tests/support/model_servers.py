"""Servers on loopback: a hub's repositories and bucket, and a model behind the hub's HTTP API.

Run as a script, it is the server inside a stand-in container: model_servers.py FOLDER PORT
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@contextmanager
def serving(site, tls=None):
    """Yield the address at which `site` answers, with a status, a reply and any headers."""
    with _server(site, 0) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


def _server(site, port):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply, *headers = site(self.command, self.path, body, self.headers)
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in ({"Content-Length": len(content)} | dict(headers)).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


class Hub:
    """Git repositories with their LFS objects, and archives, all from one folder."""

    def __init__(self, folder):
        self.folder = folder
        self.asked = []
        self.cuts_short = False

    def __call__(self, method, path, body, headers):
        self.asked.append(path)
        if path.endswith("/info/lfs/objects/batch"):
            return self._large_files(path.split("/")[1], json.loads(body), headers["Host"])
        if (file := self.folder / path[1:]).is_file():
            content = file.read_bytes()
            sent = content[:100] if self.cuts_short else content
            return 200, sent, ("Content-Length", len(content))
        return self._git(method, path, body, headers) if "git-upload-pack" in path else (404, b"")

    def _git(self, method, path, body, headers):
        place, _, query = path.partition("?")
        env = os.environ | {"GIT_PROJECT_ROOT": str(self.folder), "GIT_HTTP_EXPORT_ALL": "1"}
        env |= {"REQUEST_METHOD": method, "PATH_INFO": place, "QUERY_STRING": query}
        env |= {"CONTENT_TYPE": headers.get("Content-Type", "")}
        ran = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
        head, _, content = ran.stdout.partition(b"\r\n\r\n")
        said = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(said.pop("Status", "200")[:3]), content, *said.items()

    def _large_files(self, repository, request, host):
        for each in request["objects"]:
            oid, store = each["oid"], f"{repository.removesuffix('.git')}/.git/lfs/objects"
            each["actions"] = {
                "download": {"href": f"http://{host}/{store}/{oid[:2]}/{oid[2:4]}/{oid}"}
            }
        kind = ("Content-Type", "application/vnd.git-lfs+json")
        return 200, {"objects": request["objects"]}, kind


class Api:
    """Serves the example model's code. `change` may alter the records of a reply."""

    def __init__(self, folder):
        self.code = Path(folder, "model/framework/code/main.py")
        self.change = lambda records: records
        self.job_states = ["pending", "completed"]
        self.bodies = []

    def __call__(self, method, path, body, _):
        if method == "POST":
            self.bodies.append(json.loads(body))
        match path:
            case "/healthz":
                return 200, {}
            case "/run" | "/job/result/1":
                return self._run(self.bodies[-1])
            case "/job/submit" if self.job_states:
                return 200, {"job_id": "1"}
            case "/job/status/1":
                self.job_states, status = self.job_states[1:] or self.job_states, self.job_states[0]
                return 200, {"status": status}
        return 404, {}

    def _run(self, given):
        inputs = [each if isinstance(each, str) else each["input"] for each in given]
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, "in.csv"), Path(folder, "out.csv")
            source.write_text("\n".join(["smiles", *inputs]))
            ran = subprocess.run(
                [sys.executable, "-S", self.code, source, output], capture_output=True
            )
            if ran.returncode:
                return 500, ran.stderr
            rows = list(csv.DictReader(output.read_text().splitlines()))
        # As the real one does, it casts all numbers to floats.
        numbers = [
            {k: float(row[k]) if row[k] else None for k in ("mass", "atoms")} for row in rows
        ]
        return 200, self.change([row | cast for row, cast in zip(rows, numbers, strict=True)])


if __name__ == "__main__":
    _server(Api(sys.argv[1]), int(sys.argv[2])).serve_forever()
