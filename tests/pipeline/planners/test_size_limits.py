"""A test that would not fit in memory is refused before its samples run."""

import json

import pytest

from benchwarden.definitions.files import targets
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.errors import UserError
from benchwarden.pipeline.records import requests


def definition(samples=1, metrics=1, more=""):
    lines = [f"  m{n}: {{measure: mean, column: x, better: lower}}" for n in range(metrics)]
    head = f"command: echo x; echo {{seed}} {{source}}\nsamples: {samples}\n{more}\nmetrics:"
    return "\n".join([head, *lines])


def named(count):
    return f"targets: [{', '.join(f't{n}' for n in range(count))}]"


@pytest.mark.parametrize(
    ("text", "command", "said"),
    [
        (definition(250_001, 1, named(2)), "run", "500,002 samples are over the limit"),
        (definition(1, 251, named(2000)), "run", "502,000 values of metrics are over the limit"),
        (definition(30_000, 1, f"targets: [{'n' * 9000}]"), "run", "bytes in the names"),
        (definition(250_001), "run --base HEAD", "250,001 samples to compare"),
        (definition(1, 101, named(2000)), "run --base HEAD", "202,000 values to compare,"),
        (definition(2, 51, named(1000)), "run --base HEAD", "51,000 values to compare by"),
        (definition(1, 6, named(1000)), "calibrate t", "6,000 values to calibrate"),
        (definition(100_001), "calibrate t", "1,000,010 samples in all"),
        (definition(100_001).replace("{seed}", "{sample}"), "calibrate t", "1,000,010 samples in"),
    ],
    ids=[
        "samples",
        "values",
        "names",
        "staged",
        "compared",
        "resampled",
        "calibrated",
        "pooled",
        "runs",
    ],
)
def test_a_plan_over_a_limit_runs_no_sample(project, text, command, said):
    project.add_test(text)
    project.commit()

    done = project.benchwarden(*command.split())

    assert said in " ".join(done.stdout.split())
    assert done.returncode in (2, 3)
    assert not list(project.state.rglob("worker-*.jsonl"))


def test_what_a_script_submits_is_added_up(project):
    script = (
        'for n in 1 2; do printf "submit\\t\\t\\t\\t125001\\n" >> "$BENCHWARDEN_REQUESTS"; done'
    )
    project.add_test(definition(more=named(2)), files={"1.submit.sh": script})

    assert project.run().returncode == 3
    assert "'1.submit.sh' takes the test over the limit of 500,000" in project.result()["reason"]
    assert project.result()["samples"]["planned"] == 0


def test_samples_cannot_bring_new_columns_without_end(project):
    program = "echo x $(seq -f 'c%g_{sample}' 6000); seq -s ' ' 6001"
    project.add_test(definition(2).replace("echo x; echo {seed} {source}", program))

    project.run("-j", 1)

    [failed] = project.result()["failed_samples"]
    assert "over the limit of 10,000 different columns" in failed["reason"]


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ([{"do": "add_rows", "rows": [{"x": 1}] * 3}] * 2, "line 2: .* 5 requests and rows"),
        ([{"do": "fail", "reason": "r"}] * 6, "line 6: .* 5 requests and rows"),
        ([{"do": "add_rows", "rows": [{"x": [1] * 20}]}] * 2, "line 2: .* 40 values"),
    ],
)
def test_a_scripts_requests_are_counted_together(tmp_path, monkeypatch, lines, said):
    monkeypatch.setattr(requests, "MAX_RECORDS", 5)
    monkeypatch.setattr(requests, "MAX_RECORD_CELLS", 40)
    (path := tmp_path / "requests").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(UserError, match=said):
        list(requests.read_requests(path))


@pytest.mark.parametrize("text", ["target\na\nb\nc\n", "target,n\na,1\nb,2\nc,3\n"])
def test_a_list_of_targets_is_refused_at_the_first_too_many(tmp_path, monkeypatch, text):
    monkeypatch.setattr(targets, "MAX_SAMPLES", 2)
    (tmp_path / "list").write_text(text)
    with pytest.raises(UserError, match="line 4: the names are over the limit of 2"):
        targets.read_named(YamlFile(tmp_path / "test.yml"), "targets", "list")
