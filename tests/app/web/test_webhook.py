"""Which webhooks are stored or refused, and the health and metrics routes."""

import json
from urllib.parse import urlencode

import pytest

from benchwarden_app.events.webhooks import EVENTS
from benchwarden_app.store.queues import WebhookDelivery
from benchwarden_app.web.webhook import MOST_BYTES, MOST_FORM_BYTES, MOST_VALUES, is_signed
from tests.support.app_process import signed
from tests.support.github.workflow import LABEL
from tests.support.memory import peak_bytes
from tests.support.tools import TOOLS, missing


def test_a_signature_is_made_as_in_githubs_example():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

    assert is_signed(b"Hello, World!", signature, "It's a Secret to Everybody")
    assert not is_signed(b"Hello, World?", signature, "It's a Secret to Everybody")


def test_githubs_published_examples_are_read_and_routed(story, caplog):
    if not (file := TOOLS / "webhook-examples.json").is_file():
        missing("GitHub's example payloads, which .ci/tools fetches with npm")
    examples = {each["name"]: each["examples"] for each in json.loads(file.read_bytes())}
    own = {"repository": story.repo.shown(), "installation": {"id": story.repo.installation}}

    for event, model in EVENTS.items():
        assert examples[event]
        for example in examples[event]:
            assert model.model_validate(example).repository.full_name
            story.send(event, example | own)
    story.settle()

    assert all(delivery.handled for delivery in story.rows(WebhookDelivery))
    assert "unreadable" not in caplog.text
    assert not story.task_errors


def test_what_is_unsigned_missigned_or_too_large_is_not_stored(story):
    before, secret = len(story.rows(WebhookDelivery)), story.github.app.webhook_secret
    good = signed(secret, "push", {})
    unsigned = {name: value for name, value in good["headers"].items() if "Signature" not in name}
    requests = [
        (401, signed("another secret", "push", {})),
        (401, good | {"headers": unsigned}),
        (401, good | {"headers": unsigned | {"X-Hub-Signature-256": "é".encode()}}),
        (400, signed(secret, "", {})),
        (413, good | {"headers": good["headers"] | {"Content-Length": str(MOST_BYTES + 1)}}),
        (413, good | {"content": iter([bytes(MOST_BYTES), b"!"])}),
        (413, signed(secret, "push", b"[" + b"[]," * (MOST_VALUES // 2) + b"[]]")),
        (
            413,
            signed(secret, "push", b"payload=" + b"%5B" * 70_000 + b"[" * (MOST_VALUES - 69_999)),
        ),
        (400, signed(secret, "push", b"payload=" + b"x" * MOST_FORM_BYTES)),
        (202, signed(secret, "ping", {})),
    ]

    for status, request in requests:
        assert story.web.post("/webhook", **request).status_code == status
    assert len(story.rows(WebhookDelivery)) == before


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_without_a_secret_every_webhook_is_refused(story):
    story.restart(BENCHWARDEN_WEBHOOK_SECRET="")

    assert story.web.post("/webhook", **signed("", "push", {})).status_code == 503


def test_a_form_is_read_a_redelivery_is_stored_once_and_rubbish_holds_up_nothing(story, caplog):
    before = len(story.rows(WebhookDelivery))
    story.open_pull(labels=[LABEL])
    (_, opened), (event, payload) = story.repo.webhooks
    story.repo.webhooks.clear()
    huge = opened | {"repository": opened["repository"] | {"id": 10**30}}
    for rubbish in (b"\xff", b"[]", opened | {"sender": 1}, huge):
        story.send(event, rubbish)
    for _ in range(2):
        story.send(event, urlencode({"payload": json.dumps(payload)}).encode(), guid="the same")
    story.settle()

    assert len(story.rows(WebhookDelivery)) == before + 5
    assert caplog.text.count("unreadable") == 4
    assert len(story.jobs) == 1


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_large_form_is_stored_as_its_json_and_its_signature_is_of_the_raw_bytes(story):
    secret, payload = story.github.app.webhook_secret, f'{{"text": "é + 5% & {"x" * 2**21}"}}'
    request = signed(secret, "push", urlencode({"payload": payload}).encode())
    decoded = signed(secret, "push", payload.encode())["headers"]["X-Hub-Signature-256"]
    missigned = request | {"headers": request["headers"] | {"X-Hub-Signature-256": decoded}}

    assert story.web.post("/webhook", **missigned).status_code == 401
    assert story.web.post("/webhook", **request).status_code == 202
    assert story.rows(WebhookDelivery)[-1].body == payload.encode()


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_waiting_webhooks_are_not_all_in_memory_at_once(story):
    for _ in range(30):
        story.send("push", {"padding": "x" * 10**6})

    assert peak_bytes(story.settle) < 15 * 10**6
    assert all(each.handled and not each.body for each in story.rows(WebhookDelivery))


def test_health_and_metrics_report_the_current_state(story):
    for _ in range(3):
        story.open_pull(labels=[LABEL])
    story.finish({"lj": "failed"}, cpu_hours=2)

    lines = story.web.get("/metrics").text.splitlines()
    for gauge in ('runs{status="queued"} 1', 'results{state="failed"} 1', "cpu_hours 4"):
        assert f"benchwarden_{gauge}.0" in lines
    story.web.app.state.worker = story.worker
    assert story.web.get("/healthz").json() == {"status": "ok"}
    story.clock.advance(hours=1)
    assert story.web.get("/healthz").status_code == 503
