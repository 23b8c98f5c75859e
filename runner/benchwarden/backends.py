"""The only list of backends. Each is a `Backend` of execution/backend.py, imported when needed."""

BACKENDS = {
    "local": "benchwarden.execution.local.backend:LocalBackend",
    "slurm": "benchwarden.execution.cluster.slurm:SlurmBackend",
    "pbs": "benchwarden.execution.cluster.pbs:PbsBackend",
    "lsf": "benchwarden.execution.cluster.lsf:LsfBackend",
    "htcondor": "benchwarden.execution.cluster.htcondor:HtCondorBackend",
    "sge": "benchwarden.execution.cluster.sge:GridEngineBackend",
}
