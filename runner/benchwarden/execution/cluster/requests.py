"""Asking for a job's resources, in the scheduler's usual words or in a platform's own."""

import shlex

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.project import ResourceFlags
from benchwarden.execution.cluster.dialect import Dialect, megabytes
from benchwarden.execution.worker.tasks import TaskSettings


def resource_flags(dialect: Dialect, request: ResourceFlags, needs: TaskSettings) -> list[str]:
    total = needs.cpus * needs.ranks
    amounts = {
        "ranks": needs.ranks,
        "cpus": needs.cpus,
        "total_cpus": total,
        "gpus": needs.gpus,
        "memory_mb": megabytes(needs.memory),
        "memory_mb_per_cpu": megabytes(needs.memory, total),
    }
    own = {
        key: shlex.split(parse_command(text).fill({n: str(to) for n, to in amounts.items()}))
        for key, text in request.model_dump(exclude_none=True).items()
    }
    flags = dialect.requests(needs, own) | own
    return [
        word
        for key in ResourceFlags.model_fields
        if getattr(needs, key)
        for word in flags.get(key, ())
    ]
