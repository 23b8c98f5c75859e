"""What a sample's own copy of a repository of 5,000 files costs, beside a new copy for each."""

import os
import sys
import tempfile
from pathlib import Path

from benchwarden.execution.worker.private_copy import PrivateCopy
from benchwarden.execution.worker.tasks import BuiltCode
from tests.benchmarks.measurement import verdict

SAMPLES = 20


def seconds_to_reset(copy):
    """The CPU time of one reset, including that of `cp`."""
    began = sum(os.times()[:4])
    copy.reset()
    return sum(os.times()[:4]) - began


def main():
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name, "tree")
        for number in range(5000):
            (folder := tree / str(number // 25)).mkdir(parents=True, exist_ok=True)
            (folder / str(number)).write_bytes(b"x" * 10_000)
        copy = PrivateCopy(BuiltCode(str(tree), ".", False, [], True, [], None), Path(name))
        first, later = seconds_to_reset(copy), 0.0
        for _ in range(SAMPLES):
            for file in ("0/0", "output"):
                (copy.tree / file).write_text("new")
            later += seconds_to_reset(copy) / SAMPLES
    print(f"the first sample: {first * 1000:.0f} ms; each later one: {later * 1000:.0f} ms")
    return 0 if verdict("a later sample, times the first", later / first, 0.5) else 1


if __name__ == "__main__":
    sys.exit(main())
