"""Numbers that scripts record in a noisy test, whose noise shows on batches of the samples."""

from pathlib import PureWindowsPath

import pytest

from benchwarden.pipeline.engine.scripts import _with_moved_paths
from tests.support.levels import with_levels

# The noise follows from the sample's number, and `skew` gives a commit other noise.
PROGRAM = """
    read -r level skew <"$(dirname "$0")/level"
    x=$(awk -v n="$1" -v l="$level" -v s="$skew" 'BEGIN {print l + (n * 0.618 + s) % 1}')
    echo x; echo "$x"; echo "$x" >x.txt; echo "$x" >"$2/$1.out"
"""
TEST = """
    samples: {samples}
    command: bash -e {{source}}/program.sh {{sample}} {{work}}
    keep: [x.txt]
    env: [CALLS]
    metrics: {{r: {{better: lower}}}}
"""
SCRIPT = """
import os, statistics, benchwarden
run = benchwarden.current_run()
print(run.batch, file=open(os.environ["CALLS"], "a"))
xs = [row["x"] for row in run.rows()]
{more}
run.record("default", "r", {number})
"""
MEAN = "statistics.mean(xs)"


@pytest.fixture
def lab(project, tmp_path):
    with_levels(project, tmp_path / "calls", PROGRAM)

    def start(number=MEAN, samples=6, more="", script="2.analyze.py"):
        files = {script: SCRIPT.format(number=number, more=more)}
        project.add_test(TEST.format(samples=samples), files=files)
        return change(0)

    def change(level, skew=0):
        project.write("level", f"{level} {skew}\n")
        return project.commit()

    project.start_lab, project.change = start, change
    return project


@pytest.mark.slow
def test_a_loss_fails_and_noise_passes_with_a_resume_and_an_acceptance(lab):
    base = lab.start_lab()
    lab.change(0, skew=0.3)
    for runs in (2 * 7, 0):
        assert lab.run("--base", base, "--id", "x").returncode == 0
        assert lab.calls() == runs
    [change] = lab.result()["comparison"]["changes"]
    assert change["head"] != change["base"] and 0.1 < change["unnoticed"] < 0.6

    lab.change(50)
    assert lab.run("--base", base).returncode == 1
    assert "r rose from 0.496 to 50.5" in lab.result()["reason"]
    assert lab.benchwarden("accept", "t", "--result", lab.out, "--reason", "New.").returncode == 0
    lab.commit()
    lab.run("--base", base)
    assert lab.result()["state"] == "accepted"


def test_batches_leave_the_real_files_state_and_requests_alone(lab):
    more = """
pickled = __import__("pickle").loads((run.work / "pickle").read_bytes())
files = list(run.kept.glob("*/*/*/x.txt"))
assert len(files) == len(xs) and run.state.pop("fresh")
for file in [*files, run.work / "notes", run.state["notes"], pickled]:
    print(f"batch {run.batch}", file=open(file, "a"))
run.section(f"Of batch {run.batch}", "text")
if len(xs) < 6:
    run.fail("too few")
"""
    prepare = """
        import pickle, benchwarden
        run = benchwarden.current_run()
        (run.work / "pickle").write_bytes(pickle.dumps(str(run.work / "notes")))
        run.state.update(fresh=True, notes=run.work / "notes")
        run.state["notes"].write_text("")
        run.submit()
    """
    lab.add_test(files={"1.submit.py": prepare})
    lab.start_lab(more=more)
    assert (lab.run().returncode, lab.calls()) == (0, 7)
    [notes] = lab.state.rglob("notes")
    assert notes.read_text() == "batch 0\n" * 3
    assert {file.read_text().count("batch") for file in lab.out.rglob("x.txt")} == {1}
    assert "Of batch 1" not in (lab.out / "t/index.html").read_text()


@pytest.mark.parametrize(
    ("number", "samples", "script", "state", "said"),
    [
        ("statistics.stdev(xs) * 0 + max(xs)", 6, "9.finalize.py", "failed", "r rose"),
        ("statistics.pstdev(x * x for x in xs)", 12, "2.analyze.py", "failed", "r rose"),
        ("xs[5]", 6, "2.analyze.py", "inconclusive", "batch of 2 samples, 2.analyze.py failed"),
        (MEAN, 2, "2.analyze.py", "inconclusive", "2 samples cannot be split into batches"),
        (
            "sum(float(file.read_text()) for file in run.work.glob('*.out'))",
            3,
            "2.analyze.py",
            "inconclusive",
            "read the samples from `rows` and `kept`",
        ),
        ("len(xs)", 2, "2.analyze.py", "passed", "nothing worse"),
    ],
)
def test_what_small_batches_cannot_show_is_never_a_pass(lab, number, samples, script, state, said):
    base = lab.start_lab(number, samples, script=script)
    lab.change(50)
    lab.run("--base", base)
    assert (lab.result()["state"], said in lab.result()["reason"]) == (state, True), lab.result()


def test_a_batch_follows_a_windows_path_however_a_work_file_spells_it():
    old, new = PureWindowsPath("C:/run/work"), PureWindowsPath("C:/run/batch")
    content = rb"C:\run\work\a C:/run/work/b C:\\run\\work\\c"
    assert _with_moved_paths(content, old, new) == content.replace(b"work", b"batch")


def test_a_number_without_samples_is_not_judged_by_a_bare_tolerance(project):
    script = 'printf "record\ta\tr\t%s\n" $(<"$BENCHWARDEN_SOURCE/r") >>"$BENCHWARDEN_REQUESTS"'
    project.add_test("metrics: {r: {better: lower, tolerance: 1%}}", files={"1.run.sh": script})
    project.write("r", "1")
    project.commit()
    assert project.run("--base", "HEAD").returncode == 0
    project.write("r", "1.1")
    assert project.run("--base", "HEAD").returncode == 4
    assert "1.run.sh has no samples behind it" in project.result()["reason"]


def test_compare_and_bisect_judge_by_the_batches_too(lab, tmp_path):
    good = lab.start_lab(samples=3)
    lab.run()
    before = lab.out.rename(tmp_path / "before")
    lab.change(0, skew=0.3)
    culprit = lab.change(50)
    lab.run()
    assert lab.benchwarden("compare", "t", before, lab.out).returncode == 1
    (before / "t/protocol/batches.json").unlink()
    assert lab.benchwarden("compare", "t", before, lab.out).returncode == 4
    lab.benchwarden("bisect", "t", "--good", good, "--out", lab.out)
    assert lab.result()["bisection"]["culprit"] == culprit
