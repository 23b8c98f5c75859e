"""What a new user waits for: `demo` and `--help`, installed from a wheel and from a git URL."""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.support.install import call, install, release

DEMO_LIMIT = 30
REPEATS = 15


def seconds(*command, cwd):
    start = time.perf_counter()
    call(*command, cwd=cwd)
    return time.perf_counter() - start


def measure(way, requirement, folder):
    """Print one line of figures, and return the demo's wall time."""
    commands = install(requirement, folder / "venv")
    # An empty cache makes matplotlib list the fonts, as it must on a first use.
    os.environ["MPLCONFIGDIR"] = str(folder / "matplotlib")
    demo = seconds(commands / "benchwarden", "demo", cwd=folder)
    starts = [(commands / "python", "-c", "pass"), (commands / "benchwarden", "--help")]
    # They alternate, so that a busy moment slows both.
    rounds = [[seconds(*start, cwd=folder) for start in starts] for _ in range(REPEATS)]
    bare, help_ = map(median, zip(*rounds, strict=True))
    print(
        f"{way:8} demo {demo:.1f} s (limit {DEMO_LIMIT} s); --help {help_ * 1000:.0f} ms, "
        f"{help_ / bare:.1f}x a bare Python start of {bare * 1000:.0f} ms",
        flush=True,
    )
    return demo


def main():
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wheel, git_url = release(folder)
        times = [measure("wheel", wheel, folder / "a"), measure("git URL", git_url, folder / "b")]
    if max(times) >= DEMO_LIMIT:
        sys.exit(f"The demo took longer than {DEMO_LIMIT} s.")


if __name__ == "__main__":
    main()
