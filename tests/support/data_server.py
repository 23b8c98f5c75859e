"""A server on loopback with the files that a test's `data` names."""

import hashlib
import io
import ssl
import subprocess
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
def data_server(tls=None):
    with serving(server := DataServer(), tls) as server.url:
        yield server


def own_certificate(folder):
    """A certificate for loopback that nobody trusts, and a server's context with it."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=lab"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context


def tar(*members):
    """A .tar.gz. Each member is a name with its bytes, or with the fields of its header."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, given in members:
            member, is_file = tarfile.TarInfo(name), isinstance(given, bytes)
            for key, value in ({"size": len(given)} if is_file else given).items():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(given) if is_file else None)
    return packed.getvalue()
