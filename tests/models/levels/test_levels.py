"""The example model at each level, and what is no fault."""

import signal
import subprocess
import sys

import pytest

from tests.support.models import (
    COLUMNS,
    EXAMPLE_INPUT,
    EXAMPLE_OUTPUT,
    ID,
    POINTER,
    SCRIPT,
)
from tests.support.processes import is_alive, lines_of, wait_until

SECTIONS = {
    "inspect": "metadata_checks model_file_checks file_validity_check model_size_check",
    "surface": "model_run_check async_model_run_check",
    "shallow": "robustness_check input_output_check model_output_consistency_check "
    "consistency_summary_between_ersilia_and_bash_execution_outputs",
    "deep": "computational_performance_summary",
}


@pytest.mark.parametrize("level", SECTIONS)
def test_the_example_passes_and_reports_only_its_levels(model, check, level):
    before = model.files()

    verdict = check(f"--{level}")

    assert verdict.exit_code == 0, verdict.screen
    levels = list(SECTIONS)[: list(SECTIONS).index(level) + 1]
    assert list(verdict.report) == " ".join(SECTIONS[each] for each in levels).split()
    assert not [key for key, value in verdict.checks.items() if value is False]
    assert not verdict.warned
    assert model.files() == before


def test_inspect_is_the_default_and_runs_nothing(model, check, tmp_path):
    model.install(f"touch '{tmp_path}/ran'")
    model.write(SCRIPT, f"touch '{tmp_path}/ran'")

    verdict = check()

    assert verdict.exit_code == 0
    assert "The model was not run" in verdict.screen
    assert not (tmp_path / "ran").exists()


def test_an_absent_optional_field_is_not_passed_and_no_failure(check):
    verdict = check()

    assert verdict.checks["model_contributor"] == "not present"
    assert any(
        "Contributor" in line and "not passed" in line for line in verdict.screen.split("\n")
    )


def test_the_other_layout_passes_with_its_own_keys(model, check):
    model.as_bentoml(base="python:{}.{}-slim".format(*sys.version_info))

    verdict = check("--surface")

    assert verdict.exit_code == 0, verdict.screen
    assert all(verdict.checks[k] is True for k in ("dockerfile", "pack_py", "dockerfile_check"))
    assert "install_yml" not in verdict.checks


def test_what_real_models_do_is_no_fault(model, check):
    model.state(Tag="Descriptor", Computational_Performance_5=-1, Input_Shape="Single")
    model.write(SCRIPT, "python $1/code/main.py $2 $3")
    for name in (COLUMNS, EXAMPLE_INPUT, EXAMPLE_OUTPUT):
        text = (model.folder / name).read_text().replace("\n", "\r\n", 2)
        (model.folder / name).write_text(text.rstrip(), newline="")
    model.replace(EXAMPLE_OUTPUT, "C2O1", "")
    model.then(
        "print('Error: no GPU', file=sys.stderr); Path('temporary').touch()\n"
        "rows = [[a and float(a), m and m + random.random() / 1e9, f] for a, m, f in rows]\n"
        "rows = [[a, m, f.replace('C2O1', '')] for a, m, f in rows]"
    )
    before = model.files()

    verdict = check("--shallow")

    assert (verdict.exit_code, verdict.warned) == (0, []), verdict.screen
    assert model.files() == before


def test_a_link_does_not_let_a_model_write_into_the_users_folder(model, check):
    (model.folder / "model/framework/cache").symlink_to(model.folder / "README.md")
    (model.folder / "model/up").symlink_to("..")
    model.then("Path('cache').write_text('changed')")

    assert check("--surface").exit_code == 0
    assert "changed" not in (model.folder / "README.md").read_text()


@pytest.mark.parametrize("declared", [{"Output_Consistency": "Variable"}, {"Source": "Online"}])
def test_a_model_that_is_declared_to_vary_may_but_must_keep_its_shape(model, check, declared):
    model.state(**declared)
    model.then("rows = [[a, random.random(), f] for a, _, f in rows]")

    verdict = check("--shallow")

    assert verdict.exit_code == 0, verdict.screen
    assert verdict.checks["check_consistency_of_model_output"] is True
    assert verdict.checks["rmse_mean"] == "~ SKIPPED"
    model.then("rows.pop()")
    assert check("--shallow").failed == ["simple_model_run"]


WARNINGS = {
    "model_publication": ("state", {"Publication_Type": "Peer reviewed"}),
    "model_publication_year": ("state", {"Publication_Year": 3000}),
    "model_weights": ("write", {"name": "model/checkpoints/net.pt", "text": POINTER}),
    "robustness_test": ("then", {"code": "assert all(row[0] for row in rows)"}),
    "simple_model_run": ("then", {"code": "rows = [[a, m and m + 0.05, f] for a, m, f in rows]"}),
}


@pytest.mark.parametrize("key", WARNINGS)
def test_a_warning_is_no_failure(model, check, key):
    getattr(model, WARNINGS[key][0])(**WARNINGS[key][1])

    verdict = check("--shallow" if WARNINGS[key][0] == "then" else "--inspect")

    assert (verdict.exit_code, verdict.warned) == (0, [key])


def test_permissive_lets_other_values_pass_but_not_a_lost_row(model, check):
    model.replace(EXAMPLE_OUTPUT, "172.095", "180")

    assert check("--surface").exit_code == 1
    verdict = check("--surface", "--permissive")
    assert (verdict.exit_code, verdict.warned) == (0, ["simple_model_run"])
    model.then("rows.pop()")
    assert check("--surface", "--permissive").exit_code == 1


@pytest.mark.parametrize(
    ("fault", "last_run"),
    [
        ("sys.exit(1)", "Running its"),
        ("if rows[3:]: rows[3][1] = random.random() * 1e9", "Comparing"),
    ],
)
def test_an_early_stop_leaves_the_later_checks_false(model, check, fault, last_run):
    model.then(fault)

    verdict = check("--deep")

    assert verdict.screen.partition("\n\nMetadata")[0].splitlines()[-1].startswith(last_run)
    assert set(verdict.report["computational_performance_summary"].values()) == {False}
    assert verdict.checks["rmse_mean"] is False


def test_a_fault_in_the_metadata_does_not_keep_the_model_from_running(model, check):
    model.state(Status="Done")

    verdict = check("--surface")

    assert (verdict.failed, verdict.checks["simple_model_run"]) == (["model_status"], True)


def test_stopping_the_command_ends_the_model_and_leaves_no_report(
    model, check, tmp_path, shared_state
):
    model.then(f"Path('{tmp_path}/pid').write_text(str(os.getpid())); time.sleep(600)")
    stale = tmp_path / f"{ID}-test.json"
    assert str(stale) in check("--report_path", stale).screen
    options = ["--surface", "--from_dir", model.folder, "--state", shared_state]
    command = [sys.executable, "-m", "benchwarden", "test-model", *options]
    process = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL)
    wait_until(lambda: lines_of(tmp_path / "pid"))

    process.send_signal(signal.SIGTERM)

    assert process.wait() == 130
    wait_until(lambda: not is_alive(lines_of(tmp_path / "pid")[0]))
    assert not stale.exists()
