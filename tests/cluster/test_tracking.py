"""Sites on which a job could be lost from sight."""

import json
import re

import pytest

from benchwarden.definitions.project import Platform
from benchwarden.execution.backend import backend_class
from benchwarden.execution.cluster.commands import Cluster, query_variables, submit_variables
from benchwarden.execution.cluster.scheduler import Scheduler
from tests.cluster.stand_in import StandIn


@pytest.fixture
def site(project, tmp_path):
    return StandIn(project, tmp_path / "site")


@pytest.mark.parametrize(
    ("options", "env"),
    [(["--clusters=far"], {}), (["--clusters=near,far"], {}), ([], {"SLURM_CLUSTERS": "far"})],
)
def test_a_job_on_another_cluster_is_followed_though_the_settings_change(site, options, env):
    site.configure(options=options)
    assert site.legs(1, env) == 75
    site.configure()
    assert site.legs(2, {"SLURM_CLUSTERS": "near"}) == 75
    assert site.queued == ["far.100"]
    site.run_jobs()
    assert (site.leg("1m").returncode, site.submitted) == (0, 1)


def test_a_job_is_followed_from_a_login_node_of_another_cluster(site, project):
    site.leg()
    site.set(here="far", **{"far.100.job": "thesis"})
    assert site.legs(2) == 75
    assert site.queued == ["far.100", "home.100"]
    assert project.benchwarden("cancel", "--id", "r").returncode == 0
    assert site.queued == ["far.100"]


@pytest.mark.parametrize("says_where", [True, False])
def test_cancel_and_prune_find_a_job_on_another_cluster(site, project, says_where):
    site.configure(options=["--clusters=near,far"])
    site.set(**{"home.100.job": "thesis", "near.100.job": "thesis"})
    if not says_where:
        site.set(before="2027")  # a second number, so the answer is not believed
    site.leg()
    (project.state / "runs/r/ended").touch()
    assert "in 0 folders" in project.benchwarden("prune", "--older-than", "0s").stdout
    assert project.benchwarden("cancel", "--id", "r").returncode == 0
    assert site.queued == ["home.100", "near.100"]
    project.benchwarden("prune", "--older-than", "0s")
    assert not (project.state / "runs/r").exists()


def test_a_cluster_that_does_not_exist_is_an_error_and_leaves_nothing_to_cancel(site, project):
    site.configure(options=["--clusters=typo"])
    assert site.leg("1m").returncode == 3
    assert "'typo' is an invalid entry" in project.result()["reason"]
    assert project.benchwarden("cancel", "--id", "r").returncode == 0


@pytest.mark.parametrize("stored_by", ["this version", "0.1"])
def test_cancel_ends_the_jobs_of_a_damaged_run(site, project, stored_by):
    site.leg()
    (project.state / "runs/r/run.json").write_bytes(b"")
    if stored_by == "0.1":
        (project.state / "runs/r/.benchwarden-run").unlink()
        [journal] = project.state.glob("runs/r/tests/t/journal/scheduler-*")
        records = map(json.loads, journal.read_text().splitlines())
        older = ({key: to for key, to in each.items() if key != "cluster"} for each in records)
        journal.write_text("".join(f"{json.dumps(each)}\n" for each in older))
    assert site.queued == ["home.100"]
    assert project.benchwarden("cancel", "--id", "r").returncode == 0
    assert site.queued == []


@pytest.mark.parametrize("text", ["Balance: 4970 hours", "4970\nThis job would exceed your budget"])
def test_a_sites_text_is_not_taken_for_the_id(site, project, text):
    site.set(before=text, after=text)
    site.legs(2)
    [journal] = project.state.glob("runs/r/tests/t/journal/scheduler-*")
    assert (re.findall(r'"id":"(.*?)"', journal.read_text()), site.submitted) == (["100"], 1)


@pytest.mark.parametrize(
    ("executor", "answer", "expected"),
    [
        ("slurm", "17;far", "17"),
        ("slurm", "Submitted batch job 17 on cluster far", "17"),
        ("pbs", "17.pbs-01.example.org", "17.pbs-01.example.org"),
        ("htcondor", "17.0 - 17.0", "17"),
        ("sge", 'Your job 17 ("bw-1") has been submitted', "17"),
        ("lsf", "Job <17> is submitted to default queue <short>.", "17"),
    ],
)
def test_the_id_is_found_amid_a_sites_text(executor, answer, expected):
    printed = f"Welcome to node 3\n{answer}\n40 hours left\nJob <9> ended today\n"
    assert [found["id"] for found in backend_class(executor).dialect.job_id.finditer(printed)] == [
        expected
    ]


def test_lsfs_queue_is_read_amid_a_sites_text():
    listed = {"RECORDS": [{"JOBID": "17", "JOB_NAME": "ours", "STAT": "PEND"}]}
    printed = f"{{news}} Down on Monday\n{json.dumps(listed, indent=1)}\n40 hours left\n"
    assert backend_class("lsf").dialect.statuses(None, lambda _: printed)["ours"].active


def test_a_reason_is_final_only_when_it_has_lasted_across_legs(site, project):
    site.configure(grace="1h")
    site.set(reason="PartitionTimeLimit")
    assert site.legs(2) == 75
    site.configure()
    assert site.leg().returncode == 3
    assert "can never start: PartitionTimeLimit" in project.result()["reason"]
    assert site.queued == []


def test_a_reason_that_has_changed_starts_afresh(site):
    site.configure(grace="1h")
    site.set(reason="PartitionTimeLimit")
    site.legs(2)
    site.configure()
    site.set(reason="BadConstraints")
    assert site.leg().returncode == 75


def test_an_invalid_account_is_believed_only_where_accounts_are_enforced(site):
    site.set(reason="InvalidAccount")
    assert site.legs(3) == 75
    site.set(enforced="associations,limits")
    assert site.leg("1m").returncode == 3


def test_a_job_gets_the_sites_defaults_and_their_queues_limit(site):
    site.leg(env={"SBATCH_ACCOUNT": "lab7", "SBATCH_PARTITION": "debug", "SBATCH_WAIT": "1"})
    given = re.findall(r"(?m)^SBATCH_.*", (site.folder / "variables").read_text())
    assert sorted(given) == ["SBATCH_ACCOUNT=lab7", "SBATCH_PARTITION=debug"]
    assert re.search(r"--time=10\n", (site.folder / "100.sh").read_text())


@pytest.mark.parametrize(
    ("executor", "passed", "withheld"),
    [
        (
            "slurm",
            "SBATCH_QOS SBATCH_PARTITION SBATCH_WAIT_ALL_NODES SLURM_CLUSTERS SLURM_CONF",
            "SBATCH_ACCOUNT SBATCH_ARRAY_INX SBATCH_TIMELIMIT SLURM_JOB_ID SQUEUE_PARTITION",
        ),
        ("pbs", "PBS_DEFAULT PBS_CONF_FILE", "PBS_JOBID PBS_O_WORKDIR PBS_DPREFIX SBATCH_QOS"),
        (
            "lsf",
            "LSB_DEFAULTPROJECT LSB_DEFAULTQUEUE LSB_JOB_REPORT_MAIL LSF_ENVDIR",
            "LSB_JOBID LSB_MCPU_HOSTS LSB_BJOBS_FORMAT BSUB_QUIET LSF_API_TOKEN",
        ),
    ],
)
def test_only_the_sites_defaults_are_passed_on(monkeypatch, executor, passed, withheld):
    names = {*passed.split(), *withheld.split()}
    for name in names:
        monkeypatch.setenv(name, "x")
    env = submit_variables(backend_class(executor).dialect, Platform(account="lab7"))
    assert env.keys() & names == set(passed.split())


def test_a_job_is_looked_for_at_the_server_that_took_it():
    now = {"PBS_DEFAULT": "new", "PBS_SERVER": "new", "PBS_CONF_FILE": "/etc/pbs.conf"}
    then = Cluster("pbs", None, (("PBS_DEFAULT", "old"), ("PBS_CONF_FILE", "/not/here")))
    expected = {"PBS_DEFAULT": "old", "PBS_CONF_FILE": "/etc/pbs.conf"}
    assert query_variables(backend_class("pbs").dialect, now, then) == expected


@pytest.mark.parametrize(
    ("executor", "options"),
    [
        *(("slurm", each) for each in ("-M far", "-Mfar", "-vM far", "--cluster far")),
        ("slurm", "--clusters=near --clusters=far --cluster-constraint=fast"),
        ("pbs", "-q long@far"),
        *(("htcondor", each) for each in ("-name far", "-n far")),
    ],
)
def test_each_spelling_of_another_cluster_is_understood(executor, options):
    platform = Platform(executor=executor, options=[options])
    assert Scheduler(backend_class(executor).dialect, platform).cluster.name == "far"


REFUSED = {
    "slurm": "-J x|-Jx|-HJ x|--job-name=x|--job-name x|--job=x|--qos a -a 1-3|--array=1-3|--arr 1"
    "|--wrap=true|-W|-vW|--wait|--test-only|--test|-o x|--output=x|--out=x|-ex|-Q|--requeue|-D /"
    "|--uid=7|--help|job.sh|--exclusive job.sh|-n 1 : -n 2|--comment=two words|--comment='x",
    "pbs": "-N x|-Nx|-VN x|-J 1-3|-I|-W block=true|-Wumask=22,block=True|-z|-o x|-r y|-- a|job.sh",
    "lsf": "-J x|-Jx[1-3]|-K|-Is|-o x|-oo x|-eo x|-r|-pack x|-q a job.sh",
    "sge": "-N x|-t 1-3|-sync y|-now yes|-r y|-b y|-w v|-wd /|-o x|-clear|-V job.sh|-pe a 2 job.sh",
    "htcondor": "batch_name=x|-batch x|-a 'Output = x'|+JobBatchName=x|-queue 3|-i|-spool|-dry x"
    "|executable=x|max_retries=2|-pool far|job.sub",
}
ALLOWED = {
    "slurm": "--qos normal|--wait-all-nodes=1|--comment='-J x'|-C Jaguar|-CJaguar|-pWide|--time=5"
    "|--nice=1000|--no-requeue|--exclusive|--exclude n1|--export=ALL|--mem 4G|-w n1|-M far",
    "pbs": "-p -1000|-l place=excl|-W group_list=a|-P NIH|-r n|-j oe|-V|-qNormal",
    "lsf": "-R 'rusage[mem=4]'|-rn|-env all|-ext a|-W 10|-x|-P lab|-clusters far",
    "sge": "-p -1000|-P lab|-pe smp 4|-l h_vmem=2G,gpu=1|-r n|-w e|-soft -q a|-binding linear:1|-h",
    "htcondor": "request_disk=1G|'+JobFlavour=\"espresso\"'|-a 'rank = Mips'|-name far|priority=-9",
}


@pytest.mark.parametrize("executor", REFUSED)
def test_each_spelling_of_an_option_that_breaks_tracking_is_refused(executor):
    refused, allowed = REFUSED[executor].split("|"), ALLOWED[executor].split("|")
    problem = backend_class(executor).option_problem
    assert [each for each in refused + allowed if problem([each])] == refused


@pytest.mark.parametrize("key", ["options", "low_priority"])
def test_such_an_option_is_refused_before_any_job(site, key):
    site.configure(**{key: ["--job-name=mylab"]})
    ran = site.leg()
    assert (ran.returncode, site.submitted) == (2, 0)
    assert f"settings.yml, line 7: '{key}' cannot have --job-name=mylab" in ran.stdout


def test_a_frozen_copy_with_a_damaged_checksum_is_made_again(site, project):
    site.leg()
    note = project.state / "runs/r/source.content"
    checksum = note.read_text()
    note.write_text("")
    assert (site.leg().returncode, note.read_text()) == (75, checksum)
