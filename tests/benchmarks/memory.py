"""Memory against the size of the input, for the largest and the most awkward that is allowed.

Run it as `python -m tests.benchmarks.memory`. Each case runs with 4 GB of address space, at a
tenth of its size and in full, and must end with a result or with a refusal that names its cause.
In full, it takes about an hour.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measurement import timed, verdict
from tests.support.project import BIN, Project

CAP_KB = 4_000_000
MB = 10**6


def repeated(piece, size, before="", after=""):
    return itertools.chain([before], [piece * 1000] * (size // len(piece) // 1000), [after])


def keys(count, value):
    return ",".join(f'"{n}":{value}' for n in range(count))


def names(count):
    return ",".join(["a", *(f"c{n}" for n in range(1, count))]) + "\n"


# Each gives the pieces of a table with a column `a`, at a share of the largest size.
TABLES = {
    "long text beside a long list": lambda s: repeated(
        "1,", int(s * 200_000), f'{{"log": "{"x" * 10**5}", "a": [', "1]}"
    ),
    "1 MB key over inner keys": lambda s: [f'{{"a":1,"{"k" * MB}":{{{keys(int(s * 5000), 1)}}}}}'],
    "one line of a score file": lambda s: repeated("12 ", int(s * 210 * MB), "SCORE: a\nSCORE: "),
    "JSON of empty lists": lambda s: repeated("[],", int(s * 250 * MB), '{"a":1,"b":[', "[]]}"),
    "pandas' JSON": lambda s: ['{"a":{', keys(int(s * 9_999_000), 1.5), "}}"],
    "JSON Lines with nan": lambda s: repeated(
        '{"a":1.5,"b":nan,"c":"x y"}\n', int(s * 250 * MB), '{"a":1,"c":"😀"}\n'
    ),
    "CSV with CRLF and an emoji": lambda s: repeated(
        "1.2345,2.3456,entry12,0.25\r\n", int(s * 250 * MB), "a,b,c,d\r\n1,2,😀,4\r\n"
    ),
    "wide table of text": lambda s: [names(1000), *["AB," * 999 + "AB\n"] * int(s * 10_000)],
    "wide sparse rows": lambda s: (f'{{"a":1,"c{n}":2}}\n' for n in range(int(s * 9999))),
    "one long cell": lambda s: repeated("1,x\n", int(s * 39 * MB), f"a,b\n1,{'x' * 999_000}\n"),
    "labelled numbers": lambda s: repeated("a=1, ", int(s * 250 * MB)),
    "colour codes": lambda s: repeated("\x1b[m1\x1b[m2" * 4 + "\n", int(s * 250 * MB), "a\n"),
}

# Each gives the files of a test that `run --dry-run` reads.
_TEST = "command: echo\nmetrics: {a: {measure: mean, column: a, better: lower}}\n"
DEFINITIONS = {
    "table of targets": lambda s: {
        "test.yml": [_TEST, "targets: list"],
        "list": itertools.chain(
            ["target,", names(19)], (f"t{n}{',1.25' * 19}\n" for n in range(int(s * 500_000)))
        ),
    },
    "endless list of targets": lambda s: {
        "test.yml": [_TEST, "targets: list"],
        "list": (f"t{n}\n" for n in range(int(s * 25 * MB))),
    },
    "cutoffs": lambda s: {
        "test.yml": [_TEST],
        "cutoffs": itertools.chain(
            ["target,", names(4)], (f"t{n},1,1,1,1\n" for n in range(int(s * 600_000)))
        ),
    },
    "YAML of mistakes": lambda s: {
        "test.yml": repeated("[],", int(s * 1_490_000), f"{_TEST}keep: [", "[]]")
    },
}

# Targets at the largest size, samples of each, metrics, and the command.
RUNS = {
    "run of many samples": (500, 1000, 1, ["run"]),
    "run of many values": (500_000, 1, 1, ["run"]),
    "comparison of many samples": (250, 1000, 1, ["run", "--base", "HEAD~"]),
    "comparison of many targets": (200_000, 1, 1, ["run", "--base", "HEAD~"]),
    "comparison of many noisy values": (25_000, 10, 2, ["run", "--base", "HEAD~"]),
    "calibration": (5_000, 20, 1, ["calibrate", "t"]),
}


def capped(command, project):
    """The timing, and what the command printed to standard error."""
    said = project.root / ".git" / "said"
    shell = ["bash", "-c", f'ulimit -v {CAP_KB}; exec "$@" 2> "$0"', said, *command]
    timing = timed(shell, cwd=project.root, env=project.env | {"OPENBLAS_NUM_THREADS": "1"})
    return timing, said.read_text(encoding="utf-8")


def read_table(name, share, project):
    file = project.root / "table"
    # In a process of its own, since a child's peak memory starts at that of its parent.
    subprocess.run(
        [sys.executable, "-m", __spec__.name, "--write", name, str(share), file], check=True
    )
    command = [BIN / "benchwarden", "measure", file, "mean", "column=a"]
    return f"{file.stat().st_size / MB:,.1f} MB", *capped(command, project)


def read_definition(name, share, project):
    (folder := project.root / "scientific" / "t").mkdir(parents=True)
    for file, pieces in DEFINITIONS[name](share).items():
        with (folder / file).open("w", encoding="utf-8") as opened:
            opened.writelines(pieces)
    size = sum(file.stat().st_size for file in folder.iterdir())
    project.commit()
    return f"{size / MB:,.1f} MB", *capped([BIN / "benchwarden", "run", "--dry-run"], project)


def run_test(name, share, project):
    targets, samples, metrics, command = RUNS[name]
    targets = int(share * targets)
    lines = ["command: echo {source} {seed}", "targets: targets.txt", f"samples: {samples}"]
    lines += ["expected_failures: crashes.txt", "metrics:"]
    lines += [f"  m{n}: {{measure: mean, column: score, better: same}}" for n in range(metrics)]
    listed = "".join(f"entry{n}\n" for n in range(targets))
    project.add_test("\n".join(lines), files={"targets.txt": listed, "crashes.txt": "entry0"})
    project.commit()
    project.commit()
    program = [sys.executable, "-P", Path(__file__).with_name("instant_samples.py")]
    return f"{targets:,} × {samples:,} samples", *capped([*program, *command, "-j", "1"], project)


CASES = (
    dict.fromkeys(TABLES, read_table)
    | dict.fromkeys(DEFINITIONS, read_definition)
    | dict.fromkeys(RUNS, run_test)
)


def fits(name, share):
    with tempfile.TemporaryDirectory() as folder:
        size, timing, said = CASES[name](name, share, Project(Path(folder)))
    is_refused = timing.returncode == 2
    outcome = f"refused ({said.strip().rpartition(': ')[2]:.70})" if is_refused else "a result"
    if "MemoryError" in said or timing.returncode not in (0, 1, 2, 4):
        print(f"{name}, {size}: MISSED\n{said[-2000:]}")
        return False
    label = f"{name}, {size}: {outcome} in {timing.seconds:.0f} s; peak memory, MB"
    return verdict(label, timing.peak_mb, CAP_KB // 1000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="CASE")
    parser.add_argument("--shares", nargs="+", type=float, default=[0.1, 1], help="of full size")
    parser.add_argument("--write", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        name, share, path = options.write
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            file.writelines(TABLES[name](float(share)))
        return
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores", flush=True)
    cases = itertools.product(options.only or CASES, options.shares)
    met = [fits(name, share) for name, share in cases]
    if not all(met):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
