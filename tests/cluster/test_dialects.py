"""What each scheduler is asked, and how its answers are read."""

import shlex
from subprocess import CalledProcessError, CompletedProcess

import pytest

from benchwarden.definitions.project import Platform
from benchwarden.execution.backend import backend_class
from benchwarden.execution.cluster.dialect import CommandFailed
from benchwarden.execution.cluster.scheduler import Scheduler
from benchwarden.execution.worker.tasks import TaskSettings
from benchwarden.execution.worker.variables import Variables

LARGE = TaskSettings(Variables.allowed({}, None), 2, 3, 1, 6 * 1024**3, None, [], 1)
SMALL = TaskSettings(Variables.allowed({}, None), 1, 1, 0, None, None, [], 1)


def command(executor, needs, **settings):
    platform = Platform(executor=executor, **settings)
    return " ".join(Scheduler(backend_class(executor).dialect, platform).submit_command("N", needs))


def answering(**answers):
    """An answer is what a command prints, or its exit code, output and errors."""

    def ask(words):
        if isinstance(answer := answers.get(words[0], "me"), str):
            return answer
        code, printed, errors = answer
        raise CommandFailed(
            CompletedProcess(words, code, printed.encode(), errors.encode()), errors
        )

    return ask


@pytest.mark.parametrize(
    ("executor", "flags"),
    [
        ("slurm", "--ntasks=3 --cpus-per-task=2 --gres=gpu:1 --nodes=1 --mem-per-cpu=1024M"),
        ("pbs", "-l select=1:ncpus=6:mpiprocs=3:ngpus=1:mem=6144mb"),
        ("lsf", "-n 6 -R span[hosts=1] -gpu num=1 -M 6144MB -R rusage[mem=6144MB]"),
        ("sge", "-pe smp 6 -l gpu=1 -l mem_free=1024M"),
        ("htcondor", "request_cpus=6 request_gpus=1 request_memory=6144"),
    ],
)
def test_a_job_is_asked_for_in_the_schedulers_words(executor, flags):
    assert f"{flags} -y z" in command(executor, LARGE, options=["-y z"])


@pytest.mark.parametrize(
    ("executor", "own", "flags"),
    [
        ("pbs", {"cpus": "-l ncpus={total_cpus}"}, "null -l ncpus=6 -l ngpus=1 -l mem=6144mb"),
        ("pbs", {"memory": ""}, "null -l select=1:ncpus=6:mpiprocs=3:ngpus=1"),
        ("lsf", {"memory": "-R 'rusage[mem={memory_mb_per_cpu}]'"}, "num=1 -R rusage[mem=1024]"),
        ("sge", {"cpus": "-pe mpi {ranks}", "gpus": ""}, "y -pe mpi 3 -l mem_free=1024M"),
    ],
)
def test_a_platform_words_a_request_in_its_own_way(executor, own, flags):
    assert command(executor, LARGE, request=own).endswith(flags)


def test_a_request_is_made_only_for_what_a_test_needs():
    own = {"memory": "-l h_vmem={memory_mb}M", "gpus": "-l g={gpus}", "exclusive": "-l excl"}
    assert command("sge", SMALL, request=own) == command("sge", SMALL)


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("executor: sge, request: {cpus: '-pe smp {cpu}'}", "Did you mean 'cpus'?"),
        ("executor: sge, request: {cpus: -N mine}", "'request' cannot have -N"),
        ('executor: pbs, request: {cpus: "-l \'a"}', "quote that is not closed"),
        ("executor: htcondor, queue: short", "htcondor has no queues"),
    ],
)
def test_a_mistake_in_a_platform_is_refused_with_its_line(project, settings, problem):
    project.write("benchwarden.yml", f"platforms:\n  hpc: {{{settings}}}")
    project.add_test("command: 'true'")
    ran = project.run("--platform", "hpc")
    assert (ran.returncode, "line 2" in ran.stdout, problem in ran.stdout) == (2, True, True), ran


def test_an_lsf_account_is_a_project_and_no_user_group():
    terms = backend_class("lsf").dialect.terms(Platform(account="lab7", queue="short"), 90)
    assert shlex.split(" ".join(terms)) == ["-W", "90", "-q", "short", "-P", "lab7"]


@pytest.mark.parametrize("answer", ["No job found\n", (255, "", "No job found\n")])
def test_an_empty_lsf_queue_is_empty_whatever_the_exit_code(answer):
    assert backend_class("lsf").dialect.statuses(None, answering(bjobs=answer)) == {}


OUR_JOB = """Down on Monday
Job Id: 17.pbs.example.org
    Job_Name = ours
    job_state = R
    Variable_List = PS1=\\",NOTE=a
    job_state = F
\t,MORE=1

40 hours left
"""


def test_pbs_is_read_amid_a_sites_text_though_a_job_has_just_ended():
    ended = "qstat: 18.pbs Job has finished, use -x or -H to obtain historical job information\n"
    ask = answering(
        qselect="Down on Monday\n17.pbs\n18.pbs\n19[].pbs\n", qstat=(35, OUR_JOB, ended)
    )
    assert backend_class("pbs").dialect.statuses(None, ask)["ours"].active


@pytest.mark.parametrize(
    ("executor", "answers"),
    [
        ("pbs", {"qselect": "17.pbs\n18.pbs", "qstat": (1, OUR_JOB, "Connection refused")}),
        ("pbs", {"qselect": "17.pbs\n18.pbs", "qstat": OUR_JOB}),
        ("lsf", {"bjobs": (255, "", "LSF is down. Please wait...")}),
        ("lsf", {"bjobs": ""}),
        ("sge", {"qstat": "<job_info><queue_info>"}),
    ],
)
def test_half_an_answer_is_not_taken_for_the_queue(executor, answers):
    with pytest.raises((ValueError, CalledProcessError)):
        backend_class(executor).dialect.statuses(None, answering(**answers))


@pytest.mark.parametrize(
    ("executor", "program", "gone"),
    [
        ("pbs", "qdel", "qdel: Unknown Job Id 17.pbs"),
        ("lsf", "bkill", "Job <17>: Job has already finished"),
        ("sge", "qdel", 'denied: job "17" does not exist'),
        ("htcondor", "condor_rm", "Couldn't find/remove all jobs in cluster 17"),
    ],
)
def test_a_cancellation_counts_only_if_all_that_failed_had_ended(executor, program, gone):
    cancel = backend_class(executor).dialect.cancel
    cancel(None, {"a": "17"}, answering(**{program: (1, "", gone)}))
    with pytest.raises(CalledProcessError):
        cancel(None, {"a": "17"}, answering(**{program: (1, "", f"{gone}\nConnection refused")}))


def test_a_scheduler_that_is_not_there_is_an_error(project):
    project.add_test("command: 'true'")
    assert project.run("--executor", "lsf").returncode == 3
    assert "is not on PATH" in project.result()["reason"]


def test_a_grid_engine_job_that_was_rescheduled_or_has_failed_is_stopped():
    states = ["r", "qw", "hqw", "dr", "S", "Rq", "Rt", "Rr", "Eqw"]
    row = "<JB_job_number>1</JB_job_number><JB_name>bw-{0}</JB_name><state>{0}</state>"
    listed = f"<job_info>{''.join(map(row.format, states))}</job_info>"
    jobs = backend_class("sge").dialect.statuses(None, answering(qstat=listed))
    assert [each for each in states if jobs[f"bw-{each}"].is_stopped] == states[5:]
