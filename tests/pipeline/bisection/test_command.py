import json

import numpy as np
import pytest

from tests.support.simulation import NORMAL, bisected, by_formula, define, hit_rate, hits, synthetic

# Its noise follows from the sample's number, so that every run tells the same story.
PROGRAM = """
    . "$(dirname "$0")/settings"
    [ "$1" = b ] || level=5
    [ "$level" != crash ]
    awk -v n="$2" -v l="$level" 'BEGIN {print "x"; print l + (n * 0.618) % 1}'
"""
TEST = """
    targets: [a, b]
    samples: 12
    build: "! grep broken settings"
    command: bash -e {source}/program.sh {target} {sample}
    metrics:
      quality: {measure: mean, column: x, better: higher}
"""
SEEDED = TEST.replace("{sample}", "{seed}")


@pytest.fixture
def history(project):
    """A commit for each level of the target b. `5!` does not build."""

    def make(levels, test=TEST, **files):
        project.write("program.sh", PROGRAM)
        project.add_test(test, files=files)
        commits = []
        for number, level in enumerate(levels.split()):
            project.write("settings", f"level={level.replace('!', ' # broken')}\n")
            commits.append(project.commit(f"Step {number}"))
        return commits

    return make


def bisect(project, commits, *more):
    ends = ("--good", commits[0], "--bad", commits[-1], "--id", "x")
    ran = project.benchwarden("bisect", "t", *ends, "--out", project.out, *more)
    return ran, project.result()["bisection"]


def test_the_culprit_is_found_on_the_affected_target_past_a_commit_that_does_not_build(
    project, history
):
    commits = history("5 5 5 5! 5! 5 3 3 3")
    ran, found = bisect(project, commits, "--json")
    assert (ran.returncode, found["answer"], found["culprit"]) == (0, "culprit", commits[6])
    assert json.loads(ran.stdout[ran.stdout.index("{\n") :])["culprit"] == commits[6]
    assert found["probability"] >= 0.995
    assert '"Step 6" is the first bad commit' in project.result()["reason"]
    assert any(each["problem"] for each in found["commits"])
    between = [row for row in project.samples() if row["commit"] in commits[1:-1]]
    assert {row["target"] for row in between} == {"b"}
    assert len(project.samples()) == sum(each["samples"] for each in found["commits"])


def test_one_seed_decides_a_commit_that_gives_the_rows_of_an_end(project, history):
    commits = history("5 5 5 5 5 5 3 3 3 3", SEEDED)
    ran, found = bisect(project, commits)
    tried = {at: each for at, each in enumerate(found["commits"][1:-1], 1) if each["samples"]}
    assert found["culprit"] == commits[6]
    for at, each in tried.items():
        assert each["identical_to"] == ("good" if at < 6 else "bad")
        assert each["samples"] in (range(6, 13) if at in (5, 6) else [1])
    assert tried[6]["value"] == pytest.approx(found["commits"][-1]["value"], abs=0.4)
    assert f"{len(tried)} commits gave rows identical to one end's" in ran.stdout


@pytest.mark.parametrize("noise", ["{seed}", "{seed} / (7 + ${level#*.})"], ids=["same", "other"])
def test_a_loss_in_one_group_of_a_column_is_followed(project, history, noise):
    """With the second noise, each commit gives other rows, so only statistics can place it."""
    test = f"""
        samples: 12
        command: |
          . {{source}}/settings
          n=$(({noise} % 100))
          printf 'kind x\\nsteady 5.%s\\nharmed %s.%s\\n' $n ${{level%.*}} $n
        metrics: {{x: {{measure: mean, column: x, over: rows, by: kind, better: higher}}}}
    """
    commits = history("5.0 5.1 5.2 3.3 3.4", test)
    _, found = bisect(project, commits)
    assert (found["culprit"], found["followed"]["target"]) == (commits[3], "harmed")
    assert [each["value"] < 4 for each in found["commits"][2:4]] == [False, True]


def test_identical_ends_say_so(project, history):
    _, found = bisect(project, history("5 5 5", SEEDED))
    assert found["answer"] == "no real change"
    assert "identical on 24 seeds" in project.result()["reason"]
    assert len(project.samples()) == sum(each["samples"] for each in found["commits"])


def test_results_that_the_program_caches_by_seed_hide_no_culprit(project, history, tmp_path):
    (results := tmp_path / "results").mkdir()
    project.env["RESULTS"] = str(results)
    call = "bash -e {source}/program.sh {target} {seed}"
    test = SEEDED.replace(call, f"f=$RESULTS/{{seed}}; [ -e $f ] || {call} > $f; cat $f")
    commits = history("5 5 3 3", test)
    _, found = bisect(project, commits, "-j", 1)
    assert found["culprit"] == commits[2]
    assert len(project.samples()) == sum(each["samples"] for each in found["commits"])


def test_rows_that_are_identical_but_for_the_time_do_not_clear_a_slower_commit(project, history):
    test = """
        samples: 12
        command: |
          . {source}/settings
          echo x seconds
          awk -v n={seed} -v l=$level 'BEGIN {print n % 99 + l % 1, int(l) + n % 9 / 9}'
        metrics: {time: {measure: mean, column: seconds, better: lower}}
    """
    commits = history("3 3 5 5 5.5 5.5", test)
    assert bisect(project, commits)[1]["culprit"] == commits[2]


def test_commits_that_cannot_be_tried_make_the_answer_a_range(project, history):
    commits = history("5 5 5! 3! 3 3")
    _, found = bisect(project, commits)
    assert (found["answer"], found["culprit"], found["candidates"]) == ("range", None, commits[2:5])


def test_no_real_change_says_what_loss_it_excludes(project, history):
    reversed_noise = TEST.replace(
        "{sample}", "$(grep -q 5.0 {source}/settings && echo $((13 - {sample})) || echo {sample})"
    )
    ran, found = bisect(project, history("5 5 5.0", reversed_noise))
    assert (ran.returncode, found["answer"], found["culprit"]) == (0, "no real change", None)
    assert "in quality of" in project.result()["reason"]


@pytest.mark.parametrize(
    ("levels", "sought"),
    [("5 crash 5 5! 5!", "build failure"), ("5 5! 5 crash crash", "script failure")],
)
def test_failures_are_found_too(project, history, levels, sought):
    commits = history(levels)
    _, found = bisect(project, commits)
    assert (found["sought"], found["culprit"]) == (sought, commits[3])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo x; echo {sample}", "The ends cannot differ"),
        ("echo x; echo {seed}", "The ends cannot differ"),
        ("[ {sample} != 3 ] || grep -q =5$ {source}/settings; echo x; echo 1", "too few to follow"),
    ],
)
def test_what_cannot_be_followed_is_not_called_no_real_change(project, history, command, said):
    metrics = "metrics: {m: {measure: mean, column: x, better: higher}}"
    test = f"samples: 8\ncommand: '{command}'\n{metrics}"
    ran, found = bisect(project, history("5 5.0", test))
    assert (ran.returncode, found["answer"]) == (4, "undecided")
    assert said in project.result()["reason"]


def test_a_loss_that_a_run_finds_only_half_of_the_time_is_placed():
    test, chance = define(hit_rate(40)), np.random.default_rng(2)
    for _ in range(8):
        found, _ = bisected(test, {0: hits(), 5: hits(t0=-0.3)}, chance, 8, repeats=False)
        assert "5" in found.candidates


def test_rows_that_were_dropped_are_followed(project, history):
    test = TEST.replace("samples: 12", "deterministic: true").replace(
        "bash -e {source}/program.sh {target} {sample}",
        ". {source}/settings; echo x; seq $level | sed s/.*/1/",
    )
    commits = history("5 5 3 3", test)
    assert bisect(project, commits)[1]["culprit"] == commits[2]


def test_a_tolerance_that_was_widened_since_the_good_commit_hides_no_loss(project, history):
    commits = history("5 5 3 3")
    project.add_test(TEST.replace("higher", "higher, tolerance: 9"))
    assert bisect(project, commits)[1]["culprit"] == commits[2]


def test_the_ends_are_sampled_until_a_tolerance_is_settled():
    test = define(synthetic(targets=1, samples=400), 0.28)
    found, _ = bisected(test, {0: NORMAL}, np.random.default_rng(4), repeats=False)
    assert found.answer == "no real change"


def test_a_late_script_that_fails_the_test_is_followed(project, history):
    script = """
        import benchwarden
        run = benchwarden.current_run()
        if "4" in (run.source / "settings").read_text():
            run.fail("The level is wrong.")
    """
    commits = history("5 5 4 4", TEST.replace("12", "2"), **{"4.check.py": script})
    assert bisect(project, commits)[1]["culprit"] == commits[2]


def test_a_bound_without_a_direction_is_followed_without_noise(project, history):
    test = TEST.replace(", better: higher", "").replace("samples: 12", "deterministic: true")
    cutoffs = "target min_quality max_quality\n* 5 6\n"
    commits = history("5 5.001 5.001 8 8", test, cutoffs=cutoffs)
    assert bisect(project, commits)[1]["culprit"] == commits[3]
    assert project.result()["samples"]["done"] <= 4 + 2


def test_a_merged_branch_counts_as_its_merge(project, history):
    [good] = history("5")
    project.git("switch", "--quiet", "--create", "side")
    history("3 3")
    project.git("switch", "--quiet", "main")
    project.commit("Meanwhile")
    project.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    merge = project.git("rev-parse", "HEAD")
    _, found = bisect(project, [good, project.commit("Later")])
    assert (found["culprit"], len(found["commits"])) == (merge, 4)


@pytest.mark.parametrize("test", [TEST, SEEDED], ids=["numbered", "seeded"])
def test_a_bisection_goes_on_in_the_next_leg(project, history, test):
    commits = history("5 5 3 3 3.1", test.replace("command: ", "command: sleep 0.02; "))
    legs = []
    while not legs or legs[-1][0].returncode == 75:
        wait = f"{0.3 * 3 ** len(legs):.1f}s"
        legs.append(bisect(project, commits, "--max-wait", wait, "-j", 1))
    assert (legs[0][1]["answer"], legs[-1][1]["culprit"]) == ("undecided", commits[2])
    assert len(project.samples()) == sum(each["samples"] for each in legs[-1][1]["commits"])


def test_ends_that_make_no_sense_are_refused_or_reported(project, history):
    commits = history("5! 5 3")
    for good, bad, said in [(2, 0, "Swap them"), (1, 1, "are both")]:
        ran = project.benchwarden("bisect", "t", "--good", commits[good], "--bad", commits[bad])
        assert (ran.returncode, said in ran.stdout) == (2, True)
    ran, _ = bisect(project, commits)
    assert (ran.returncode, "The good commit does not run" in ran.stdout) == (4, True)


@pytest.mark.parametrize(
    ("definition", "harmful"),
    [
        (synthetic(samples=3), lambda _, n, chance: chance.normal(-30, 1, n)),
        (synthetic(targets=12), lambda _, n, chance: chance.normal(-0.6, 1, n)),
        (
            "samples: 60\nmetrics: {spread: {measure: sd, column: x, better: lower}}",
            lambda _, n, chance: chance.normal(0, 4, n),
        ),
        (f"resample: targets\n{synthetic(20, 1)}", lambda _, n, chance: chance.normal(-3, 1, n)),
    ],
    ids=["three replicates", "a small loss on all", "a wider spread", "one sample a target"],
)
@pytest.mark.parametrize("repeats", [False, True])
def test_other_kinds_of_loss_are_placed(definition, harmful, repeats):
    chance, versions = np.random.default_rng(1), {0: NORMAL, 11: by_formula(harmful)}
    found, _ = bisected(define(definition), versions, chance, commits=16, repeats=repeats)
    assert "11" in found.candidates and len(found.candidates) <= 3
