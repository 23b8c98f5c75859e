"""A head that gives fewer, more or other rows than its base is another experiment."""

import numpy as np
import pytest

import benchwarden
from benchwarden.pipeline.comparison.analysis.summary import summarise
from tests.support.simulation import bisected, define, staged, synthetic, with_rows

EXACT = "command: cat {source}/out\ndeterministic: true\n"
RMSE = "metrics: {error: {measure: rmse, x: p, y: t}}\n"
EASY = "id,p,t\na,1,1.1\nb,2,2.1\nc,3,3.1\n"
ALL = EASY + "d,9,4\ne,0,5\n"
SKIPS = "def error(c): return max(abs(float(p) - t) for p, t in zip(c['p'], c['t']) if p != 'NA')"
SCRIPT = "import benchwarden\nrun = benchwarden.current_run()\nrows = run.rows('default')\n"
ADD = "run.add_rows([{'e': e}])"
ERRORS = "[abs(r['p'] - r['t']) for r in rows]"
RECORD = f"{SCRIPT}run.record('default', 'm', max({ERRORS}))"


def against(project, head, test=RMSE, base=ALL, files=None):
    project.add_test(EXACT + test, files=files)
    project.write("out", base)
    commit = project.commit()
    project.write("out", head)
    return project.run("--base", commit).returncode, project.result()["reason"]


def compared(project, test, base, head):
    """Each side is the count of rows in each sample of each target."""
    project.add_test(f"command: unused\nmetrics: {{m: {{measure: mean, column: x}}}}\n{test}")
    chance = np.random.default_rng(1)
    for name, side in {"base": base, "head": head}.items():
        rows = (
            f"t{target},{sample},{chance.normal()}\n"
            for target, counts in enumerate(side)
            for sample, count in enumerate(counts)
            for _ in range(count)
        )
        project.write(name, "target,sample,x\n" + "".join(rows))
    return benchwarden.compare(*(project.root / each for each in ("scientific/t", "base", "head")))


@pytest.mark.parametrize(
    ("head", "said"),
    [
        (EASY, "fewer rows: the row count fell from 5 to 3."),
        (ALL + "f,1,1\ng,1,1\n", "more rows: the row count rose from 5 to 7."),
        (
            EASY + "a,1,1.1\nb,2,2.1\n",
            "other rows: the count of the base's cases fell from 5 to 3.",
        ),
        (EASY + "f,1,1\ne,0,5\n", "other rows: the count of the base's cases fell from 5 to 4."),
    ],
)
def test_a_gain_on_other_rows_is_no_gain(project, head, said):
    code, reason = against(project, head)

    assert code == 4
    assert said in reason
    assert "`ignore: [rows]`" in reason
    assert {each["verdict"] for each in project.result()["comparison"]["changes"]} == {
        "inconclusive"
    }


@pytest.mark.parametrize(
    "head",
    ["id,p,t\ne,0,5\nd,9,4\n" + EASY.removeprefix("id,p,t\n"), ALL.replace("\n", "\nx")[:-1]],
)
def test_rows_that_are_reordered_or_all_renamed_pass_and_add_no_change(project, head):
    assert against(project, head)[0] == 0
    assert [each["metric"] for each in project.result()["comparison"]["changes"]] == ["error"]


def test_a_loss_stays_red_and_gives_the_counts_too(project):
    code, reason = against(project, "id,p,t\nd,9,4\n")

    assert code == 1
    assert "It also gives fewer rows: the row count fell from 5 to 1." in reason


@pytest.mark.parametrize(
    ("metric", "files", "head"),
    [
        ("measure: rmse, x: p, y: t, top: 2, score: t", {}, EASY),
        ("measure: 'm.py:error', better: lower", {"m.py": SKIPS}, EASY + "d,NA,4\ne,NA,5\n"),
        ("better: lower", {"2.analyze.py": RECORD}, EASY + "d,nan,4\ne,nan,5\n"),
        ("measure: sequence_recovery, x: id, y: id", {}, EASY + ",9,4\n,0,5\n"),
        (
            "better: lower",
            {"2.analyze.py": RECORD},
            EASY,
        ),
        (
            "measure: mean, column: e, better: lower",
            {"2.analyze.py": f"{SCRIPT}run.add_rows([{{'e': max({ERRORS})}}])"},
            EASY,
        ),
        (
            "measure: mean, column: e, better: lower",
            {"2.analyze.py": f"{SCRIPT}for e in {ERRORS}:\n if e < 9: {ADD}"},
            EASY + "d,99,4\ne,99,5\n",
        ),
    ],
    ids=[
        "top",
        "NA",
        "NaN",
        "blank labels",
        "recorded",
        "summarised by a script",
        "filtered by a script",
    ],
)
def test_rows_cannot_go_missing_unseen(project, metric, files, head):
    code, reason = against(project, head, f"metrics: {{m: {{{metric}}}}}", files=files)

    assert code == 4, reason
    assert "fell from 5 to 3" in reason


def test_a_target_without_rows_is_not_green(project):
    assert against(project, "id,p,t\n")[0] != 0


@pytest.mark.parametrize(
    "excuse",
    [
        RMSE + "ignore: [rows]",
        RMSE.replace("}}", "}, n: {measure: count, column: p, better: lower}}"),
    ],
)
def test_only_the_base_can_say_that_the_rows_may_differ(project, excuse):
    against(project, EASY)
    project.add_test(EXACT + excuse)

    assert project.run("--base", "HEAD").returncode == 4
    assert project.result()["goalposts"]["overruled"] == ["the number of rows"]
    assert against(project, EASY, excuse)[0] == 0


def test_accepting_clears_that_many_rows_and_no_more(project):
    against(project, EASY)

    project.benchwarden("accept", "t", "--result", project.out, "--reason", "d and e were wrong")

    assert project.run("--base", "HEAD").returncode == 0
    assert project.result()["state"] == "accepted"
    project.write("out", "id,p,t\na,1,1.1\n")
    assert project.run("--base", "HEAD").returncode == 4


def test_bisect_and_compare_find_dropped_rows(project):
    project.add_test(EXACT + RMSE)
    commits = [project.write("out", each) and project.commit() for each in (ALL, ALL, EASY, EASY)]

    found = project.benchwarden("bisect", "t", "--good", commits[0], "--bad", commits[-1])

    assert f'{commits[2][:7]} "Change" is the first bad commit' in found.stdout
    project.benchwarden("run", "--rev", commits[0], "--out", "old")
    project.run()
    assert project.benchwarden("compare", "t", "old", project.out).returncode == 4


def test_cutoffs_hold_only_for_the_rows_that_they_were_made_on(project):
    project.add_test(EXACT + RMSE)
    project.write("out", ALL)
    project.benchwarden("calibrate", "t")
    assert project.run().returncode == 0

    project.write("out", EASY)

    assert project.run().returncode == 4
    assert "its cutoff was made for 5 rows a sample, not 3" in project.result()["reason"]
    project.add_test(EXACT + RMSE + "ignore: [rows]")
    assert project.run().returncode == 0


@pytest.mark.parametrize(
    ("test", "base", "head", "differ"),
    [
        ("resample: rows", [[50]], [[49]], True),
        ("samples: 3", [[5, 5, 5]], [[4, 4, 4]], True),
        ("samples: 3", [[5, 5, 5], [7, 8, 7]], [[2, 2, 2], [8, 7, 7]], True),
        ("resample: targets", [[9]] * 12, [[9]] * 11 + [[8]], True),
        ("resample: targets", [[9], [8]] * 6, [[8], [9]] * 6, False),
        ("samples: 12", [[9, 8, 7] * 4], [[7, 9, 8, 8] * 3], False),
        ("samples: 12", [[5] * 12], [[5] * 20], False),
        ("deterministic: true", [[1] * 5], [[1] * 3], True),
    ],
)
def test_counts_are_held_against_their_own_scatter(project, test, base, head, differ):
    found = compared(project, test, base, head)

    assert any(each.is_row_count for each in found.changes) == differ
    assert ("fewer rows" in found.reason) == differ


def test_a_scattering_count_that_falls_is_found_despite_a_tolerance_and_bisected():
    test, chance = define(synthetic(2), 3), np.random.default_rng(0)
    healthy, harmful = with_rows(20), with_rows(20, t0=14)

    ended, _ = staged(test, healthy, harmful, chance)

    assert "fewer rows: the row count of t0 fell" in summarise(ended.look, 0.01).reason
    assert bisected(test, {0: healthy, 5: harmful}, chance, 8)[0].culprit == "5"
