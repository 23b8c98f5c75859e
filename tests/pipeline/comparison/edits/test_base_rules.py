"""No edit of a test, and no trouble with the base, makes a change green."""

import re
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.definitions.loader import read_definition
from benchwarden.definitions.project import load_project
from benchwarden.pipeline.comparison.edits.base_rules import under_base_rules, unjudged
from tests.support.project import Project

PROGRAM = """
    level=$(awk -v t="$1" '$1 == t {print $2}' "$(dirname "$0")/levels")
    [ "$level" != crash ]
    awk -v n="$2" -v l="$level" 'BEGIN {print "x y"; print l + (n * 0.618) % 1, 1}'
"""
X = {"measure": "mean", "column": "x", "better": "lower"}
TEST = {
    "targets": ["a", "b"],
    "command": "bash -e {source}/p.sh {target} {sample}",
    "deterministic": True,
    "metrics": {"x": X, "y": X | {"column": "y"}},
}


def with_x(**keys):
    return {"metrics": TEST["metrics"] | {"x": X | keys}}


def commit(project, level, keys=None, cutoffs=None, files=None):
    """`level` is that of the target b, and a stays at 1."""
    project.write("p.sh", PROGRAM)
    project.write("levels", f"a 1\nb {level}\n")
    for file in (project.root / "scientific/t").glob("*"):
        file.unlink()
    project.add_test(yaml.dump(TEST | (keys or {})), cutoffs, files=files)
    return project.commit()


def compared(project, base):
    project.run("--base", base)
    return project.result()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"targets": ["a"]}, "drops the target b"),
        ({"metrics": {"y": X | {"column": "y"}}}, "drops the metric x"),
        (with_x(column="y"), "redefines the metric x"),
        ({"columns": {"x": "x * 0"}}, "redefines the metric x"),
        ({"expected_failures": "known"}, "lets the target b fail"),
        ({"deterministic": False, "samples": 6}, "drops `deterministic: true`"),
    ],
)
def test_an_edit_that_leaves_something_unjudged_is_inconclusive(project, keys, said):
    base = commit(project, 1)
    commit(project, 1, keys, files={"known": "b"})

    result = compared(project, base)

    assert (result["state"], result["goalposts"]["unjudged"]) == ("inconclusive", [said])
    assert result["reason"].startswith(f"This change {said}.")
    assert re.search(r'--reason "WHY"`\.( A sample is .*)?$', result["reason"])


@pytest.mark.parametrize(
    "keys",
    [
        {"targets": ["b", "a"], "resources": {"time": "1h"}},
        {"metrics": TEST["metrics"] | {"z": X}},
        with_x(tolerance=100),
        {"allowed_failed_samples": 1},
    ],
)
def test_an_edit_that_hides_nothing_passes(project, keys):
    base = commit(project, 1)
    commit(project, 1, keys)

    assert compared(project, base)["state"] == "passed"


def test_an_edit_of_the_projects_settings_is_shown_without_its_values(project):
    base = commit(project, 1)
    project.write("benchwarden.yml", "env: {MODE: legacy}")

    assert compared(project, base)["goalposts"]["edits"] == [
        {"path": "benchwarden.yml", "kind": "definition", "diff": "The change edits env."}
    ]


def test_a_script_that_may_fail_the_test_can_change_only_its_comments(project):
    base = commit(project, 1, files={"4.verify.py": "limit = 2\nif limit < 1: print('fail')"})

    states = []
    for script in ("# Why.\nlimit=2\nif limit < 1:\n    print('fail')", "limit = 9", None):
        commit(project, 1, files={"4.verify.py": script})
        states.append(compared(project, base)["state"])

    assert states == ["passed", "inconclusive", "inconclusive"]


RECORDS = {
    "2.analyze.py": """
        import benchwarden
        run = benchwarden.current_run()
        run.record("b", "rmsd", run.rows("b")[0]["x"])
    """
}
UNJUDGED = {"metrics": {"x": X | {"better": "none"}}}


@pytest.mark.parametrize(
    ("rule", "state"),
    [({"better": "none"}, "inconclusive"), ({"better": "lower", "tolerance": 100}, "failed")],
)
def test_declaring_a_number_that_the_base_records_sets_no_new_bar(project, rule, state):
    base = commit(project, 1, UNJUDGED, files=RECORDS)
    commit(project, 50, {"metrics": UNJUDGED["metrics"] | {"rmsd": rule}}, files=RECORDS)

    assert compared(project, base)["state"] == state


@pytest.mark.parametrize(("measure", "state"), [("mean", "failed"), ("max", "inconclusive")])
def test_more_samples_do_not_shed_the_bases_cutoffs(project, measure, state):
    keys = with_x(better="none", measure=measure) | {"deterministic": False, "samples": 6}
    base = commit(project, 1, keys, "# Calibrated for samples: 6\nmax_x\n3")
    commit(project, 50, keys | {"samples": 7})

    assert compared(project, base)["state"] == state


def definition(folder, keys, files=None):
    for name, text in {"test.yml": yaml.dump(keys), **(files or {})}.items():
        (folder / "scientific/t").mkdir(parents=True, exist_ok=True)
        (folder / "scientific/t" / name).write_text(text)
    return read_definition(load_project(folder), "t", folder / "scientific/t")


@pytest.mark.parametrize(
    ("old", "new", "files", "said"),
    [
        (TEST | {"samples": 4}, TEST, {}, ["lowers samples from 4 to 1"]),
        (TEST | {"under_test": ["q.sh"]}, TEST, {}, []),
        (TEST | {"under_test": ["q.sh"]}, TEST, {"q.sh": "2"}, ["takes q.sh out of under_test"]),
        (TEST, TEST, {"1.submit.py": "run.submit('a')"}, ["lets a script choose the samples"]),
        (
            {"model": {"id": "eos3b5e"}},
            {"model": {"id": "eos3b5e", "permissive": True}},
            {},
            ["makes the checks of the model permissive"],
        ),
    ],
)
def test_an_edit_of_what_is_run_is_named(tmp_path, old, new, files, said):
    base = definition(tmp_path / "base", old, {"q.sh": "1"})
    head = definition(tmp_path / "head", new, {"q.sh": "1"} | files)

    assert list(unjudged(head, base)) == said


def test_the_bases_cutoffs_hold_for_a_model_too(tmp_path):
    keys = {"model": {"id": "eos3b5e"}}
    base = definition(tmp_path / "base", keys, {"cutoffs": "max_directory_size_mb\n10"})
    judged = under_base_rules(definition(tmp_path / "head", keys), base)

    limit = judged.limits().of(judged.metrics["directory_size_mb"], "default", "eos3b5e", None)

    assert limit.bounds.at_most == 10


def test_a_crash_that_only_a_wider_allowance_permits_is_not_green(project):
    keys = {"deterministic": False, "samples": 8}
    base = commit(project, 1, keys)
    commit(project, 1, keys | {"allowed_failed_samples": 1})
    project.write("p.sh", f'    [ "$1 $2" != "b 3" ]\n{PROGRAM}')

    result = compared(project, base)

    assert result["state"] == "inconclusive"
    assert "raises allowed_failed_samples from 0 to 1" in result["reason"]


@pytest.mark.parametrize(
    ("before", "after", "old_cutoffs", "outcome"),
    [
        (101, 101, "min_x max_x\n50 100", "inherited"),
        (102, 101, "min_x max_x\n50 100", "inherited"),
        (101, 9000, "min_x max_x\n50 100", "missed"),
        (101, 10, "min_x max_x\n50 100", "missed"),
        (101, 101, "min_x max_x\n50 200", "missed"),
        (101, 101, None, "missed"),
    ],
)
def test_a_miss_is_inherited_only_with_its_cutoff_side_and_size(
    project, before, after, old_cutoffs, outcome
):
    keys = with_x(better="none") | {"targets": ["b"]}
    base = commit(project, before, keys, old_cutoffs)
    commit(project, after, keys, "min_x max_x\n50 100")

    state = compared(project, base)["state"]

    assert project.metrics()["b", "x"]["outcome"] == outcome
    assert state == ("passed" if outcome == "inherited" else "failed")


@pytest.mark.parametrize(("level", "state"), [(1, "passed"), (2, "failed")])
def test_a_base_that_cannot_run_the_new_command_runs_its_own(project, level, state):
    base = commit(project, 1)
    commit(project, level, {"command": TEST["command"].replace("p.sh", "renamed.sh")})
    (project.root / "p.sh").rename(project.root / "renamed.sh")

    result = compared(project, base)

    assert (result["state"], result["comparison"]["own_command"]) == (state, True)


@pytest.mark.parametrize(
    ("cutoffs", "state"), [("x\n2", "passed"), ("x\n1", "failed"), (None, "inconclusive")]
)
def test_only_a_new_test_is_judged_by_cutoffs_alone(project, cutoffs, state):
    base = project.commit()
    commit(project, 1, cutoffs=cutoffs)

    assert compared(project, base)["state"] == state


@pytest.mark.parametrize(("on_the_base", "is_said"), [("crash", True), (1, False)])
def test_the_verdict_says_if_the_base_crashes_too(project, on_the_base, is_said):
    base = commit(project, on_the_base)
    commit(project, "crash")

    result = compared(project, base)

    assert result["state"] == "script failed"
    assert (
        "The base fails on b too. So this change is not the cause." in result["reason"]
    ) is is_said
    assert result["reason"].endswith(f"--seed {result['failed_samples'][0]['seed']}`.")


def test_a_red_comparison_shows_the_figures_of_both_sides(project):
    draw = """
        echo "<svg>$(tail -1 "$BENCHWARDEN_SAMPLES" | cut -d, -f7)</svg>" > f.svg
        printf 'figure\\tf.svg\\tprofile\\n' >> "$BENCHWARDEN_REQUESTS"
    """
    base = commit(project, 1, files={"3.plot.sh": draw})
    commit(project, 9, files={"3.plot.sh": draw})

    assert compared(project, base)["state"] == "failed"

    page = (project.out / "t/index.html").read_text()
    assert page.index("Base: profile") < page.index("Head: profile")
    drawn = sorted(file.read_text() for file in project.out.rglob("f.svg"))
    assert drawn == ["<svg>1.618</svg>\n", "<svg>9.618</svg>\n"]


LOOSENINGS = [
    with_x(tolerance=100),
    with_x(better="none"),
    with_x(better="higher"),
    with_x(column="y"),
    {"targets": ["a"]},
    {"metrics": {"y": X | {"column": "y"}}},
    {"metrics": {}},
    {"allowed_misses": 1},
    {"allowed_failed_samples": "50%"},
    {"expected_failures": "known"},
    {"samples": 2, "deterministic": False},
    {"false_alarm": "0.001%"},
]
CUTOFFS = [None, "target max_x\n* 2", "target max_x\n* 1000", "target min_x max_x\n* 1 4"]


@pytest.mark.slow
@settings(max_examples=25)
@given(
    noise=st.sampled_from(
        [{}, {"deterministic": False, "samples": 8}, {"deterministic": False, "samples": 2}]
    ),
    rule=st.sampled_from(
        [
            {},
            {"tolerance": 0.5},
            {"better": "same"},
            {"better": "none"},
            {"reference": 1.5, "tolerance": 1},
        ]
    ),
    cutoffs=st.sampled_from(CUTOFFS),
    levels=st.sampled_from([(1, 3), (1, 50), (3, 50), (3, 0), (1, "crash")]),
    edit=st.sampled_from([{}, *LOOSENINGS]),
    new_cutoffs=st.sampled_from(CUTOFFS),
    breaks_the_base=st.booleans(),
)
def test_no_cutoff_loosening_or_broken_base_makes_a_verdict_green(
    noise, rule, cutoffs, levels, edit, new_cutoffs, breaks_the_base
):
    with tempfile.TemporaryDirectory() as scratch:
        project, keys = Project(Path(scratch)), noise | with_x(**rule)
        base = commit(project, levels[0], keys, cutoffs)
        commit(project, levels[1], keys, cutoffs)
        if project.run("--base", base).returncode == 0:
            return
        if breaks_the_base:
            base = commit(project, "crash", keys, cutoffs)
        commit(project, levels[1], keys | edit, new_cutoffs, {"known": "b"})

        assert project.run("--base", base).returncode != 0


@pytest.mark.parametrize("noise", [{}, {"deterministic": False, "samples": 8}])
def test_a_new_cutoff_does_not_loosen_the_tolerance_around_a_reference(project, noise):
    keys = noise | with_x(reference=5, tolerance=4.5)
    base = commit(project, 7, keys)
    commit(project, 10, keys, "x\n1000")

    assert compared(project, base)["state"] == "failed"
