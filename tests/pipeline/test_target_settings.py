"""Keys that name a parameter, and targets that are shown and not judged."""

import json

import pytest

from benchwarden import compare
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.errors import UserError
from benchwarden.result.model import MetricInfo

EXACT = "command: bash {source}/p.sh {target}\ndeterministic: true\n"
LOWER = "metrics: {x: {measure: mean, column: x, better: lower}}\n"
TOLERANT = LOWER.replace("}}", ", tolerance: tol}}")


def loaded(project, text):
    project.add_test(EXACT + text)
    return load_definition(load_project(project.root), "t", project.root / "scientific/t")


def commit(project, definition, cutoffs=None, **levels):
    cases = "".join(f"{name}) echo {level};; " for name, level in levels.items())
    project.write("p.sh", f"echo x; case $1 in {cases}*) echo 1;; esac")
    project.add_test(EXACT + definition, cutoffs)
    return project.commit()


def verdicts(project):
    return {each["target"]: each["verdict"] for each in project.result()["comparison"]["changes"]}


def test_keys_of_built_in_and_own_measures_take_each_targets_value(project):
    project.write("p.sh", r"printf 'x,score\n1,1\n3,2\n'")
    own = "def scaled(columns, by_factor, name): return columns['x'].sum() * by_factor + len(name)"
    definition = """
targets: {a: {near: 2, n: 1}, b: {near: 4, n: 2}}
metrics:
  f: {measure: fraction, column: x, below: near}
  best: {measure: mean, column: x, top: n}
  own: {measure: "m.py:scaled", by_factor: {near}, name: near}
  all: {measure: mean, column: f, over: targets}
"""
    project.add_test(EXACT + definition, files={"m.py": own})
    assert project.run().returncode == 0
    assert {key: each["value"] for key, each in project.metrics().items()} == {
        ("a", "f"): 0.5,
        ("b", "f"): 1,
        ("a", "best"): 1,
        ("b", "best"): 2,
        ("a", "own"): 12,
        ("b", "own"): 20,
        ("ALL", "all"): 0.75,
    }
    info = MetricInfo(**project.result()["definition"]["metrics"][0])
    assert info.at("default", "b").options == {"column": "x", "below": 4}
    page = (project.out / "t/index.html").read_text()
    assert "The parameter near is 2 for a and 4 for b" in page
    assert "x ≤ 2" in page
    assert "x ≤ 4" in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("targets: {a: {tol: 1}, b: {}}\n" + TOLERANT, "'b' has no parameter 'tol'"),
        ("targets: {a: {toll: 1}}\n" + TOLERANT, "not 'tol'. Did you mean 'toll'?"),
        ("targets: {a: {tol: -1}}\n" + TOLERANT, "'tol' cannot be negative"),
        (
            "targets: {a: {p: 2}}\nmetrics: {x: {measure: quantile, column: x, q: p}}",
            "It must be a share from 0 to 1.* Its parameters are p: 2",
        ),
        (
            "targets: {a: {n: 1}, b: {n: 2}}\n"
            "metrics: {x: {measure: count, column: x, below: n, over: rows}}",
            "its targets differ in 'n'",
        ),
        ("targets: [a, known]\nmuted: knwon", "Did you mean 'known'?"),
        (
            "targets: {a: {n: 1}}\n"
            "metrics: {x: {measure: mean, column: x, over: rows, where: n > 1}}",
            "no target that is judged meets 'where'",
        ),
        ("targets: [a]\nmuted: a", "every target is muted"),
    ],
)
def test_mistakes_are_refused(project, text, message):
    with pytest.raises(UserError, match=message):
        loaded(project, text)


def test_a_group_takes_the_value_that_its_targets_share(project):
    targets = "targets: {a: {n: 1, g: p}, b: {n: 1, g: p}, c: {n: 2, g: q}}\n"
    test = loaded(
        project, targets + "metrics: {x: {measure: count, column: x, below: n, over: rows, by: g}}"
    )
    assert [test.metrics["x"].at("default", g).measure.options["below"] for g in "pq"] == [1, 2]


def test_each_target_has_its_own_tolerance_and_the_bases_decides(project):
    def targets(tight):
        return f"targets: {{tight: {{tol: {tight}}}, loose: {{tol: 10%}}}}\n{TOLERANT}"

    base = commit(project, targets(0.001))
    commit(project, targets(0.001), loose=1.05)
    assert project.run("--base", base).returncode == 0
    commit(project, targets(0.1), loose=1.05, tight=1.05)
    assert project.run("--base", base).returncode == 1
    assert verdicts(project) == {"tight": "regressed", "loose": "unchanged"}
    assert project.result()["goalposts"]["overruled"] == ["the tolerance of x"]


def test_a_tolerance_by_target_judges_a_reference_and_a_calibration(project):
    targets = "targets: {tight: {tol: 0.001}, loose: {tol: 0.1}}\n"
    commit(project, targets + TOLERANT.replace("better: lower", "reference: 0.95"))
    assert project.run().returncode == 1
    assert {t: each["outcome"] for (t, _), each in project.metrics().items()} == {
        "tight": "missed",
        "loose": "met",
    }
    commit(project, targets + TOLERANT)
    assert project.benchwarden("calibrate", "t").returncode == 0
    limits = loaded(project, targets + TOLERANT).limits()
    metric = loaded(project, targets + TOLERANT).metrics["x"]
    cutoffs = [limits.of(metric, "default", t, None).bounds.at_most for t in ("tight", "loose")]
    assert cutoffs == pytest.approx([1.001, 1.1], rel=2e-4)


def test_a_loss_within_every_tolerance_is_none_on_average_either(project):
    project.add_test(
        "command: exit 1\nsamples: 20\ntargets: {a: {tol: 0.5}, b: {tol: 0.6}}\n" + TOLERANT
    )
    for name, shift in (("old.csv", 0), ("new.csv", 0.2)):
        rows = (f"{t},{n},{shift + n * 0.618 % 1 / 100}\n" for t in "ab" for n in range(1, 21))
        project.write(name, "target,sample,x\n" + "".join(rows))
    ran = project.benchwarden("compare", "t", "old.csv", "new.csv")
    assert ran.returncode == 0, ran.stdout


def test_editing_a_parameter_that_a_measure_takes_redefines_the_metric(project):
    metrics = "metrics: {f: {measure: fraction, column: x, below: near, better: higher}}"
    base = commit(project, "targets: {a: {near: 2}}\n" + metrics)
    commit(project, "targets: {a: {near: 9}}\n" + metrics, a=5)
    assert project.run("--base", base).returncode == 4
    assert project.result()["goalposts"]["unjudged"] == ["redefines the metric f"]


def test_a_muted_target_is_shown_and_not_judged(project):
    overall = ", all: {measure: mean, column: x, over: rows, better: lower}}"
    definition = "targets: [a, known]\nmuted: known\n" + LOWER[:-2] + overall
    base = commit(project, definition, "target x all\na 2 -\nALL - 1")
    commit(project, definition, known="'5\n6'")
    ran = project.run("--base", base)
    assert ran.returncode == 0, ran.stdout
    assert "Muted, and so not judged: known." in project.result()["reason"]
    assert verdicts(project) == {"a": "unchanged", "ALL": "unchanged", "known": None}
    assert project.metrics()["known", "x"]["value"] == 5.5
    assert project.benchwarden("calibrate", "t").returncode == 0
    assert "known  " not in (project.root / "scientific/t/cutoffs").read_text()


def test_a_muted_target_may_print_nan_once_the_base_mutes_it(project):
    metrics = LOWER.replace("}}", "}, y: {measure: max, column: x, where: x > 0, better: lower}}")
    unmuted = commit(project, "targets: [a, b]\n" + metrics)
    muted = commit(project, "targets: [a, b]\nmuted: b\n" + metrics, b="nan")
    assert project.run("--base", unmuted).returncode == 3
    commit(project, "targets: [a, b]\nmuted: b\n" + metrics, b="inf")
    ran = project.run("--base", muted)
    assert ran.returncode == 0, ran.stdout
    assert "'inf', not a finite number" in project.metrics()["b", "x"]["problem"]
    stored = compare(project.root / "scientific/t", project.out, project.out)
    assert stored.verdict == "unchanged"


def test_a_muted_target_that_moves_is_no_change_of_behaviour(project):
    project.add_test("command: exit 1\nsamples: 20\ntargets: [a, b]\nmuted: b\n" + LOWER)
    for name, shift in (("old.csv", 0), ("new.csv", 5)):
        levels = {"a": 0, "b": shift}.items()
        rows = (f"{t},{n},{x + n * 0.618 % 1}\n" for t, x in levels for n in range(1, 21))
        project.write(name, "target,sample,x\n" + "".join(rows))
    found = json.loads(project.benchwarden("compare", "t", "old.csv", "new.csv", "--json").stdout)
    assert (found["verdict"], found["moved"]) == ("unchanged", [])


def test_a_loss_on_a_target_without_cutoffs_points_to_muted(project):
    base = commit(project, "targets: [a, known]\n" + LOWER, "target x\na 2\nknown -")
    commit(project, "targets: [a, known]\n" + LOWER, known=5)
    assert project.run("--base", base).returncode == 1
    assert "`muted: [known]`" in project.result()["reason"]


def test_a_change_cannot_mute_the_target_that_it_harms(project):
    base = commit(project, "targets: [a, b]\n" + LOWER, "target x\na 2\nb 2")
    muting = "targets: [a, b]\nmuted: b\n" + LOWER
    commit(project, muting, "target x\na 2", b=1.5)
    assert project.run("--base", base).returncode == 1
    assert verdicts(project)["b"] == "regressed"
    assert "the muted targets" in project.result()["goalposts"]["overruled"]
    commit(project, muting)
    assert project.run("--base", base).returncode == 0


@pytest.mark.slow
def test_bisect_passes_over_a_muted_target_and_a_loss_within_its_tolerance(project):
    definition = "targets: {a: {tol: 0.1}, b: {tol: 0.001}, c: {tol: 0}}\nmuted: c\n" + TOLERANT
    good = commit(project, definition)
    commit(project, definition, a=1.05, c=9)
    culprit = commit(project, definition, a=1.05, b=1.05, c=9)
    project.benchwarden("bisect", "t", "--good", good, "--out", project.out)
    assert project.result()["bisection"]["culprit"] == culprit
