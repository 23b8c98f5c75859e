from types import SimpleNamespace

import numpy as np
import pytest

from benchwarden.cli.scaffold.written_files import written_files
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project

PROGRAM = """
    import json, os, sys, time
    import numpy as np

    name = sys.argv[1]
    np.save(f"field_{name}.npy", np.full((3, 3), 2e-20))
    for step in range(3):
        np.savez(f"dump{step:03}.npz", u=[1.5, step], elapsed=time.time())
    np.save("noise.npy", np.random.default_rng().random((2, 2, 2)))
    days = {"epoch": "2000-01-01 00:00:00", "made": time.strftime("%Y-%m-%d")}
    json.dump({"time": 0.5, "wall_time": 0.0, "pid": os.getpid()} | days, open("info.json", "w"))
    open("picture.png", "wb").write(bytes(range(9)))
    with open("run.log", "w") as log:
        print("Started", time.ctime(), "!", file=log)
        print("Working in", os.getcwd(), file=log)
        print("At time = 0.5 the energy is -1.25 eV", file=log)
        print("CPU time: 0.00 s", file=log)
    print("energy = -1.25")
"""


def new(project, command, *more):
    done = project.benchwarden("new", "t", "--command", command, *more)
    assert done.returncode == 0, done.stdout
    return load_definition(load_project(project.root), "t", project.root / "scientific/t"), done


def test_a_reversed_profile_is_noticed(project):
    project.write("p.sh", r'printf "x u\n0 1\n1 2\n2 3\n"')
    test, _ = new(project, "bash ./p.sh")
    project.commit()
    project.write("p.sh", r'printf "x u\n0 3\n1 2\n2 1\n"')

    assert not test.metrics
    assert "u in row 1 changed from 1 to 3" in project.run("--base", "HEAD").stdout


def test_files_are_drafted_without_the_facts_of_the_call_and_pass_at_once(project):
    project.write("sim.py", PROGRAM)

    test, done = new(project, "{python} ./sim.py {target}", "--targets", "a,b")

    files = test.keys.files
    assert list(test.metrics) == ["energy"]
    assert {name: keys.ignore + keys.skip_lines for name, keys in files.items()} == {
        "dump*.npz": ["elapsed"],
        "field_*.npy": [],
        "info.json": ["wall_time", "made", "pid"],
        "run.log": [r"\d\d:\d\d:\d\d", "Working in", "CPU time"],
    }
    assert files["field_*.npy"].tolerance.of(2e-20) < 1e-27
    assert "It leaves out noise.npy, as different in two calls" in done.stdout
    assert "It leaves out picture.png, as holding no numbers" in done.stdout
    project.run()
    assert project.result()["reason"] == "All 12 files agree with their references."


@pytest.mark.parametrize("kind", ["f2", "f4", "c8", "f8"])
@pytest.mark.parametrize("scale", [1, 1e-3])
def test_the_tolerance_allows_for_the_rounding_of_the_type_and_little_more(tmp_path, kind, scale):
    field = (scale * np.array([0, 0.5, 1])).astype(kind)
    np.save(tmp_path / "u.npy", field)
    calls = SimpleNamespace(by_target={"a": (tmp_path, tmp_path)})

    tolerance = written_files(calls, tmp_path).rules["u.npy"].tolerance

    step = scale * float(np.finfo(kind).eps)
    assert step < tolerance.of(0) and 4 * step < tolerance.of(scale) < max(200 * step, 3e-9 * scale)


def test_a_call_of_pytest_becomes_a_suite(project):
    project.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    project.write("tests/test_a.py", "def test_sum():\n    assert 1 + 1 == 2\n")

    test, _ = new(project, "{python} -m pytest tests")
    project.write("tests/test_a.py", "def test_sum():\n    assert 1 + 1 == 3\n")

    assert test.keys.read.is_suite
    assert "The case tests.test_a.test_sum failed" in project.run().stdout
