"""Models behind the hub's HTTP API: at an address, and in the containers of stand-in engines."""

import os
import threading

import pytest

from tests.support import container_engine
from tests.support.model_servers import Api, serving
from tests.support.models import ID, Model
from tests.support.processes import is_alive, lines_of, wait_until


@pytest.fixture
def api(tmp_path):
    api = Api(Model(tmp_path / "served").folder)
    with serving(api) as api.address:
        yield api


def test_a_served_model_passes_with_its_jobs_and_against_run_sh(check, api):
    verdict = check("--url", api.address, "--deep")

    assert (verdict.exit_code, verdict.warned) == (0, []), verdict.screen
    assert verdict.checks["async_simple_model_run"] is verdict.checks["rmse_mean"] is True
    assert verdict.checks["peak_memory_mb"] == "~ SKIPPED"
    assert {type(body[0]) for body in api.bodies} == {str, dict}


def test_a_server_that_differs_from_the_files_fails_unless_permitted(model, check, api):
    model.then("for row in rows: row[1] += 1")

    assert check("--url", api.address, "--shallow").failed == ["rmse_mean"]
    assert check("--url", api.address, "--shallow", "--permissive").warned == ["rmse_mean"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda records: records[1:], "2 rows"),
        (lambda records: [dict.fromkeys(each) for each in records], "Every cell"),
        (lambda records: {"detail": "busy"}, "not a list of records"),
        (lambda records: b"<html>", "not JSON"),
        (lambda records: [*records[:2], {}], "different fields"),
    ],
)
def test_a_wrong_reply_fails_the_run(check, api, change, reason):
    api.change = change

    verdict = check("--url", api.address, "--surface")

    assert verdict.failed == ["simple_model_run"]
    assert reason in verdict.screen


def test_an_invalid_input_that_breaks_the_server_for_good_only_warns(check, api):
    def break_for_good(records):
        if any(each["mass"] is None for each in records):
            api.change = lambda _: b"broken"
        return api.change(records) if api.change is not break_for_good else records

    api.change = break_for_good

    verdict = check("--url", api.address, "--deep")

    assert (verdict.exit_code, verdict.warned) == (0, ["robustness_test"]), verdict.screen


def test_a_server_that_hangs_fails_at_the_time_limit(check, api):
    over = threading.Event()
    api.change = lambda rows: over.wait(600) and rows
    verdict = check("--url", api.address, "--surface", "--timeout=2s")
    over.set()
    assert "did not end within 2 s" in verdict.screen


@pytest.mark.parametrize(("states", "outcome"), [([], "~ SKIPPED"), (["failed"], False)])
def test_jobs_are_optional_but_must_work(check, api, states, outcome):
    api.job_states = states

    assert check("--url", api.address, "--surface").checks["async_simple_model_run"] == outcome


@pytest.mark.parametrize(
    "statuses", [{"GET": 503}, {"GET": 200, "POST": 429}, {"GET": 200, "POST": 401}]
)
def test_a_server_that_is_down_busy_or_closed_gives_no_verdict(check, statuses):
    with serving(lambda method, *_: (statuses[method], b"")) as address:
        verdict = check("--url", address, "--surface")

    assert (verdict.exit_code, verdict.report) == (3, None)


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """They stand first on PATH, so that no real one is ever called."""
    folder = tmp_path / "engines"
    for name in ("docker", "podman"):
        path = container_engine.install(folder, name)
    monkeypatch.setenv("PATH", f"{path}{os.pathsep}{os.environ['PATH']}")
    Model(container_engine.image_folder(folder, f"mylab/{ID}:dev"))
    return folder


IMAGE = ("--from_dockerhub", "--image", "mylab/{id}", "--version", "dev")


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_an_image_is_pulled_run_and_stopped(check, engines, name):
    verdict = check(*IMAGE, "--engine", name, "--surface")

    assert verdict.exit_code == 0, verdict.screen
    assert verdict.checks["image_size_mb"] == 300
    assert "environment_size_mb" not in verdict.checks
    (server,) = engines.glob("benchwarden-*")
    wait_until(lambda: not is_alive(server.read_text()))
    assert not any(" rmi " in call for call in lines_of(engines / "calls"))


def test_a_container_has_its_memory_measured_and_its_image_removed(check, engines):
    verdict = check(*IMAGE, "--deep", "--remove")

    assert (verdict.exit_code, verdict.checks["peak_memory_mb"]) == (0, 50)
    assert lines_of(engines / "calls")[-1] == f"docker rmi mylab/{ID}:dev"


@pytest.mark.parametrize(("digests", "is_pulled"), [("0", False), ("1", True)])
def test_an_image_that_was_here_is_not_removed_nor_replaced_if_built_here(
    check, engines, digests, is_pulled
):
    (container_engine.image_folder(engines, f"mylab/{ID}:dev") / "digests").write_text(digests)

    verdict = check(*IMAGE, "--surface", "--remove")

    commands = {call.split()[1] for call in lines_of(engines / "calls")}
    assert (verdict.exit_code, "rmi" in commands, "pull" in commands) == (0, False, is_pulled)
    assert f"mylab/{ID}:dev was here before" in verdict.screen


def test_a_container_gets_the_named_variables_and_no_proxy(check, engines, monkeypatch):
    monkeypatch.setenv("LAB_MODE", "1")

    assert check(*IMAGE, "--surface", "--engine", "podman", "--env", "LAB_MODE").exit_code == 0
    assert "run --detach --env=LAB_MODE --http-proxy=false " in (engines / "calls").read_text()


def test_inspect_pulls_no_image(check, engines):
    assert check(*IMAGE).exit_code == 0
    assert not (engines / "calls").exists()


def test_an_engine_that_does_not_answer_is_named(check, engines):
    (engines / "down").touch()

    assert "docker does not answer" in check(*IMAGE, "--surface", "--engine", "docker").screen


def test_an_image_that_cannot_be_pulled_gives_no_verdict(check, engines):
    verdict = check(*IMAGE, "--surface", "--version", "v9.9.9")

    assert (verdict.exit_code, verdict.report) == (3, None)


def test_a_container_that_dies_fails_with_its_log(check, engines):
    (container_engine.image_folder(engines, f"mylab/{ID}:dev") / "dies").touch()

    verdict = check(*IMAGE, "--surface")

    assert verdict.failed == ["model_setup"]
    assert "no module named rdkit" in verdict.screen
