"""A real Slurm with two nodes and an accounting database."""

import pytest

from benchwarden.execution.cluster.slurm import Slurm
from tests.support.processes import wait_until
from tests.support.slurm import running_slurm

pytestmark = pytest.mark.slow
# MPICH's handles are the same numbers in every version.
SUM_OF_RANKS = """
    import os
    from ctypes import CDLL, RTLD_GLOBAL, byref, c_int

    WORLD, INT, SUM = 0x44000000, 0x4C000405, 0x58000003
    mpi, rank, total = CDLL("libmpich.so.12", RTLD_GLOBAL), c_int(), c_int()
    mpi.MPI_Init(None, None)
    mpi.MPI_Comm_rank(WORLD, byref(rank))
    mpi.MPI_Allreduce(byref(rank), byref(total), 1, INT, SUM, WORLD)
    print(rank.value, total.value, os.environ["SLURMD_NODENAME"])
    mpi.MPI_Finalize()
"""


@pytest.fixture(scope="module")
def site():
    with running_slurm(nodes=2, cpus=2, account="lab7", extra="MpiDefault=pmi2") as slurm:
        yield slurm


def test_an_mpi_sample_spans_both_nodes_and_its_account_is_charged(site, project):
    # Both nodes are this machine. Over TCP, MPICH can hang in MPI_Finalize when it is busy.
    site.serve(project, account="lab7", env={"UCX_TLS": "self,sm"})
    project.add_test(
        "resources: {ranks: 4}\ncommand: echo rank sum node; {launcher} {python} {test}/ranks.py",
        files={"ranks.py": SUM_OF_RANKS},
    )
    ran = project.run("--platform", "hpc")
    assert ran.returncode == 0, ran.stdout
    rows = sorted((row["rank"], row["sum"], row["node"]) for row in project.samples())
    assert rows == [(str(rank), "6", f"node{1 + rank // 2}") for rank in range(4)]
    charged = ("sacct", "-nPX", "--format=Account,NNodes,State")
    wait_until(lambda: "lab7|2|COMPLETED" in site(*charged))


def test_a_node_whose_setup_fails_is_avoided_and_the_other_does_the_work(site, project):
    site.serve(project, account="lab7", max_jobs=1, setup="[[ $SLURMD_NODENAME != node1 ]]")
    project.add_test("samples: 3\ncommand: echo node; echo $SLURMD_NODENAME")
    assert project.run("--platform", "hpc").returncode == 0
    assert [row["node"] for row in project.samples()] == ["node2"] * 3


def test_accounting_refuses_another_account_and_remembers_a_jobs_end(site, project):
    site.serve(project, account="other")
    project.add_test("command: 'true'")
    assert project.run("--platform", "hpc").returncode == 3
    assert "Invalid account" in project.result()["reason"]
    job = site("sbatch", "--parsable", "--hold", "-A", "lab7", "-o", "/dev/null", "--wrap", "true")
    site.remove([job])
    wait_until(lambda: Slurm().last_state(None, job, lambda words: site(*words)) == "CANCELLED")
