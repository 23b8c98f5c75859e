"""A server on loopback with the files that a test's `data` names."""

import hashlib
import io
import tarfile
from contextlib import contextmanager

from tests.support.model_servers import serving


class DataServer:
    def __init__(self):
        self.url = ""
        self.replies = {}
        self.requests = []
        """The path and the headers of each."""

    def __call__(self, _method, path, _body, headers):
        self.requests.append((path, headers))
        return self.replies.get(path.partition("?")[0], (404, b""))

    def offer(self, name, content, *headers, **keys):
        """Serve a file, and return its entry for `data`."""
        self.replies[f"/{name}"] = (200, content, *headers)
        return {"url": f"{self.url}/{name}", "sha256": hashlib.sha256(content).hexdigest()} | keys


@contextmanager
def data_server():
    with serving(server := DataServer()) as server.url:
        yield server


def tar(*members):
    """A .tar.gz. Each member is a name with its bytes, or with the fields of its header."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, given in members:
            member, is_file = tarfile.TarInfo(name), isinstance(given, bytes)
            for key, value in ({"size": len(given)} if is_file else given).items():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(given) if is_file else None)
    return packed.getvalue()
