"""A sample that exits with 75 runs again with its seed, a few times and visibly."""

import json

from tests.support.processes import lines_of


def add_test(project, tmp_path, failures):
    """The second sample fails that many times, and counts its starts in its checkpoint."""
    project.write("benchwarden.yml", "platforms: {here: {retries: 1}}")
    project.add_test(f"""
        samples: 3
        keep: ["*.txt"]
        allowed_failed_samples: 1
        command: |
          echo >> {{checkpoint}}/starts; starts=$(wc -l < {{checkpoint}}/starts)
          if (( {{sample}} == 2 )); then echo {{seed}} >> '{tmp_path}/seeds'; fi
          if (( {{sample}} == 2 && starts <= {failures} )); then
            touch broken.txt; echo x; echo 99; echo out of pty devices >&2; exit 75
          fi
          echo x; echo $starts
    """)


def test_it_runs_again_with_its_seed_and_checkpoint(project, tmp_path):
    add_test(project, tmp_path, failures=1)
    ran = project.run()
    assert ran.returncode == 0, ran.stdout
    [seed] = set(lines_of(tmp_path / "seeds"))
    assert f"sample 2 said that its machine failed (exit 75), and runs again with seed {seed}" in (
        ran.stdout
    )
    assert [row["x"] for row in project.samples()] == ["1", "2", "1"]
    assert project.result()["samples"] == {"planned": 3, "done": 3, "failed": 0}
    assert project.result()["warnings"][-1].endswith("Its log ends with: out of pty devices.")
    assert seed in (project.out / "t/logs/retried-samples.log").read_text()
    assert not list(project.out.rglob("broken.txt"))


def test_the_tries_count_over_legs_and_start_anew_in_another_attempt(project, tmp_path):
    add_test(project, tmp_path, failures=3)
    run = ("--id", "r", "--platform", "here")
    assert project.run(*run).returncode == 3
    assert project.result()["state"] == "error"
    assert "machine failed (exit 75) 2 times" in project.result()["reason"]

    # Without these, it is as if the driver had been killed just after the last try.
    folder = project.state / "runs/r"
    for file in folder.glob("ended*"):
        file.unlink()
    for file in folder.glob("tests/t/journal/driver-*"):
        kept = [line for line in lines_of(file) if json.loads(line)["kind"] != "breakdown"]
        file.write_text("".join(f"{line}\n" for line in kept))
    assert project.run(*run).returncode == 3
    assert len(lines_of(tmp_path / "seeds")) == 2

    assert project.run(*run).returncode == 0
    assert [row["x"] for row in project.samples()] == ["1", "4", "1"]


def test_one_side_of_a_timed_comparison_can_run_again_alone(project, tmp_path):
    project.write("p.sh", f"if mkdir '{tmp_path}/once'; then exit 75; fi; echo x; echo 1")
    project.add_test("""
        samples: 3
        command: bash {source}/p.sh
        metrics: {time: {measure: mean, column: wall_seconds, tolerance: 1000}}
    """)
    project.run("--base", project.commit())
    assert project.result()["samples"]["failed"] == 0
    assert project.result()["comparison"]["changes"][0]["samples"] >= 3
    assert "1 sample said that the machine failed" in project.result()["warnings"][-1]
