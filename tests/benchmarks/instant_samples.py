"""The command `benchwarden`, with samples that end at once and start no process.

A million real samples take half an hour. The driver gets the same records from these.
Those of the target `entry0` fail, which adds the failure rate to a comparison.
"""

import random
import sys

from benchwarden.cli.main import main
from benchwarden.execution.worker import sample


def run(self, task, variables):
    chance = random.Random(task.seed)
    output = f"score,rmsd\n{chance.gauss(0, 1):.4f},{chance.random():.4f}\n"
    record = sample.sample_record(task.key, task.seed, 1)
    if task.key.target == "entry0":
        return record | {"problem": "it crashed"}
    return record | {"seconds": round(chance.random() / 100, 4), "output": output}


if __name__ == "__main__":
    sample.Worker.run = run
    sys.exit(main())
