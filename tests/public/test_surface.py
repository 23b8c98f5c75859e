import re
import subprocess
import sys

import pytest

import benchwarden
from tests.public.surface import ROOT, is_documented, kept, surface


def test_nothing_that_users_rely_on_is_gone():
    """If this fails, put the name back, or drop its line and give the upgrade step."""
    assert kept()
    assert sorted(kept() - surface()) == []


def test_only_what_the_docs_show_is_promised():
    promised = set(filter(is_documented, surface()))

    assert promised >= {
        *("benchwarden run --base", "test.yml samples", "result.json state: passed"),
        *("route GET /r/*/*/badge.svg ?test", "route GET /api/v1/results/*", "route POST /webhook"),
    }
    assert not (promised | kept()) & {
        *("benchwarden test-model --work", "benchwarden action"),
        *("route GET /style.css", "route POST /r/*/*/queue", "route GET /login ?next"),
    }
    assert not any(map(is_documented, ["benchwarden run --unheard-of", "test.yml unheard_of"]))


def test_the_package_shows_its_api_alone_and_the_docs_name_all_of_it():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")

    assert [name for name in dir(benchwarden) if name[0] != "_"] == benchwarden.__all__
    assert [name for name in benchwarden.__all__ if f"`{name}" not in page] == []
    assert not hasattr(benchwarden, "current_rnu")


def test_what_compare_raises_can_be_caught_by_name(project):
    project.add_test("command: 'true'")

    with pytest.raises(benchwarden.BenchwardenError, match="no such file") as raised:
        benchwarden.compare(project.root / "scientific/t", "absent", "absent")

    assert type(raised.value) is benchwarden.UserError


def test_a_script_is_given_all_its_variables(project):
    script = {"4.look.sh": f"env > '{project.root}/seen'"}
    project.add_test("data: {maps: {version: 1}}\ncommand: echo x; echo 1", files=script)

    project.run("--data", f"maps={project.root}")

    seen = set(re.findall(r"^BENCHWARDEN_(\w+)=.", (project.root / "seen").read_text(), re.M))
    assert seen >= {
        *("SOURCE", "TEST", "WORK", "KEPT", "PYTHON", "DATA_MAPS", "DEBUG", "DRAW", "SEED", "CPUS"),
        *("TARGETS", "VARIANTS", "SETTINGS", "SAMPLES", "SCRIPT_STATE", "REQUESTS"),
    }


def test_a_script_needs_nothing_but_the_standard_library():
    code = "from benchwarden import BenchwardenError, Run, UserError, current_run"
    subprocess.run([sys.executable, "-SBc", code], cwd=ROOT / "runner", check=True)
