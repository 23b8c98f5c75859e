import json
import re
import shutil

import pytest

from benchwarden.cli.commands.rank import rank
from benchwarden.errors import UserError
from benchwarden.result.model import DefinitionInfo
from benchwarden.result.store import write_result
from tests.support.pages import PNEAR, RUN, Page, metric, result, value
from tests.support.project import Project

# Both variants have the same noise, which depends on the sample's number alone.
DEFINITION = """
    targets: [a, b]
    variants: {old: {gain: 0}, same: {gain: 0}, new: {gain: 20}}
    samples: 8
    command: printf 'x\\n%s\\n' $(({gain} + {sample}))
    metrics:
"""
HEADLINES = {
    "plain": "m: {measure: mean, column: x, better: higher}",
    "across": "m: {measure: mean, column: each, over: targets, better: higher}\n"
    "      each: {measure: mean, column: x}",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("rank"))
    for name, headline in HEADLINES.items():
        project.add_test(f"{DEFINITION}      {headline}", name=name)
        # The second test stays uncommitted, so only the state folder has its files.
        if name == "plain":
            project.commit()
    assert project.run().returncode == 0
    return project


def ranked(capsys, tmp_path, *results):
    rank(list(results), tmp_path / "ranking", as_json=True)
    return json.loads(capsys.readouterr().out)


def rows(found):
    return [test for standing in found["standings"] for test in standing["tests"]]


def findings(test):
    return [(d["ahead"], d["behind"], d["finding"], d["grounds"]) for d in test["differences"]]


def stored(folder, values, day=1, metrics=(PNEAR,), run=None, **fields):
    run = RUN.model_copy(update={"started": RUN.started.replace(day=day)} | (run or {}))
    write_result(result(values, metrics, run=run, **fields), folder)
    return folder


def test_samples_tell_a_real_difference_on_two_targets_from_none(run, tmp_path):
    ran = run.benchwarden("rank", run.out, "--out", tmp_path, "--json")
    for test in rows(json.loads(ran.stdout)):
        assert test["means"] == {"old": 4.5, "same": 4.5, "new": 24.5}
        assert findings(test) == [
            ("new", "old", "real", "samples"),
            ("new", "same", "real", "samples"),
            ("old", "same", "within noise", "samples"),
        ]
    page = Page((tmp_path / "index.html").read_text(encoding="utf-8"))
    assert "3 of 3 targets. It beats the runners-up, old and same, by more than noise" in page.text
    assert re.search("plain m, higher is better; 8 samples a target, on [-0-9]+ 24.5 ★", page.text)


@pytest.mark.parametrize("lost", ["samples.csv", "protocol/capture.json", "protocol/test/test.yml"])
def test_without_its_samples_the_same_difference_is_not_called_real(run, tmp_path, capsys, lost):
    copy = shutil.copytree(run.out / "plain", tmp_path / "copy")
    (copy / lost).unlink()
    found = ranked(capsys, tmp_path, copy)
    assert findings(rows(found)[0])[0] == ("new", "old", "too few to tell", "targets")
    assert "its samples are not used" in found["notes"][0]


def test_samples_beyond_those_of_the_means_prove_no_difference(run, tmp_path, capsys):
    file = shutil.copytree(run.out / "plain", tmp_path / "copy") / "result.json"
    fewer = json.loads(file.read_text())
    fewer["definition"]["samples"] = 2
    file.write_text(json.dumps(fewer))
    [test] = rows(ranked(capsys, tmp_path, file.parent))
    assert findings(test)[0] == ("new", "old", "too few to tell", "samples")


def test_no_code_of_a_result_is_run(run, tmp_path, capsys):
    test = shutil.copytree(run.out / "plain", tmp_path / "copy") / "protocol/test"
    capture = test.with_name("capture.json")
    capture.write_text(
        capture.read_text().replace('"inputs": {', f'"inputs": {{"own.py": "{"0" * 64}",')
    )
    (test / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(rows): return 1")
    with (test / "test.yml").open("a") as file:
        file.write("\n  own: {measure: 'own.py:f'}\n")
    assert "a measure of its own" in ranked(capsys, tmp_path, tmp_path / "copy")["notes"][0]
    assert not (tmp_path / "ran").exists()


def test_a_variant_that_a_test_lacks_has_no_value_and_names_stay_text(tmp_path, capsys):
    for test, names in {"one": ["<b>", "y"], "two": ["y", "z"]}.items():
        values = [value("a", n, variant=name) for n, name in enumerate(names)]
        stored(tmp_path / "run" / test, values, test=test)
    rank([tmp_path / "run"], tmp_path / "ranking")
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0].startswith("y and z are each best on 1 of 2 targets, though not every variant")
    assert lines[3:7] == [
        "Test At commit c0ffee12c0 y z <b>",
        "one 1 target 1 – 0",
        "two 1 target 0 1 –",
        "All tests 2 targets 1 1 0",
    ]
    page = Page((tmp_path / "ranking/index.html").read_text(encoding="utf-8"))
    assert page.text.count("–") == 4 + 2
    assert not page.all("b")


def test_variants_may_come_from_several_runs_of_which_the_latest_first_draw_counts(
    tmp_path, capsys
):
    lucky = value("a", 0.9, variant="x", draws=(0.2, 0.9))
    runs = [
        stored(tmp_path / "later", [lucky], day=2),
        stored(tmp_path / "earlier", [value("a", 0.7, variant=name) for name in "xy"]),
    ]
    found = ranked(capsys, tmp_path, *runs)
    assert rows(found)[0]["means"] == {"x": 0.2, "y": 0.7}
    assert "folding: only the latest run of x counts." in found["notes"]


@pytest.mark.parametrize("other", [{"head": "b" * 40}, {"dirty": True}, {"head": None}])
def test_no_winner_is_named_across_versions_of_the_code(tmp_path, capsys, other):
    def values(**by_variant):
        return [value(f"t{n}", x, variant=v) for v, x in by_variant.items() for n in range(12)]

    # Each run drew one target twice, and in the first a sample failed.
    ten = {"definition": DefinitionInfo(metrics=[PNEAR], samples=10)}
    stored(tmp_path / "runs/1", values(x=0.1, y=0.2), samples={"done": 249, "failed": 1}, **ten)
    stored(tmp_path / "runs/2", values(x=0.9), day=2, run=other, samples={"done": 130}, **ten)
    rank([tmp_path / "runs"], tmp_path / "ranking")

    for text in (capsys.readouterr().out, Page((tmp_path / "ranking/index.html").read_text()).text):
        text = " ".join(text.split())
        assert "2 versions of the code, so no winner is named across them" in text
        assert "At commit c0ffee12c0: y is best on 12 of 12 targets. It beats" in text
        assert "x is best" not in text
        assert "; 10 samples a target, on 2026-01-02 – 0.9 " in text
        assert "; up to 10 samples a target, on 2026-01-01 0.2 ★ 0.1 " in text


def test_values_that_were_measured_otherwise_are_not_set_against_each_other(tmp_path):
    wider = PNEAR.model_copy(update={"options": PNEAR.options | {"lambda": 4}})
    stored(tmp_path / "runs/1", [value("a", 0.2, variant="x")])
    stored(tmp_path / "runs/2", [value("a", 0.9, variant="y")], metrics=[wider])
    more = DefinitionInfo(metrics=[PNEAR], samples=1000)
    stored(tmp_path / "runs/3", [value("a", 0.9, variant="z")], definition=more)
    with pytest.raises(UserError, match="no two variants have values that are comparable"):
        rank([tmp_path / "runs"], tmp_path / "ranking")


@pytest.mark.parametrize(
    ("better", "said"),
    [("none", "does not say"), ("unknown", "does not say"), ("same", "must stay")],
)
def test_a_headline_without_a_direction_is_explained(tmp_path, better, said):
    values = [value("a", 1, "size", variant=name) for name in "xy"]
    size = metric("size").model_copy(update={"better": better})
    with pytest.raises(UserError, match=f"size, {said}"):
        rank([stored(tmp_path, values, metrics=[size])], tmp_path / "ranking")


def test_a_runs_page_is_not_overwritten(run):
    with pytest.raises(UserError, match="did not write this"):
        rank([run.out], run.out)
