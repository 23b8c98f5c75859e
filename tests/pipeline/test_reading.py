"""The key `read`, and `by` with a column, in whole runs."""

import shlex

import pytest

from tests.support.tools import program

MEAN = "deterministic: true\nmetrics: {e: {measure: mean, column: e, better: same}}\n"
SECRET = "made-up&secret-4242"


def values(project):
    return {key: each["value"] for key, each in project.metrics().items()}


def python(code):
    return f"command: |\n  {{python}} -c {shlex.quote(code)}\n"


@pytest.mark.parametrize("options", [[], ["--untrusted"]])
def test_a_compressed_file_under_the_programs_own_name_is_read(project, options):
    program("bwrap")
    project.add_test(
        "targets: ['a[1]']\n"
        "command: mkdir out; echo chatter; printf 'E is 3\\nE is 1\\n' | xz > out/{target}-$$.xz\n"
        "read: {file: 'out/{target}-*.xz', values: {e: {pattern: 'is (.*)', take: all}}}\n" + MEAN
    )
    project.commit()

    assert project.run(*options).returncode == 0
    assert values(project) == {("a[1]", "e"): 2}


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("'true'", "came with the code"),
        ("echo e > a.dat; echo e > b.dat", "2 files that match"),
        ("ln -sf OUTSIDE old.dat", "is a link"),
    ],
)
def test_only_a_file_that_the_sample_wrote_is_read(project, tmp_path, command, problem):
    for file in (project.root / "old.dat", tmp_path / "outside"):
        file.write_text("e\n1\n")
    command = command.replace("OUTSIDE", str(tmp_path / "outside"))
    project.add_test(f"workdir: source\ncommand: {command}\nread: {{file: '*.dat'}}\n{MEAN}")
    project.commit()

    project.run()

    assert project.result()["state"] == "script failed"
    assert problem in project.result()["reason"]


@pytest.mark.parametrize(
    ("code", "is_read"),
    [
        ("import gzip; gzip.open('out', 'wt').write('e,key\\n1,' + key)", True),
        ("open('out', 'w', encoding='utf-16').write('e,key\\n1,' + key)", False),
        ("import numpy; numpy.savez_compressed(open('out', 'wb'), e=[1], key=[key])", False),
        (
            "import openpyxl; b = openpyxl.Workbook(); b.active.append(['e', 'key']); "
            "b.active.append([1, key]); b.save('out')",
            False,
        ),
        (
            "import h5py; f = h5py.File('out', 'w'); f['e'] = [1]; "
            "f.create_dataset('key', data=[(9 * key).encode()], dtype='S300', compression='gzip')",
            True,
        ),
        ("import numpy; numpy.savez_compressed(open('out', 'wb'), e=[1])", True),
    ],
)
def test_a_secret_in_a_binary_output_is_never_published(project, code, is_read):
    command = python(f"import os; key = os.environ['API_TOKEN']; {code}")
    project.add_test(f"env: [API_TOKEN]\n{command}read: {{file: out}}\n{MEAN}")

    done = project.run(env={"API_TOKEN": SECRET})

    assert (done.returncode == 0, "holds a secret" in done.stdout) == (is_read, not is_read)
    files = (each for each in project.out.rglob("*") if each.is_file())
    assert not [each for each in files if b"secret-4242" in each.read_bytes()]


def test_a_failed_sample_says_which_keys_would_read_it(project):
    project.add_test(f"command: printf 'e = 3\\ne = 1\\n'\n{MEAN}")
    project.run()
    assert "the last of 2 matches: `read: {values: {e: {pattern: " in project.result()["reason"]


def compare(project, before, after):
    project.write("out.txt", before)
    base = project.commit()
    project.write("out.txt", after)
    project.commit()
    project.run("--base", base)
    return project.result()


def test_an_edit_of_a_pattern_cannot_hide_a_loss_but_a_new_value_is_free(project):
    def define(patterns):
        project.add_test(
            f"command: cat {{source}}/out.txt\nread: {{values: {{{patterns}}}}}\n{MEAN}"
        )

    define("e: 'final (.*)'")
    project.write("out.txt", "start 5\nfinal 1\n")
    base = project.commit()
    define("e: 'final (.*)', s: 'start (.*)'")
    project.commit()
    assert project.run("--base", base).returncode == 0

    define("e: 'start (.*)'")
    project.write("out.txt", "start 5\nfinal 2\n")
    project.commit()
    project.run("--base", base)
    assert project.result()["state"] == "inconclusive"
    assert "redefines the metric e" in project.result()["reason"]


def test_an_edit_of_what_a_script_reads_is_not_judged(project):
    script = {"2.analyze.sh": "true"}
    project.add_test("command: echo 1 2\nread: {columns: [a, b]}", files=script)
    base = project.commit()
    project.add_test("command: echo 1 2\nread: {columns: [b, a]}")
    project.commit()
    project.run("--base", base)
    assert "edits `read`" in project.result()["reason"]


SPARSE = """
    command: cat {source}/out.txt
    deterministic: true
    read: {missing: skip}
    metrics:
      loss: {measure: mean, column: loss, better: lower}
      val: {measure: max, column: val, better: lower}
"""


def test_each_metric_of_a_sparse_log_has_its_own_rows(project):
    project.add_test(SPARSE)
    log = "loss,val\n3,NA\n,9\n1,\nN/A,4\n"

    result = compare(project, log, log.replace(",9", "2,"))

    assert values(project) == {("default", "loss"): 2, ("default", "val"): 4}
    assert result["state"] == "inconclusive"
    assert "rows" in result["reason"]


@pytest.mark.parametrize("log", ["loss,val\n3,\n1,\n", "loss,val\n3,nan\n1,4\n"])
def test_a_sparse_log_needs_a_value_and_may_have_no_nan(project, log):
    project.add_test(SPARSE)
    project.write("out.txt", log)
    project.run()
    assert project.result()["state"] == "script failed"


CLASSES = """
    command: cat {source}/out.txt
    deterministic: true
    metrics:
      right: {measure: accuracy, x: guess, y: kind, over: rows, by: kind}
      precision: {measure: precision, x: guess, y: kind, over: rows, by: kind}
"""
GUESSES = "kind,guess\ncat,cat\ncat,cat\ndog,dog\ndog,cat\nowl,owl\n"


def test_a_loss_in_one_class_is_named_also_in_stored_results(project, tmp_path):
    project.add_test(CLASSES)
    project.write("out.txt", GUESSES)
    project.benchwarden("run", "--out", tmp_path / "before")

    result = compare(project, GUESSES, GUESSES.replace("dog,dog", "dog,owl"))

    assert values(project) == {
        ("cat", "right"): 1,
        ("dog", "right"): 0,
        ("owl", "right"): 1,
        ("cat", "precision"): 2 / 3,
        ("dog", "precision"): 0,
        ("owl", "precision"): 0.5,
    }
    worse = {
        (c["target"], c["metric"])
        for c in result["comparison"]["changes"]
        if c["verdict"] == "regressed"
    }
    assert worse == {("dog", "right"), ("dog", "precision"), ("owl", "precision")}
    stored = project.benchwarden("compare", "t", tmp_path / "before", project.out)
    assert (stored.returncode, "dog" in stored.stdout) == (1, True)


def test_a_class_that_has_a_cutoff_must_be_there(project):
    project.add_test(CLASSES, "target right\ncat 1\nfox 1\n* -\n")
    project.write("out.txt", GUESSES)
    project.run()
    assert (project.result()["state"], "fox" in project.result()["reason"]) == ("failed", True)


@pytest.mark.slow
def test_noisy_classes_are_calibrated_and_compared(project):
    project.write(
        "guess.awk",
        """
        BEGIN { srand(seed); print "kind,guess"
          for (i = 0; i < 60; i++)
            print i % 3 "," (i + (rand() > (i % 3 ? 0.9 : 0.9))) % 3 }
        """,
    )
    project.add_test(
        "command: awk -v seed={seed} -f {source}/guess.awk\nsamples: 12\nmetrics:\n"
        "  recall: {measure: recall, x: guess, y: kind, over: rows, by: kind}\n"
        "  right: {measure: accuracy, x: guess, y: kind, over: rows, by: kind}\n"
    )
    base = project.commit()
    script = project.root / "guess.awk"
    script.write_text(script.read_text().replace(": 0.9", ": 0.1"))
    project.commit()

    project.run("--base", base, "--id", "seeded")

    changes = project.result()["comparison"]["changes"]
    assert {each["target"] for each in changes if each["verdict"] == "regressed"} == {"0"}
    project.benchwarden("calibrate", "t")
    rows = (project.root / "scientific/t/cutoffs").read_text().splitlines()
    assert {row.split()[0] for row in rows if row[:1].isdigit()} == {"0", "1", "2"}
