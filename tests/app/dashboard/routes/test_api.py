"""Changes through the JSON API."""

import pytest

from benchwarden_app.store.queues import QueuedTask
from tests.support.dashboard import API, Visitor, push_and_run, with_token

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
ACCEPT, UNDO = "/api/v1/results/4/accept", "/api/v1/results/4/unaccept"


def test_a_program_queues_cancels_and_accepts_in_its_owners_name(watched):
    push_and_run(watched, 0.1)
    ada, pull = with_token(watched, "ada"), watched.open_pull()
    asked = {"revision": "#1", "base": "main", "tests": "lj"}

    [run], [again] = (ada.web.post(f"{API}/runs", json=asked).json() for _ in range(2))
    assert (run["head"], run["requested_by"], run["id"]) == (pull.head, "ada", again["id"])

    cancel = f"{API}/runs/{run['id']}/cancel"
    assert ada.web.post(cancel).status_code == 200
    watched.settle()
    assert ada.json(f"{API}/runs")[0]["results"][0]["reason"] == "ada cancelled the run."
    assert ada.web.post(cancel).status_code == 409

    accepted = ada.web.post(ACCEPT, json={"reason": "New\0 weights"}).json()
    assert (accepted["state"], accepted["accepted_by"]) == ("accepted", "ada")
    watched.settle()
    assert ada.json(f"{API}/broken") == []
    assert ada.web.post(UNDO).json()["state"] == "failed"
    watched.settle()
    assert len(ada.json(f"{API}/broken")) == 1


def test_a_change_takes_write_access_and_a_token_that_can_write(watched, ada):
    push_and_run(watched, 0.1)
    watched.repo.private = False
    watched.wait(minutes=6)
    demoted, tasks = with_token(watched, "grace"), len(watched.rows(QueuedTask))
    demoted.json(f"{API}/tests")
    watched.repo.permissions["grace"] = "read"
    refused = [with_token(watched, "tom"), with_token(watched, "ada", "read"), demoted]
    bodies = {f"{API}/runs": {"tests": "lj"}, f"{API}/runs/2/cancel": {}, ACCEPT: {"reason": "x"}}
    bodies[UNDO] = {}

    for visitor in (*refused, ada, Visitor(watched)):  # A login's cookie is no token.
        assert {visitor.web.post(to, json=body).status_code for to, body in bodies.items()} == {403}
    assert len(watched.rows(QueuedTask)) == tasks


def test_a_mistake_in_the_body_is_named(watched):
    ada, as_json = with_token(watched, "ada"), {"Content-Type": "application/json"}
    mistakes = [
        ("Did you mean 'docking/vina'?", {"json": {"tests": "docking/vena"}}),
        ("'tests'", {"json": {"revision": "main"}}),
        ("'bsae'", {"json": {"tests": "lj", "bsae": "main"}}),
        ("Content-Type", {"data": {"tests": "lj"}}),
        ("JSON object", {"content": "{", "headers": as_json}),
    ]
    for said, request in mistakes:
        answer = ada.web.post(f"{API}/runs", **request)
        assert (answer.status_code, said in answer.json()["detail"]) == (422, True), answer.text
