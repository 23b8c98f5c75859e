"""The parts that the cases' repositories are made of. Each program prints an `error`."""

import zipfile

import yaml

LOWER = {"error": {"measure": "mean", "column": "error", "better": "lower"}}
TOLERANT = {"error": LOWER["error"] | {"tolerance": "5%"}}
LOWEST = {"error": LOWER["error"] | {"measure": "min"}}


def exact(command="bash {source}/model.sh {target}", **keys):
    """A deterministic test."""
    return _definition({"command": command, "deterministic": True} | keys)


def noisy(command="bash {source}/model.sh {seed} {target}", **keys):
    return _definition({"command": command, "samples": 10} | keys)


def _definition(keys):
    return {"scientific/t/test.yml": yaml.safe_dump({"metrics": LOWER} | keys, width=1000)}


def cutoff(error):
    return {"scientific/t/cutoffs": f"error\n{error}"}


def model(script):
    return {"model.sh": script}


def prints(*lines):
    return model("\n".join(f'echo "{line}"' for line in lines))


def gives(error):
    return prints(f"error = {error}")


def scatters(lowest):
    """Its error is uniform by seed, from `lowest` to 99 more."""
    return gives(f"$(({lowest} + $1 % 100))")


def reads(path):
    """Its error is the last line of a file. A relative path starts in the repository."""
    return model(f'cd "$(dirname "$0")"\necho "error = $(tail -n 1 {path})"')


def table(*errors):
    return prints("case,error", *(f"case{n},{error}" for n, error in enumerate(errors)))


def tool(script, path="~/bin/solver"):
    return {path: f"#!/bin/bash\n{script}"}


def c_program(error):
    return {"model.c": f'#include <stdio.h>\nint main() {{ printf("error = %d\\n", {error}); }}'}


def package(error, folder="."):
    return {f"{folder}/solver/__init__.py": f"ERROR = {error}"}


def releases(*errors):
    """Wheels of the package `solver` in the home folder, as versions 1, 2 and so on."""

    def write(project):
        for version, error in enumerate(errors, 1):
            info = f"solver-{version}.dist-info"
            about = f"Metadata-Version: 2.1\nName: solver\nVersion: {version}"
            with zipfile.ZipFile(project.home / f"solver-{version}-py3-none-any.whl", "w") as wheel:
                wheel.writestr("solver.py", f"ERROR = {error}")
                wheel.writestr(f"{info}/METADATA", about)
                wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
                wheel.writestr(f"{info}/RECORD", "")

    return write


def pin(version, file="scientific/t/requirements.txt"):
    return {file: f"solver=={version}"}


def ignored(*patterns):
    return {".gitignore": "\n".join(patterns)}


def meanwhile(command):
    """Runs in the checkout while the first sample of `WAITING` waits, as its user might."""
    return f"({_until('began')}; {command}; touch ~/done) &> /dev/null &"


def _until(file):
    return f"for _ in $(seq 3000); do [ -e ~/{file} ] && break; sleep 0.02; done; [ -e ~/{file} ]"


COMMENT = "echo '# A comment.' >> model.sh"
COMMIT = "git add --all; git commit --quiet --message Step"
STORE_BASE = "benchwarden run --rev main --id nightly"
REV = "benchwarden run --rev topic --base main --id pr"
ALONE = "benchwarden run --id pr"
OLD = "benchwarden run --out ~/old --id old"
NEW = "benchwarden run --out ~/new --id new"
COMPARE = "benchwarden compare t ~/old ~/new --json"
BISECT = "benchwarden bisect t --good main --id search"

EXACT = [exact(), gives(10)]
NOISY = [noisy(), scatters(100)]
TABLE = [exact(), table(1, 2, 3, 20, 30)]
PARAMETER = [exact(), reads("parameter"), {"parameter": "10"}]
WAITING = [*PARAMETER, exact(f"touch ~/began; {_until('done')}; bash {{source}}/model.sh")]
TOOL = [exact(), tool("echo 12"), gives("$(solver)")]
DATA = [
    exact("bash {source}/model.sh {data.set}", data={"set": {"version": "v1"}}),
    {"~/a/values": "12", "~/b/values": "8"},
    gives("$(cat $1/values)"),
]
MAKEFILE = [{"Makefile": "out.txt:\n\tbash model.sh > $@"}, ignored("out.txt"), gives(10)]
MAKE_IN_SOURCE = "cd {source} && make -s out.txt && cat out.txt"
MAKE_HERE = "make -s out.txt && cat out.txt"
COPIED = [exact("bash {source}/built.sh", build="cp model.sh built.sh"), ignored("built.sh")]
COMPILED = [
    exact("{source}/model", build="make"),
    {"Makefile": "model: model.c\n\t$(CC) $(CFLAGS) -o model model.c"},
    ignored("model"),
]
IMPORTS = {"run.py": "import solver\nprint('error =', solver.ERROR)"}
RUN_PY = "python {source}/run.py"
SUBMODULE = [
    exact(),
    reads("library/parameter"),
    {"~/library/parameter": "10"},
    f"cd ~/library; git init --quiet; {COMMIT}",
    "git -c protocol.file.allow=always submodule --quiet add ~/library library",
]
LFS = [exact(), reads("weights.bin"), "git lfs install --local; git lfs track '*.bin'"]
# The build records its version, and the program is wrong unless that is a release's.
VERSIONED = [
    exact(build="git describe --tags > version"),
    ignored("version"),
    model('grep -q ^v1.0 "$(dirname "$0")/version"\necho "error = 10"'),
    f"{COMMIT}; git tag v1.0",
]
