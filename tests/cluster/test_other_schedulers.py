"""PBS and LSF, against stand-ins that run a job at once. The real ones are not to be had."""

import pytest

SUBMIT = """#!/bin/bash
cd "$(dirname "$0")"; echo "$@" > arguments; tee script > "$$.job"
PBS_JOBID=$$ LSB_JOBID=$$ bash "$$.job"
echo "%s"
"""
STAND_INS = {
    "pbs": {"qsub": SUBMIT % "$$", "qstat": "#!/bin/sh\necho '{}'"},
    "lsf": {
        "bsub": SUBMIT % "Job <$$> is submitted to queue <short>.",
        "bjobs": "#!/bin/sh\necho '{\"RECORDS\": []}'",
    },
}


@pytest.mark.parametrize(
    ("executor", "directive", "flags"),
    [
        ("pbs", "#PBS -q short", "-l select=1:ncpus=6:mpiprocs=3:ngpus=1:mem=2048mb -x y"),
        ("lsf", '#BSUB -q "short"', "-n 6 -R span[hosts=1] -gpu num=1 -M 2048MB -x y"),
    ],
)
def test_a_job_is_asked_for_in_the_schedulers_words(project, executor, directive, flags):
    for name, text in STAND_INS[executor].items():
        project.write(f"bin/{name}", text).chmod(0o755)
    project.write("benchwarden.yml", "platforms: {hpc: {queue: short, options: -x y}}")
    project.add_test(
        "samples: 2\ncommand: echo x; echo '{launcher}'\n"
        "resources: {cpus: 2, ranks: 3, gpus: 1, memory: 2G}"
    )
    path = {"PATH": f"{project.root / 'bin'}:{project.env['PATH']}"}
    ran = project.run("--platform", "hpc", "--executor", executor, env=path)
    assert ran.returncode == 0, ran.stdout
    assert project.result()["samples"]["done"] == 2
    assert flags in (project.root / "bin/arguments").read_text()
    assert directive in (project.root / "bin/script").read_text()


def test_a_scheduler_that_is_not_there_is_an_error(project):
    project.add_test("command: 'true'")
    assert project.run("--executor", "lsf").returncode == 3
    assert "is not on PATH" in project.result()["reason"]
