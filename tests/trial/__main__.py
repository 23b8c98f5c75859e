"""The whole system on one machine: `make trial`. Its logs, mail and screenshots stay in OUT."""

import argparse
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.tools import ROOT
from tests.trial import action_alone
from tests.trial.story import Trial
from tests.trial.world import running_world

OUT = ROOT / "benchwarden-trial"
LEGS = {"vina": "10s", "lj": "3s"}
"""Each example's time limit for a leg, so short that every run needs several legs."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", nargs="?", choices=LEGS, default="lj")
    example = parser.parse_args().example
    # SIGTERM must stop the trial's servers too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    with tempfile.TemporaryDirectory(prefix="benchwarden-trial-") as name:
        try:
            action_alone.tell(OUT)
            with running_world(Path(name), LEGS[example]) as world:
                Trial(world, example, OUT).tell()
        except pytest.skip.Exception as lack:
            sys.exit(f"The trial {lack}.")
        finally:
            for log in [*Path(name).glob("*.log"), *Path(name).glob("runner-*/*.log")]:
                shutil.copy(log, OUT)
    print(f"The trial has passed. Its logs, mail and screenshots are in {OUT.name}/.")


if __name__ == "__main__":
    main()
