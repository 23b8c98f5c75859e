"""A project whose result depends on the version of one package, for each kind of environment."""

import os
import shutil
import subprocess

from tests.support.conda_packages import SUBDIR, write_conda_package
from tests.support.tools import program
from tests.support.wheels import write_wheel

FILES = {
    "pip": "requirements.txt",
    "uv": "pyproject.toml",
    "conda": "environment.yml",
    "pixi": "pixi.toml",
}
METRIC = "deterministic: true\nmetrics: {x: {measure: mean, column: x, better: lower}}\n"

# It needs no download, unlike setuptools.
BACKEND = """
import tomllib, zipfile
from pathlib import Path

def build_wheel(folder, config_settings=None, metadata_directory=None):
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    needs = "".join(f"Requires-Dist: {each}\\n" for each in project["dependencies"])
    stem = f"lab-{project['version']}"
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        wheel.write("src/lab.py", "lab.py")
        about = f"Metadata-Version: 2.1\\nName: lab\\nVersion: {project['version']}\\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", about + needs)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return f"{stem}-py3-none-any.whl"

build_editable = build_wheel
"""


class Lab:
    """`x` is the version of the package `solver`, and the package `other` is never pinned."""

    def __init__(self, project, kind):
        self.project, self.kind, self.file = project, kind, FILES[kind]
        self.is_python = kind in ("pip", "uv")
        folder = project.root.parent
        self.index, tools = folder / "index", folder / "tools"
        tools.mkdir()
        if name := {"uv": "uv", "conda": "micromamba", "pixi": "pixi"}.get(kind):
            (tools / name).symlink_to(program(name))
        project.env |= {
            "PATH": f"{tools}{os.pathsep}{project.env['PATH']}",
            "XDG_CACHE_HOME": str(folder / "caches"),
            "MAMBA_ROOT_PREFIX": str(folder / "caches/mamba"),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.index),
            "UV_OFFLINE": "1",
        }
        self.release("solver", 1, 9)
        self.release("other", 1)
        project.write("benchwarden.yml", f"environment: {self.file}")
        project.write("run.sh", 'echo "x = $(solver)"')
        command = "python -c 'import solver; print(\"x =\", solver.X)'"
        project.add_test(f"{METRIC}command: {command if self.is_python else 'sh {source}/run.sh'}")

    def release(self, name, *versions):
        for version in versions:
            if self.is_python:
                code = f"X = {version}\ndef main():\n    import lab\n    print('x =', lab.X)"
                write_wheel(self.index, name, version, code, script=name)
                continue
            # Only a real activation gives the program its number.
            activation = {f"etc/conda/activate.d/{name}.sh": f"export OF_{name}={version}\n"}
            files = {f"bin/{name}": f"#!/bin/sh\necho $OF_{name}\n"} | activation
            write_conda_package(self.index, name, version, files)
        shutil.rmtree(self.project.root.parent / "caches", ignore_errors=True)

    def declare(self, solver, lock=False):
        """Write the environment's file. `solver` is a version, or None for any."""
        pin = f"=={solver}" if solver else ""
        channel = self.index.as_uri()
        texts = {
            "pip": f"solver{pin}\nother\n",
            "uv": self.pyproject(f"solver{pin}", "other")
            + f'[tool.uv]\nno-index = true\nfind-links = ["{self.index}"]\n',
            "conda": f"channels: [{channel}, nodefaults]\ndependencies: [solver{pin}, other]\n",
            "pixi": f'[workspace]\nchannels = ["{channel}"]\nplatforms = ["{SUBDIR}"]\n'
            f'[dependencies]\nsolver = "{pin or "*"}"\nother = "*"\n',
        }
        self.project.write(self.file, texts[self.kind])
        if lock:
            self.tool("lock")
            shutil.rmtree(self.project.root / ".pixi", ignore_errors=True)
        return self.project.commit()

    def pyproject(self, *dependencies, version=1):
        self.project.write("backend/backend.py", BACKEND)
        self.project.write("src/lab.py", "X = 1")
        return (
            '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["backend"]\n'
            f'[project]\nname = "lab"\nversion = "{version}"\nrequires-python = ">=3.11"\n'
            f"dependencies = {list(dependencies)}\n"
        )

    def tool(self, *arguments):
        project = self.project
        command = [program(self.kind), *arguments]
        subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)

    def environments(self):
        return set(self.project.state.glob("environments/*/"))
