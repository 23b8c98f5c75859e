import re

import pytest

from tests.support.processes import wait_until

pytestmark = pytest.mark.slow
ON_A_NODE = "[[ -z $PBS_JOBID ]] ||"


def doctor(project, *more):
    """The exit code, each subject's level, and all that was printed."""
    ran = project.benchwarden("doctor", *more)
    assert not list(project.state.iterdir())
    rows = re.findall(r"(?m)^(ok|warning|error) +(state folder|\w+) ", ran.stdout)
    return ran.returncode, {subject: level for level, subject in rows}, ran.stdout


def test_this_machine_passes_without_a_project(project):
    code, levels, printed = doctor(project)
    assert code == 0, printed
    assert {levels[each] for each in ("git", "locks", "job", "python", "cancelling")} == {"ok"}


@pytest.mark.parametrize("scheduler", ["slurm", "htcondor", "sge", "lsf"], indirect=True)
def test_a_sound_platform_passes_with_one_job_that_is_gone_afterwards(lab, scheduler):
    on_slurm = scheduler.executor == "slurm"
    lab.set_up(setup="true", launcher=None if on_slurm else "sh -c 'yes rank | head -{ranks}'")
    lab.project.add_test("command: 'true'\nresources: {ranks: 64, memory: 900G}")
    code, levels, printed = doctor(lab.project, "--platform", "hpc")
    assert code == 0, printed
    checked = ("state folder", "setup", "python", "launcher", "polling", "cancelling")
    assert {levels[each] for each in checked} == {"ok"}
    assert "It starts 2 ranks." in printed
    assert not scheduler.jobs()


@pytest.mark.parametrize("scheduler", ["pbs"], indirect=True)
@pytest.mark.parametrize(
    ("settings", "shims", "subject", "advice"),
    [
        ({"setup": "module lode gcc"}, {}, "setup", "module: command not found. Fix `setup`"),
        ({"setup": f"{ON_A_NODE} false"}, {}, "setup", "must work on the nodes too"),
        ({"launcher": "mpirunn -n {ranks}"}, {}, "launcher", "mpirunn: command not found"),
        ({"launcher": "true"}, {}, "launcher", "It starts 0 ranks, not 1"),
        ({"options": "-l mem=1gb"}, {}, "job", 'cannot be used with "select"'),
        ({}, {"qsub": 'sed /^exec/d | $REAL "$@"'}, "state folder", "`state`"),
        ({}, {"git": "echo git version 1.8.3.1"}, "git", "1.8.3.1 is too old"),
    ],
)
def test_a_fault_is_named_with_what_to_change(lab, settings, shims, subject, advice):
    lab.set_up(**settings)
    for name, script in shims.items():
        lab.shim(name, script)
    code, levels, printed = doctor(lab.project, "--platform", "hpc")
    assert (code, [each for each in levels if levels[each] == "error"]) == (3, [subject]), printed
    assert advice in printed
    lab.scheduler.wait_until_empty()


@pytest.mark.parametrize("scheduler", ["pbs"], indirect=True)
def test_a_status_command_that_does_not_work_is_found(lab):
    lab.set_up(grace="1m")
    lab.shim("qstat", "echo 'qstat: ask the portal' >&2; exit 1")
    code, levels, printed = doctor(lab.project, "--platform", "hpc")
    assert (code, levels["polling"]) == (3, "error")
    assert "ask the portal" in printed


@pytest.mark.parametrize("scheduler", ["sge"], indirect=True)
def test_a_job_that_does_not_start_is_explained_by_the_scheduler_and_cancelled(lab, scheduler):
    lab.set_up(options="-l arch=vax")
    code, levels, printed = doctor(lab.project, "--platform", "hpc", "--max-wait", "1s")
    assert (code, levels["job"]) == (3, "error")
    assert "arch=vax" in printed.partition("has not started")[2]
    assert not scheduler.jobs()


@pytest.mark.parametrize("scheduler", ["lsf"], indirect=True)
def test_an_interrupted_doctor_leaves_no_job(lab, scheduler):
    lab.set_up(options="-H")
    lab.drivers.append(process := lab.project.start("doctor", "--platform", "hpc"))
    wait_until(scheduler.jobs)
    process.terminate()
    lab.end(process, code=130)
    scheduler.wait_until_empty()
