"""An image of a model that is laid out as Ersilia's are, and a registry on loopback that has it."""

import hashlib
import io
import json
import platform
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support import model_servers
from tests.support.examples import EXAMPLES
from tests.support.models import ID

_PYTHON = Path(sys.executable).resolve()
_OCI = "application/vnd.oci.image"
_SERVE = f"""#!{_PYTHON} -S
import os, sys
_, _, bundle, _, port = sys.argv
open(os.path.expanduser("~/bundles/server.log"), "w").close()
sys.argv[1:] = [bundle, port]
exec(open(bundle + "/server.py").read())
"""
_LIST_LOADED = """
import model_servers, encodings.idna, encodings.utf_8_sig, random, sys
sys.argv[:] = sys.argv[1:]
exec(open(sys.argv[0]).read())
print(*(getattr(m, a, "") for m in list(sys.modules.values()) for a in ("__file__", "__cached__")))
"""


def _python_files():
    """Only what the server and the model load, since all of Python takes long to unpack."""
    code = EXAMPLES / "model/model/framework"
    run = [code / "code/main.py", code / "examples/run_input.csv", "/dev/null"]
    command = [_PYTHON, "-BSc", _LIST_LOADED, *run]
    modules = subprocess.check_output(command, cwd=Path(__file__).parent, text=True).split()
    linked = [_PYTHON, *(each for each in modules if each.endswith(".so"))]
    libraries = subprocess.check_output(["ldd", *linked], text=True).split()
    return {Path(each) for each in (_PYTHON, *modules, *libraries) if Path(each).is_file()}


def layer_of(model):
    def roots(entry):
        entry.uid = entry.gid = 0
        return entry

    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w", dereference=True) as tar:
        (home := tarfile.TarInfo("root")).type, home.mode = tarfile.DIRTYPE, 0o700
        tar.addfile(home)
        tar.add(model.folder, f"root/bundles/{ID}", filter=roots)
        tar.add(model_servers.__file__, f"root/bundles/{ID}/server.py", filter=roots)
        for file in _python_files():
            tar.add(file, filter=roots)
        tar.add("/bin/sh", filter=roots)
        program = tarfile.TarInfo("opt/hub/ersilia_model_serve")
        program.size, program.mode = len(_SERVE), 0o755
        tar.addfile(program, io.BytesIO(_SERVE.encode()))
    return content.getvalue()


class Registry:
    """A site for `serving`, which answers for any name and tag."""

    def __init__(self, archive):
        self._blobs = {}
        self.publish(archive)

    def publish(self, archive):
        """From now on, the image is the content of this tar archive."""
        layer = self._stored("layer.v1.tar", archive)
        machine = "arm64" if platform.machine() == "aarch64" else "amd64"
        about = {"architecture": machine, "os": "linux", "config": {"Env": ["PATH=/opt/hub:/bin"]}}
        about["rootfs"] = {"type": "layers", "diff_ids": [layer["digest"]]}
        config = self._stored("config.v1+json", json.dumps(about).encode())
        self._manifest = {"schemaVersion": 2, "config": config, "layers": [layer]}

    def __call__(self, method, path, *_):
        if "/manifests/" in path:
            return 200, self._manifest, ("Content-Type", f"{_OCI}.manifest.v1+json")
        return 200, self._blobs.get(path.rpartition("/")[2], {})

    def _stored(self, kind, content):
        self._blobs[digest := f"sha256:{hashlib.sha256(content).hexdigest()}"] = content
        return {"mediaType": f"{_OCI}.{kind}", "digest": digest, "size": len(content)}
