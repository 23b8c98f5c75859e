"""`test-model --inspect` against a Python that only imports numpy, yaml and rich.table.

An argument is a model's folder. Without one, it inspects the example.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.measurement import timed, verdict
from tests.support.examples import EXAMPLES
from tests.support.project import BIN

LIMIT = 2
REPEATS = 31


def main():
    model = Path(sys.argv[1] if sys.argv[1:] else EXAMPLES / "model").resolve()
    commands = [
        [sys.executable, "-c", "import numpy, yaml, rich.table"],
        [BIN / "benchwarden", "test-model", "--inspect", "--from_dir", model],
    ]
    with tempfile.TemporaryDirectory() as folder:
        # They alternate, so that a busy moment slows both.
        rounds = [[timed(each, cwd=folder) for each in commands] for _ in range(REPEATS)]
    if any(timing.returncode for timings in rounds for timing in timings):
        sys.exit(f"{model} does not pass.")
    imports, inspect = (median(t.seconds for t in each) for each in zip(*rounds, strict=True))
    print(f"{model.name}: --inspect {inspect * 1000:.0f} ms, the imports {imports * 1000:.0f} ms")
    sys.exit(not verdict("Their ratio", inspect / imports, LIMIT))


if __name__ == "__main__":
    main()
