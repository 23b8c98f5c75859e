import json

from tests.support.processes import lines_of

# A tenth of a second on 360 CPUs is 0.01 CPU hours.
TEST = (
    "samples: %d\nresources: {cpus: 360}\n"
    "command: echo {target} >> $(dirname {source})/calls; sleep 0.1"
)


def test_a_run_that_would_exceed_its_budget_is_stopped_and_next_time_refused(project):
    project.write("benchwarden.yml", "max_cpu_hours: 50")
    project.add_test(TEST % 10_000)
    project.commit()
    assert project.run().returncode == 3
    assert project.result()["state"] == "error"
    assert "over its max_cpu_hours of 50" in project.result()["reason"]
    calls = len(lines_of(project.root.parent / "calls"))
    assert 10 <= calls < 100

    assert project.run().returncode == 3
    assert "an earlier run of this commit" in project.result()["reason"]
    assert "over its max_cpu_hours" in project.run("--dry-run").stdout
    assert len(lines_of(project.root.parent / "calls")) == calls


def test_a_slow_commit_does_not_refuse_the_one_that_fixes_it(project):
    project.write("benchwarden.yml", "max_cpu_hours: 1")
    project.add_test("samples: 2\ncommand: 'true'")
    project.commit("Slow")
    project.run()
    [file] = project.state.glob("timings/*.json")
    slow = {"means": [["default", "default", 3600]]}
    file.write_text(json.dumps(json.loads(file.read_text()) | slow))
    assert project.run().returncode == 3

    project.commit("Quick")
    assert project.run().returncode == 0


def test_gpu_hours_have_a_budget_that_a_pull_request_cannot_raise(project):
    project.write("benchwarden.yml", "max_gpu_hours: 1000")
    trusted = project.write("trusted.yml", "max_gpu_hours: 0.001")
    project.add_test("samples: 1000\nresources: {gpus: 1}\ncommand: sleep 0.1")
    assert project.run("--settings", trusted, env={"CUDA_VISIBLE_DEVICES": "0"}).returncode == 3
    assert "over its max_gpu_hours of 0.001" in project.result()["reason"]


def test_a_dry_run_shows_commands_and_cost_and_runs_nothing(project):
    project.add_test(TEST % 1000)
    shown = project.run("--dry-run", "--executor", "slurm").stdout
    assert f"$ echo default >> $(dirname '{project.root}')/calls" in shown
    assert "1,000 samples" in shown
    assert "--cpus-per-task=360" in shown
    assert "cost: unknown" in shown
    assert not any(
        path.exists() for path in (project.root.parent / "calls", project.out, project.state)
    )

    project.run("--debug")
    per_sample = project.result()["cpu_hours"] / 2
    estimate = project.run("--dry-run").stdout.partition("cost: about ")[2].split()[0]
    assert abs(float(estimate) / (1000 * per_sample) - 1) < 0.001
