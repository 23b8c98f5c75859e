"""A program that keeps each seed's result outside the repository.

The base's times are set in its journal, so that nothing here depends on the machine's speed.
"""

import json

import pytest

PROGRAM = """
    kept=$RESULTS/$1
    [ -e "$kept" ] || echo $(($1 % 100 + $(cat "$(dirname "$0")/level"))) >"$kept"
    echo x; cat "$kept"
"""
TEST = """
    samples: 12
    command: bash -e {source}/program.sh {seed}
    env: [RESULTS]
    metrics: {x: {measure: mean, column: x, better: higher, tolerance: 500}}
"""


@pytest.mark.parametrize(("level", "code"), [(1000, 0), (0, 1)])
def test_a_result_cached_for_the_base_does_not_answer_for_the_head(project, tmp_path, level, code):
    (results := tmp_path / "results").mkdir()
    project.env["RESULTS"] = str(results)
    project.write("program.sh", PROGRAM)
    project.write("level", "1000")
    project.add_test(TEST)
    base = project.commit()
    project.write("level", f"{level}\n")
    project.commit()
    project.run("--rev", base, "--id", "stored")
    project.run("--base", base, "--id", "x")
    assert project.result()["comparison"]["behaviour"] == "identical"

    [journal] = project.state.glob("runs/x/tests/t/lanes/base/journal/*reused.jsonl")
    records = [json.loads(line) | {"seconds": 1000} for line in journal.read_text().splitlines()]
    journal.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert project.run("--base", base, "--id", "x").returncode == code
    assert "seems to cache its results by seed" in project.result()["reason"]
