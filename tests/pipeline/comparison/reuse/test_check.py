"""Stored samples, after a file outside git has changed."""

import json

import pytest

# A target's value is its line in the library, plus the commit's own, plus noise from the seed.
PROGRAM = """
    level=$(awk -v t=$1 '$1 == t {l += $2} END {print l + 0}' "$LIBRARY" "$(dirname "$0")/own")
    echo x seconds
    echo $level.$(($2 % 1000)) $RANDOM
"""
TEST = """
    targets: [a, b, c]
    command: bash {source}/program.sh {target} {seed}
    env: [LIBRARY]
    metrics:
      x: {measure: mean, column: x, better: lower}
      seconds: {measure: mean, column: seconds, better: none}
    samples: 9
"""


@pytest.fixture
def library(project, tmp_path):
    file = tmp_path / "library"
    file.write_text("b 12\n")
    project.env["LIBRARY"] = str(file)
    project.write("program.sh", PROGRAM)
    project.write("own", "")
    project.add_test(TEST)
    return file


def stored_values(project):
    [journal] = project.state.glob("bases/*/journal.jsonl")
    records = map(json.loads, journal.read_text().splitlines())
    return {int(float(each["output"].split()[2])) for each in records if each["kind"] == "sample"}


def test_a_timing_column_drops_no_base(project, library):
    project.run("--rev", project.commit(), "--id", "stored")
    project.run("--base", "HEAD", "--id", "x")
    spent = project.result()["comparison"]["spending"]
    assert (spent["reused_samples"], spent["samples"]) == (27, 27 + 27)


def test_a_drift_of_one_target_hides_no_loss(project, library):
    project.run("--rev", project.commit())
    library.write_text("b 8\n")
    project.write("own", "b 2\n")
    for _ in ("at first", "when it is gone through again"):
        assert project.run("--base", "HEAD", "--id", "x").returncode == 1
        result = project.result()
        assert "stored base were dropped, since sample" in result["reason"]
        assert "of target b now gives another x" in result["reason"]
        assert result["comparison"]["spending"]["reused_samples"] == 0
    assert stored_values(project) == {0, 8}


@pytest.mark.parametrize(
    "seconds", ["seconds", "host"], ids=["identical", "another column differs"]
)
def test_a_head_that_undoes_a_drift_of_a_few_seeds_is_not_judged_by_the_stored_base(
    project, library, seconds
):
    """The library lists the seeds that have got better. They lie between those that √n picks."""
    project.write(
        "program.sh",
        f"""
        gain=$(cat "$LIBRARY" "$(dirname "$0")/own" | grep -cx $2)
        echo x {seconds}
        echo $(($2 % 1000 - gain % 2 * 500)) $RANDOM
        """,
    )
    test = TEST.replace("[a, b, c]", "[a]").replace("samples: 9", "samples: 25")
    project.add_test(test.replace("column: seconds", "column: x"))
    project.run("--rev", project.commit(), "--id", "stored")
    by_value = [row["seed"] for row in sorted(project.samples(), key=lambda row: int(row["x"]))]
    library.write_text("".join(f"{seed}\n" for at, seed in enumerate(by_value) if at % 6 in (2, 3)))
    project.write("own", library.read_text())
    project.run("--base", "HEAD", "--id", "x")
    assert "stored base were dropped" in project.result()["reason"]
    assert project.result()["comparison"]["behaviour"] != "identical"


def test_a_tool_that_now_prints_another_unit_drops_the_base(project, library):
    project.write("program.sh", 'echo "x = 1.$(($2 % 1000)) $(cat $LIBRARY)"; echo seconds = 1')
    library.write_text("ms")
    project.run("--rev", project.commit(), "--id", "stored")
    library.write_text("us")
    assert project.run("--base", "HEAD", "--id", "x").returncode == 0
    assert "were dropped" in project.result()["reason"]


def test_a_deterministic_base_always_runs(project, library):
    project.add_test(TEST.replace("samples: 9", "deterministic: true").replace("{seed}", "0"))
    project.run("--rev", project.commit())
    library.write_text("b 8\n")
    project.write("own", "b 4\n")
    assert project.run("--base", "HEAD").returncode == 1


def test_a_crash_is_tried_on_the_base_although_it_is_cached(project, library):
    project.write("program.sh", f'    test -e "$LIBRARY" || exit 1{PROGRAM}')
    project.run("--rev", project.commit())
    library.unlink()
    project.run("--base", "HEAD")
    assert "So this change is not the cause" in project.result()["reason"]


def test_an_accepted_run_is_dropped_if_its_head_now_gives_other_rows(project, library):
    project.write("program.sh", PROGRAM.replace("l += $2", "l = l ? l * $2 : $2"))
    base = project.commit()
    project.write("own", "b 3\n")
    project.commit()
    assert project.run("--base", base).returncode == 1
    project.benchwarden("accept", "t", "--result", project.out, "--reason", "Meant")
    library.write_text("b 100\n")
    assert project.run("--base", base).returncode == 1
    assert "the accepted run were dropped" in project.result()["reason"]
    assert "rose from 10" in project.result()["reason"]
