import json
import sys

import pytest

from tests.support.processes import is_alive, lines_of, wait_until

# Each sample waits until `n` are there, so the pool must run that many; then counts them.
COMPANY = """
    samples: 8
    resources: {cpus: %d, time: 1m}
    command: |
      mkdir -p {work}/now {work}/began; touch {work}/now/{sample} {work}/began/{sample}
      until (( $(ls {work}/began | wc -l) >= %d )); do sleep 0.01; done; sleep 0.05
      echo at_once threads cpus; echo $(ls {work}/now | wc -l) $OMP_NUM_THREADS {cpus}
      rm {work}/now/{sample}
"""


@pytest.mark.parametrize(("cpus", "at_once"), [(1, 4), (2, 2), (8, 1)])
def test_the_pool_shares_its_cpus_among_samples(project, cpus, at_once):
    project.add_test(COMPANY % (cpus, at_once))
    assert project.run("-j", 4).returncode == 0
    rows = project.samples()
    assert max(int(row["at_once"]) for row in rows) == at_once
    assert {(row["threads"], row["cpus"]) for row in rows} == {(str(cpus), str(cpus))}


def test_the_time_limit_ends_the_whole_process_tree(project):
    escape = "{python} -ISc 'import os, time; os.setsid(); time.sleep(600)'"
    noted = "& echo $! >> {source}/../pids"
    lines = ["trap '' TERM", f"sleep 600 {noted}", f"{escape} {noted}"]
    if sys.platform == "linux":  # only there can an orphan in another session be found
        lines += [f"({escape} {noted})"]
    project.add_test(json.dumps({"command": [*lines, "wait"], "resources": {"time": "4s"}}))
    assert project.run().returncode == 3
    assert "time limit of 4 s" in project.result()["failed_samples"][0]["reason"]
    pids = lines_of(project.root.parent / "pids")
    assert len(pids) == len(lines) - 1
    wait_until(lambda: not any(map(is_alive, pids)))


def test_what_a_sample_leaves_in_the_background_is_ended(project):
    project.add_test("command: sleep 600 & echo $! > {source}/../pid")
    assert project.run().returncode == 0
    wait_until(lambda: not is_alive(lines_of(project.root.parent / "pid")[0]))


def test_each_sample_starts_in_an_empty_folder_and_only_chosen_files_are_kept(project, tmp_path):
    project.add_test("""
        targets: [../a]
        samples: 3
        keep: ["*.pdb", traj]
        command: |
          test -z "$(ls -A)"
          mkdir traj locked; echo {sample} | tee best.pdb big.dcd traj/1 locked/x; chmod 0 locked
    """)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert project.run("-j", 1, env={"TMPDIR": str(scratch)}).returncode == 0
    kept = project.out / "t/kept/default/%2E.%2Fa"
    found = sorted(str(path.relative_to(kept)) for path in kept.rglob("*") if path.is_file())
    assert found == [f"1-{n}/{name}" for n in (1, 2, 3) for name in ("best.pdb", "traj/1")]
    assert (kept / "1-2/best.pdb").read_text() == "2\n"
    assert not list(scratch.iterdir())


def test_the_number_of_files_does_not_grow_with_the_samples(project):
    def files_after(samples):
        project.add_test(f"samples: {samples}\ncommand: echo x; echo 1; touch junk")
        assert project.run("--id", samples).returncode == 0
        return len([*project.out.rglob("*"), *(project.state / f"runs/{samples}").rglob("*")])

    assert files_after(2) == files_after(200)


def test_no_token_reaches_a_sample_a_script_or_a_build(project):
    project.write(
        "benchwarden.yml",
        """
        build: env > ../build.env
        platforms: {lab: {env: [LM_LICENSE_FILE], setup: export FROM_SETUP=yes}}
        """,
    )
    project.add_test(
        "command: env > {source}/../sample.env\nenv: {MODE: fast}",
        files={"4.look.sh": 'env > "$BENCHWARDEN_SOURCE/../script.env"'},
    )
    secrets = ["GITHUB_TOKEN", "ACTIONS_RUNTIME_TOKEN", "INPUT_TOKEN", "CONDA_TOKEN", "MY_PAT"]
    env = dict.fromkeys(secrets, "hush") | {"LM_LICENSE_FILE": "27000@lab"}
    assert project.run("--platform", "lab", env=env).returncode == 0
    for name in ("build", "sample", "script"):
        seen = (project.root.parent / f"{name}.env").read_text()
        assert "hush" not in seen
        assert {"LM_LICENSE_FILE=27000@lab", "FROM_SETUP=yes", "MODE=fast"} <= set(seen.split())


def test_a_machine_without_the_gpus_is_an_error_and_not_a_failure(project):
    project.add_test("command: 'true'\nresources: {gpus: 2}")
    assert project.run(env={"CUDA_VISIBLE_DEVICES": "0"}).returncode == 3
    assert project.result()["state"] == "error"
    assert "needs 2 GPUs" in project.result()["reason"]
