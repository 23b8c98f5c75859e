import csv
import hashlib
import json
import shlex
import shutil

from tests.support.processes import lines_of

TEST = """
    targets: [a, b]
    samples: 3
    command: echo x; echo $(( {seed} % 1000 + $(cat {source}/offset) + $(cat {test}/input) ))
    metrics: {m: {measure: mean, column: x}}
"""


def original(project):
    project.add_test(TEST, "min_m\n0", files={"input": "1"})
    project.write("offset", "0")
    project.commit()
    assert project.run().returncode == 0


def test_the_capture_holds_files_checksums_seeds_and_exact_commands(project):
    original(project)
    protocol = project.out / "t/protocol"
    assert (protocol / "test/input").read_text() == "1"
    inputs = json.loads((protocol / "capture.json").read_text())["inputs"]
    assert inputs["input"] == hashlib.sha256(b"1").hexdigest()
    commands = [json.loads(line) for line in lines_of(protocol / "commands.jsonl")]
    assert [str(each["seed"]) for each in commands] == [row["seed"] for row in project.samples()]
    assert all(f"$(( {each['seed']} % 1000" in each["command"] for each in commands)


def test_a_replay_uses_the_captured_commit_however_the_checkout_has_moved_on(project):
    original(project)
    project.write("offset", "5")
    project.add_test("broken: [", files={"input": "9"})
    project.commit()
    ran = project.benchwarden("replay", project.out)
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "Nothing differs.")


def test_a_replay_has_the_edits_that_were_not_committed(project):
    original(project)
    project.git("config", "diff.noprefix", "true")
    project.write("offset", "5")
    project.run()
    project.write("offset", "7")
    ran = project.benchwarden("replay", project.out)
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "Nothing differs.")
    assert (project.root / "offset").read_text() == "7"


def test_a_replayed_comparison_shows_no_cutoff_that_was_not_judged(project):
    project.add_test(
        TEST.replace("samples: 3", "samples: 20").replace("x}", "x, better: higher}"),
        "min_m\n0",
        files={"input": "1"},
    )
    project.write("offset", "5000")
    project.commit()
    project.write("offset", "0")
    assert "not needed" in project.run("--base", "HEAD").stdout
    said = project.benchwarden("replay", project.out).stdout
    assert ("m of a" in said, "not needed" in said, "at least" in said) == (True, False, False)


def test_a_replayed_regression_makes_no_second_draw_that_the_comparison_did_not(project):
    noisy = TEST.replace("samples: 3", "samples: 12").replace("x}", "x, better: higher}")
    project.add_test(noisy, "min_m\n4000", files={"input": "1"})
    project.write("offset", "5000")
    project.commit()
    project.write("offset", "0")
    project.commit()
    assert project.run("--base", "HEAD~1", "--full").returncode == 1
    said = project.benchwarden("replay", project.out).stdout
    assert "second draw" not in said
    assert "What differs" not in said


def test_elsewhere_a_replay_uses_the_captured_test_and_says_what_differs(project):
    original(project)
    shutil.rmtree(project.root / ".git")
    shutil.rmtree(project.root / "scientific")
    project.write("offset", "5")
    said = project.benchwarden("replay", project.out / "t").stdout
    first = project.samples()[0]
    assert "the commit was " in said
    assert "the rows of 6 of 6 samples differ" in said
    assert f"(seed {first['seed']}): x was {first['x']} and is {int(first['x']) + 5}" in said
    assert "m of a was " in said


def test_one_sample_of_a_scripted_test_is_replayed_alone(project, tmp_path):
    calls = tmp_path / "calls"
    submit = (
        "import benchwarden\nrun = benchwarden.current_run()\n"
        f"run.submit('echo {{seed}} >> {calls}; echo x; echo %d' % run.seed, samples=4)"
    )
    project.add_test(files={"1.submit.py": submit})
    project.run()
    assert "numpy" in project.result()["environment"]["packages"]
    seed = project.samples()[2]["seed"]
    ran = project.benchwarden("replay", project.out, "--seed", seed)
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "Nothing differs.")
    assert lines_of(calls)[4:] == [seed]
    assert project.benchwarden("replay", project.out, "--seed", 0).returncode == 2


def test_a_replay_never_overwrites_its_original(project):
    original(project)
    assert project.benchwarden("replay", project.out, "--out", project.out).returncode == 2


COMPARED = """
    targets: [a]
    samples: 20
    command: echo x y; echo $(( {seed} % 1000 + $(cat {source}/x) )) $(cat {test}/y)
    under_test: y
    metrics: {m: {measure: mean, column: x, better: higher}}
"""


def replayed(project, *words):
    """The last two lines, and the one row that ran."""
    ran = project.benchwarden("replay", *words)
    assert ran.returncode == 0, ran.stdout
    folder = project.root / ("benchwarden-replay" + "-base" * ("--base" in words))
    [row] = csv.DictReader((folder / "t/samples.csv").read_text("utf-8-sig").splitlines())
    return ran.stdout.splitlines()[-2:], row


def test_the_printed_commands_replay_the_first_differing_pair_of_a_confirmed_red(project):
    project.add_test(COMPARED, files={"y": "1"})
    project.write("x", "5000")
    project.commit()
    base = project.git("rev-parse", "HEAD")
    project.run("--rev", "HEAD")
    project.write("x", "0")
    project.commit()
    said = project.run("--base", "HEAD~").stdout
    comparison = project.result()["comparison"]
    assert comparison["recheck"] == "confirmed"
    seed, commands = (comparison["first_difference"][key] for key in ("seed", "commands"))
    assert all(command in said for command in commands)
    x = seed % 1000

    (same, pair), row = replayed(project, *shlex.split(commands[0])[2:])
    assert (same, row["x"]) == ("Nothing differs.", str(x))
    assert pair.endswith(f"base, row 1 is the first to differ: x is {x} here and {x + 5000} there.")

    (same, pair), row = replayed(project, *shlex.split(commands[1])[2:])
    assert (same, row["x"], row["commit"]) == ("Nothing differs.", str(x + 5000), base)
    assert pair.endswith(f"head, row 1 is the first to differ: x is {x + 5000} here and {x} there.")


def test_a_seed_beyond_samples_is_replayed_on_either_side(project):
    # The column y changes, and x has a tiny loss on some seeds, so the sampling goes on.
    test = COMPARED.replace("$(cat {source}/x)", "{seed} % 7 / 6 * -$(cat {test}/y)")
    test = test.replace("samples: 20", "samples: 10\n    max_samples: 20")
    project.add_test(test, files={"y": "1"})
    project.commit()
    project.add_test(test, files={"y": "2"})
    project.run("--base", "HEAD")
    assert project.result()["definition"]["samples"] == 10
    seed = next(row["seed"] for row in project.samples() if row["sample"] == "20")

    for flags, y in (((), "2"), (("--base",), "1")):
        (same, _), row = replayed(project, project.out, "--seed", seed, *flags)
        assert (same, row["seed"], row["y"]) == ("Nothing differs.", seed, y)
    assert project.benchwarden("replay", project.out).stdout.endswith("Nothing differs.\n")
    assert "--seed" in project.benchwarden("replay", project.out, "--base").stdout
