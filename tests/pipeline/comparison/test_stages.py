"""Identical, changed or worse, through `run --base` on a program that follows its seed."""

import pytest

# `x` is judged, `y` is only printed, and `seconds` differs in every call.
PROGRAM = """
    target=$1 seed=$2
    x=$((seed % 1000)) y=$((seed / 1000 % 1000)) host=here
    source "$(dirname "$0")/change.sh"
    echo x y host seconds
    echo $x $y $host $RANDOM
"""
TEST = """
    targets: [a, b]
    command: bash -e {source}/program.sh {target} {seed}
    metrics: {x: {measure: mean, column: x, better: higher}}
"""
OTHER_NOISE = "x=$((seed / 7 % 1000)) y=$((seed / 13000 % 1000))"


@pytest.fixture
def compare(project):
    def compare(change, samples=20, keys="", base="", cutoffs=None, stored=False, better="higher"):
        project.write("program.sh", PROGRAM)
        project.write("change.sh", f"{base}\ntrue")
        test = TEST.replace("higher", better)
        project.add_test(f"{test}    samples: {samples}\n    {keys}\n", cutoffs)
        project.commit()
        if stored:
            project.run("--rev", "HEAD", "--id", "stored")
        project.write("change.sh", f"{base}\n{change}\ntrue")
        project.commit()
        project.ran = project.run("--base", "HEAD~", "--id", "x")
        return project.result()["comparison"]

    return compare


def test_a_comment_ends_after_120_identical_pairs(project, compare):
    found = compare("# a comment", samples=200, cutoffs="target x\n* 100")
    assert project.ran.returncode == 0
    assert project.result()["reason"].startswith(
        "The results are identical on 120 seeds, so at most 3.1% of all samples could still differ."
    )
    assert (found["behaviour"], found["spending"]["samples"]) == ("identical", 240)
    assert len({row["seed"] for row in project.samples()}) == 120


def test_a_stored_base_is_run_again_as_often_as_an_identical_head(compare):
    found = compare("# a comment", samples=100, stored=True)
    assert (found["behaviour"], found["spending"]["samples"]) == ("identical", 120 + 120)


def test_the_first_seed_that_differs_is_named(project, compare):
    found = compare("[ $target = a -o $((seed % 3)) != 0 ] || y=$((y ^ 1))")
    of_b = [row for row in project.samples() if row["target"] == "b"]
    first = min((r for r in of_b if int(r["seed"]) % 3 == 0), key=lambda r: int(r["sample"]))
    expected = {"variant": "default", "target": "b", "seed": int(first["seed"]), "column": "y"}
    assert (found["behaviour"], found["base_repeats"]) == ("same", True)
    assert expected.items() <= found["first_difference"].items()
    assert project.ran.returncode == 0


@pytest.mark.parametrize(
    ("name", "behaviour"),
    [*((name, "changed") for name in ("target", "draw", "sample")), ("commit", "identical")],
)
def test_a_printed_column_that_is_named_like_a_key_is_compared(project, name, behaviour):
    project.add_test(f"""
        samples: 12
        max_samples: 12
        command: echo x {name}; echo $(({{seed}} % 100)) $(cat {{source}}/value)
        metrics: {{x: {{measure: mean, column: x, better: higher}}}}
    """)
    for value in "12":
        project.write("value", value)
        project.commit()
    project.run("--base", "HEAD~", "--id", "x")
    assert project.result()["comparison"]["behaviour"] == behaviour
    assert name in project.result()["reason"].partition(". ")[2]


def test_identical_rows_claim_nothing_of_kept_files(project, compare):
    compare("echo 2 > model.pdb", samples=6, base="echo 1 > model.pdb", keys="keep: [model.pdb]")
    reason = project.result()["reason"]
    assert reason.startswith("The printed results are identical on 12 seeds")
    assert "The files that `keep` chose were not compared." in reason


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_column_that_never_repeats_is_found_and_can_be_ignored(compare, is_ignored):
    found = compare("# a comment", base="host=node$$", keys="ignore: [host]" * is_ignored)
    expected = ("identical", None) if is_ignored else ("same", False)
    assert (found["behaviour"], found["base_repeats"]) == expected


def test_pairs_that_are_each_a_little_worse_are_red_although_samples_fail(project, compare):
    fails = "[ $((seed % 10)) != 3 ]; x=$((x - 15))"
    found = compare(fails, samples=24, keys="allowed_failed_samples: 40%")
    assert (project.ran.returncode, found["changes"][0]["paired"]) == (1, True)
    assert found["changes"][0]["interval"] == pytest.approx([-15, -15])


def test_a_change_with_no_loss_is_sampled_further_and_passes_by_name(project, compare):
    found = compare(f"{OTHER_NOISE}; y=$((y + 2000))", samples=12, better="same")
    assert (project.ran.returncode, found["behaviour"]) == (0, "changed")
    assert "It does change the results: the mean y of " in project.result()["reason"]
    assert found["looks"][:3] == [8, 12, 24]
    of_head = [row for row in project.samples() if int(row["y"]) >= 2000]
    first = [int(r["x"]) for r in of_head if r["target"] == "a" and int(r["sample"]) <= 12]
    assert project.metrics()["a", "x"]["value"] == pytest.approx(sum(first) / 12)


def test_further_samples_stop_at_the_budget_without_an_error(project, compare):
    project.write("benchwarden.yml", f"max_cpu_hours: {100 / 3600}")
    change, keys = f"{OTHER_NOISE}; y=$((y + 2000))", "max_samples: 400000"
    found = compare(change, samples=12, base="sleep 0.02", keys=keys, better="same")
    assert (project.ran.returncode, found["behaviour"], found["looks"]) == (0, "changed", [8, 12])


def test_a_red_against_a_stored_base_is_confirmed_on_new_seeds_for_both(project, compare):
    found = compare("x=$((x - 2000))", stored=True)
    assert (found["verdict"], found["recheck"]) == ("regressed", "confirmed")
    seeds = {False: set(), True: set()}
    for row in project.samples():
        seeds[int(row["x"]) < 0].add(row["seed"])
    assert (len(seeds[False]), len(seeds[True])) == (16, 32)
    assert seeds[False] < seeds[True]
    again = project.run("--base", "HEAD~", "--id", "x")
    assert (again.returncode, project.result()["comparison"]["changes"]) == (1, found["changes"])


def test_a_head_cannot_ignore_a_column_for_itself(project, compare):
    compare("# a comment")
    project.write("change.sh", "y=$((y + 2000))")
    project.add_test(f"{TEST}    samples: 20\n    ignore: [y]\n    max_samples: 20\n")
    project.run("--base", "HEAD")
    assert project.result()["comparison"]["behaviour"] == "changed"
    assert project.result()["goalposts"]["overruled"] == ["max_samples", "the ignored columns"]


def test_compare_matches_stored_results_by_seed(project, compare, tmp_path):
    compare("x=$((x - 15))")
    for name, revision in (("old", "HEAD~"), ("new", "HEAD")):
        project.benchwarden("run", "--rev", revision, "--out", tmp_path / name, "--id", name)
    same = project.benchwarden("compare", "t", tmp_path / "old", tmp_path / "old")
    assert "The results are identical on 40 seeds" in " ".join(same.stdout.split())
    assert project.benchwarden("compare", "t", tmp_path / "old", tmp_path / "new").returncode == 0


def test_samples_that_fail_on_the_head_alone_do_not_pass_just_short_of_proof(project, compare):
    found = compare("[ $target = b -o $((seed % 4)) != 1 ]", keys="allowed_failed_samples: 50%")
    worst = found["changes"][0]
    assert (worst["metric"], worst["base"], worst["head"]) == ("failure rate", 0, 7 / 20)
    assert (project.ran.returncode, worst["verdict"]) == (4, "inconclusive")


def test_a_stale_column_of_a_stored_base_is_not_blamed_on_the_change(project, compare, tmp_path):
    (outside := tmp_path / "outside").write_text("0")
    compare("# a comment", samples=10, base=f"y=$((y + $(cat '{outside}')))")
    outside.write_text("2000")
    project.run("--base", "HEAD~", "--id", "later")
    assert project.result()["comparison"]["behaviour"] == "identical"
    assert (project.state / "runs/later/tests/t/lanes/new-base").is_dir()


@pytest.mark.parametrize(("change", "pairs"), [("# a comment", 0), ("y=$((y + 1))", 8)])
def test_integers_that_give_the_same_float_are_told_apart(compare, change, pairs):
    found = compare(change, samples=4, base="y=$((2 ** 62 + 1024 * y))")
    assert found["differing_pairs"] == pairs
