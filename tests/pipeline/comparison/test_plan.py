"""`run --base`, on a program whose numbers follow from the sample's number, not its seed."""

import pytest

from tests.support.levels import PROGRAM, with_levels

TEST = """
    targets: [a, b]
    samples: {samples}
    command: bash -e {{source}}/program.sh {{target}} {{sample}}
    env: [CALLS]
    metrics:
      quality: {{measure: mean, column: x, better: higher{more}}}
"""


@pytest.fixture
def lab(project, tmp_path):
    def start(samples=20, more="", keys="", cutoffs=None, level="* 5"):
        project.add_test(TEST.format(samples=samples, more=more) + f"    {keys}\n", cutoffs)
        return project.change(level)

    project.start_lab = start
    return with_levels(project, tmp_path / "calls")


def test_a_broken_target_is_caught_at_the_first_look(lab):
    base = lab.start_lab(samples=40)
    head = lab.change("b 3")
    ran = lab.run("--base", "HEAD~")
    result = lab.result()
    comparison = result["comparison"]
    assert (ran.returncode, result["state"], comparison["verdict"]) == (1, "failed", "regressed")
    assert "makes the results worse: quality of b fell from 5.53 to 3.53" in result["reason"]
    assert (comparison["looks"], comparison["stopped_early"]) == ([8], True)
    assert lab.calls() == comparison["spending"]["samples"] == 32 + 1
    assert comparison["spending"]["full_samples"] == 160
    in_full = 80 * sum(comparison["spending"][f"{side}_seconds"] for side in ("base", "head"))
    saved = max(0, in_full - 3600 * result["cpu_hours"])
    assert 3600 * comparison["spending"]["cpu_hours_saved"] == pytest.approx(saved, abs=1e-6)
    low, high = comparison["changes"][0]["interval"]
    assert low < -2 < high < -1
    assert result["run"]["base"] == base
    assert {row["commit"] for row in lab.samples()} == {base, head}
    assert len({row["seed"] for row in lab.samples()}) == 16
    assert result["goalposts"] is None
    assert {c["target"]: c["verdict"] for c in comparison["changes"]}["a"] == "inconclusive"


def test_a_base_is_measured_once_and_a_red_against_it_is_confirmed_afresh(lab):
    base = lab.start_lab()
    lab.run("--rev", base)
    assert lab.calls() == 40

    harmless = lab.change("# harmless")
    assert lab.run("--rev", harmless, "--base", base).returncode == 0
    comparison = lab.result()["comparison"]
    assert (comparison["verdict"], comparison["recheck"]) == ("unchanged", None)
    assert "identical on 40 seeds" in lab.result()["reason"]
    assert lab.calls() == comparison["spending"]["samples"] == 40 + 20
    assert comparison["spending"]["reused_samples"] == 40

    lab.change("a 3")
    assert lab.run("--base", harmless).returncode == 1
    assert lab.result()["comparison"]["recheck"] == "confirmed"
    assert lab.calls() == 2 * 16 + 20
    # The head has twice as many samples as were compared, and another value from all of them.
    worst = lab.result()["comparison"]["changes"][0]
    for side in ("base", "head"):
        plot = next(lab.out.glob(f"t/plots/a-{side}_*")).read_text()
        assert f">{worst['samples']} rows<" in plot
        assert f"mean {worst[side]:.4g}<" in plot
    stored = lab.state.glob("bases/*/journal.jsonl")
    assert [file.read_text().count('"kind": "sample"') for file in stored] == [40, 40]


def test_a_lucky_stored_base_turns_nothing_red_and_is_replaced(project):
    project.add_test("""
        samples: 8
        command: |
          echo x; cd {source}
          grep -qx {seed} $LUCKY && [ ! -e new ] && echo 9.{sample} || echo 5.{sample}
        env: [LUCKY]
        metrics: {x: {measure: mean, column: x, better: higher}}
    """)
    lucky = project.state.with_name("lucky")
    project.env["LUCKY"] = str(lucky)
    base = project.commit()
    project.run("--rev", base, "--id", "lucky", "--state", lucky.with_name("elsewhere"))
    lucky.write_text("".join(f"{row['seed']}\n" for row in project.samples()))
    project.run("--rev", base, "--id", "lucky")
    project.write("new", "")
    project.commit()
    for recheck in ("not confirmed", None):
        assert project.run("--base", base).returncode == 0
        assert project.result()["comparison"]["recheck"] == recheck


def test_a_base_with_failed_samples_is_not_cached(lab, tmp_path):
    lab.write(
        "program.sh", f'    [ $1 = a ] || [ ! -e "$CALLS.down" ] || [ -e "$0.new" ]\n{PROGRAM}'
    )
    lab.start_lab(samples=6)
    lab.write("program.sh.new", "")
    (tmp_path / "calls.down").touch()
    assert lab.run("--base", "HEAD").returncode == 4
    (tmp_path / "calls.down").unlink()
    assert lab.run("--base", "HEAD").returncode == 0


def test_a_metric_that_only_the_head_can_give_is_not_passed_by_its_cutoffs(lab):
    base = lab.start_lab(samples=6)
    lab.write("program.sh", PROGRAM.replace('"x"', '"y"'))
    own = "measure: 'own.py:f'"
    definition = TEST.format(samples=6, more="").replace("measure: mean, column: x", own)
    files = {"own.py": "def f(rows): return rows['y'].mean()"}
    lab.add_test(definition, "target quality\n* 5\n", files=files)
    assert lab.run("--base", base).returncode == 4
    assert "no column 'y'" in lab.result()["comparison"]["base_problem"]


def test_only_a_trusted_base_of_the_same_definition_is_reused(lab):
    lab.write("benchwarden.yml", "env: [CALLS]")
    lab.env["CALLS"] = "/dev/null"
    base = lab.start_lab(samples=6)

    def reused(*flags):
        lab.run("--base", base, *flags)
        return lab.result()["comparison"]["spending"]["reused_samples"]

    assert [reused("--untrusted"), reused("--untrusted"), reused()] == [0, 0, 0]
    lab.add_test(cutoffs="target quality\n* 1\n", files={"readme.md": "About"})
    assert reused("--untrusted") == 12
    lab.add_test(files={"input.dat": "1"})
    assert reused() == 0


def test_a_target_stops_once_a_loss_that_matters_is_ruled_out(lab):
    lab.start_lab(samples=100, more=", tolerance: 1", cutoffs="target quality\n* 5.6\n")
    lab.change("a 4.9")
    assert lab.run("--base", "HEAD~").returncode == 0
    result = lab.result()
    assert lab.calls() == 40 + 2
    assert all(
        c["cleared"] and (c["identical"] or c["unnoticed"] < 1)
        for c in result["comparison"]["changes"]
    )
    assert [(m["outcome"], m["passed"]) for m in result["metrics"]] == [("not_needed", None)] * 2


def test_a_bound_that_the_comparison_does_not_guard_needs_all_samples(lab):
    cutoffs = "target min_quality max_quality\n* 5 6\n"
    lab.start_lab(more=", tolerance: 1", cutoffs=cutoffs)
    lab.change("a 9")
    assert lab.run("--base", "HEAD~").returncode == 1
    assert "quality of a is 9.4" in lab.result()["reason"]


@pytest.mark.parametrize(
    ("keys", "before", "after", "state", "said"),
    [
        ("", "a 4.95", "a 4.95", "passed", "missed the cutoff, as on the base"),
        ("", "a 5", "a 4.95", "failed", "quality of a fell"),
        ("", "a 5", "a 4.95 0.3", "inconclusive", "the base meets it"),
        ("deterministic: true", "a 5", "a 4.95", "failed", "below its cutoff of 5.5"),
        ("", "* crash", "a 5", "inconclusive", "The base cannot be run"),
        ("", "* crash", "a 4.95", "failed", "below its cutoff"),
        ("", "a crash", "b 3", "failed", "quality of b fell"),
        ("", "a 5", "a crash", "script failed", "8 of 16 samples failed"),
    ],
)
def test_cutoffs_and_comparison_give_the_state_together(lab, keys, before, after, state, said):
    more = ", tolerance: 0.5" if keys else ""
    lab.start_lab(12, more, keys, cutoffs="target quality\n* 5.5\n", level=before)
    lab.change(after)
    lab.run("--base", "HEAD~")
    assert (lab.result()["state"], said in lab.result()["reason"]) == (state, True), lab.result()


def test_without_cutoffs_a_base_that_does_not_build_is_no_pass(lab):
    lab.start_lab(samples=6, keys="build: test -f mended")
    lab.write("mended", "")
    assert lab.run("--base", "HEAD").returncode == 4
    assert "build" in lab.result()["comparison"]["base_problem"].lower()
    assert (lab.out / "t/logs/base/build.log").exists()


def test_too_few_samples_are_inconclusive_and_the_suggested_number_is_enough(lab):
    lab.start_lab(samples=2)
    assert lab.run("--base", "HEAD").returncode == 4
    needed = lab.result()["comparison"]["samples_needed"]
    assert f"`samples: {needed}` would do" in lab.result()["reason"]
    lab.start_lab(samples=needed)
    assert lab.run("--base", "HEAD").returncode == 0
    assert len({row["commit"] for row in lab.samples()}) == 2


def test_more_crashes_than_the_base_has_are_a_regression_though_allowed(lab):
    lab.start_lab(keys="allowed_failed_samples: 90%")
    lab.write("program.sh", f"    [ $(($2 % 4)) = 0 ]\n{PROGRAM}")
    assert lab.run("--base", "HEAD").returncode == 1
    assert "failure rate" in lab.result()["reason"]


def test_loosened_cutoffs_are_shown_and_the_old_ones_decide(lab):
    lab.start_lab(2, ", tolerance: 1", "deterministic: true", "target quality\n* 5.4\n")
    lab.add_test(cutoffs="target quality\n* 5\n")
    lab.change("a 4.8")
    assert lab.run("--base", "HEAD~").returncode == 1
    edits = lab.result()["goalposts"]
    [edit] = edits["edits"]
    assert (edit["path"], edit["kind"]) == ("scientific/t/cutoffs", "cutoffs")
    assert edit["diff"].endswith("-* 5.4\n+* 5")
    assert edits["overruled"] == ["the cutoffs"]
    for shown in ("summary.md", "index.html"):
        assert "below its cutoff of 5.4" in (lab.out / "t" / shown).read_text()


def test_a_new_test_runs_on_the_code_of_the_base(lab):
    base = lab.change("a 9")
    lab.start_lab()
    assert lab.run("--base", base).returncode == 1
    assert lab.result()["goalposts"]["is_new"]


@pytest.mark.parametrize(
    ("resample", "targets", "rows"), [("rows", "a", 30), ("targets", ", ".join("abcdefghijkl"), 1)]
)
def test_one_call_a_target_is_compared_by_its_rows_or_across_targets(
    project, resample, targets, rows
):
    project.add_test(f"""
        targets: [{targets}]
        resample: {resample}
        command: echo x; for n in $(seq {rows}); do echo $(($(cat {{source}}/level) + n % 3)); done
        metrics: {{quality: {{measure: mean, column: x, better: higher}}}}
    """)
    project.write("level", "9")
    project.commit()

    verdicts = []
    for level in ("9", "5"):
        project.write("level", f"{level}\n")
        project.run("--base", "HEAD")
        verdicts.append(project.result()["comparison"]["verdict"])

    assert verdicts == ["unchanged", "regressed"]


def test_code_in_the_test_directory_is_never_compared_with_itself(lab):
    definition = TEST.format(samples=8, more="").replace("{source}", "{test}")
    lab.add_test(definition, files={"program.sh": PROGRAM, "level": "* 5"})
    lab.commit()
    lab.add_test(files={"program.sh": PROGRAM.replace("l + ", "l - 2 + ")})
    assert lab.run("--base", "HEAD").returncode == 4
    assert "under_test: program.sh" in lab.result()["reason"]
    lab.add_test(f"{definition}    under_test: program.sh\n")
    assert lab.run("--base", "HEAD").returncode == 1
    assert [e["path"] for e in lab.result()["goalposts"]["edits"]] == ["scientific/t/test.yml"]

    definition = lab.result()["definition"]["hash"]
    lab.add_test(files={"program.sh": PROGRAM})
    lab.run("--debug")
    assert lab.result()["definition"]["hash"] == definition


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo x; echo {sample}", "nothing in the test leads to a commit's code"),
        ("bash {source}/scientific/t/main.sh\nunder_test: typo.sh", "`under_test: helper.sh`"),
    ],
)
def test_a_base_that_could_only_run_the_program_of_the_head_is_no_pass(project, command, said):
    metrics = "metrics: {m: {measure: mean, column: x, better: higher}}"
    files = {"main.sh": '. "$(dirname "$0")/helper.sh"', "helper.sh": "echo x; echo 2"}
    project.add_test(f"samples: 6\ncommand: {command}\n{metrics}", files=files)
    project.commit()
    project.add_test(files={"helper.sh": "echo x; echo 1"})
    assert project.run("--base", "HEAD").returncode == 4
    assert said in project.result()["reason"]


def test_a_comparison_in_legs_runs_no_sample_twice(lab):
    lab.write("program.sh", f"    sleep 0.02\n{PROGRAM}")
    lab.start_lab()
    legs = 1
    run = ("--base", "HEAD", "--id", "x", "-j", 1, "--max-wait")
    while lab.run(*run, f"{0.2 * 2**legs}s").returncode == 75:
        legs += 1
    assert legs > 1
    assert lab.result()["comparison"]["looks"] == [8, 13, 20]
    assert len(lab.samples()) == 80
    assert lab.calls() < 80 + legs
    lab.change("# moved on")
    assert "--base" in lab.run("--base", "HEAD", "--id", "x").stdout


def test_scripts_run_on_both_sides_and_a_number_that_no_batch_moves_is_held_to_its_tolerance(lab):
    script = """
        import benchwarden
        run = benchwarden.current_run()
        run.record("a", "size", float((run.source / "size").read_text()))
    """
    lab.add_test(files={"9.finalize.py": script})
    lab.write("size", "10")
    lab.start_lab(samples=6, keys="  size: {better: lower, tolerance: 10%}")
    lab.write("size", "10.5")
    assert lab.run("--base", "HEAD").returncode == 0
    lab.write("size", "12")
    assert lab.run("--base", "HEAD").returncode == 1
    assert "size of a rose from 10 to 12" in lab.result()["reason"]


def test_compare_gives_the_same_answer_from_two_result_folders(lab, tmp_path):
    base = lab.start_lab()
    lab.run()
    before = lab.out.rename(tmp_path / "before")
    lab.change("b 3")
    lab.run("--base", base)
    ran = lab.benchwarden("compare", "t", before, lab.out)
    assert (ran.returncode, "quality of b fell" in ran.stdout) == (1, True), ran.stdout
    assert lab.benchwarden("compare", "t", lab.out / "t", before).returncode == 0
    replayed = lab.benchwarden("replay", lab.out / "t", "--out", tmp_path / "again")
    assert "Nothing differs" in replayed.stdout


def test_an_unknown_base_is_refused_before_anything_runs(lab):
    lab.start_lab()
    ran = lab.run("--base", "mian")
    assert (ran.returncode, "no commit 'mian'" in ran.stdout) == (2, True)


def test_the_tests_of_a_run_share_its_false_alarm_rate(lab):
    lab.start_lab(samples=2, keys="platforms: [gpu]")
    for name in "uv":
        lab.add_test(TEST.format(samples=2, more=""), name=name)
    lab.commit()

    def needed(*tests):
        lab.run(*tests, "--base", "HEAD")
        return lab.result()["comparison"]["samples_needed"]

    # A third of the rate takes more arrangements than six samples a side have.
    assert (needed("t"), needed()) == (6, 7)


@pytest.mark.parametrize(
    ("level", "verdict"), [("b 3", "regressed"), ("b 7", "regressed"), ("b 5", "unchanged")]
)
def test_a_metric_that_must_stay_the_same_regresses_either_way(lab, level, verdict):
    lab.start_lab(samples=10)
    lab.add_test(TEST.format(samples=10, more="").replace("higher", "same"))
    lab.change(level)
    lab.run("--base", "HEAD~")
    comparison = lab.result()["comparison"]
    assert comparison["verdict"] == verdict
    assert [each["verdict"] for each in comparison["changes"] if each["target"] == "b"] == [verdict]
    declared = lab.result()["definition"]["metrics"]
    assert {each["better"] for each in (*declared, *comparison["changes"])} == {"same"}


def test_an_own_measure_that_groups_by_sample_sees_a_loss_within_the_samples(project):
    wobble = """
        def wobble(c):
            runs = set(c["sample"])
            return sum(c["e"][c["sample"] == run].std() for run in runs) / len(runs)
    """
    definition = """
        command: bash {source}/program.sh {sample}
        samples: 7
        metrics: {wobble: {measure: "m.py:wobble", better: lower}}
    """
    project.add_test(definition, files={"m.py": wobble})
    project.write("program.sh", "echo e; echo $1; echo $1.001")
    project.commit()
    project.write("program.sh", "echo e; echo $((9 - $1))00; echo $((9 - $1))00.1")
    assert project.run("--base", "HEAD").returncode == 1
