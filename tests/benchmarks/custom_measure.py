"""A comparison by a test's own measure in its separate process, beside the same in this process.

Each case has 10 targets, of which one is worse on the head. Both ways must give the same numbers.
"""

import runpy
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import benchwarden
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.stored_sides import read_side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.science.measures.measure import bind_own
from tests.benchmarks.measurement import quickest, verdict

MEASURES = """
def enrichment(columns):
    is_potent = columns["measured"] >= 7
    best = columns["predicted"].argsort()[::-1][: round(0.1 * len(is_potent))]
    return is_potent[best].mean() / is_potent.mean()

def error(columns):
    return -abs(columns["predicted"] - columns["measured"]).mean()
"""
ROWS_PER_SAMPLE = {"error": 1, "enrichment": 100}


def write_table(path, seed, rows, harm):
    chance = np.random.default_rng(seed)
    lines = ["target,sample,measured,predicted"]
    for target, sample, _ in np.ndindex(10, 30, rows):
        measured = chance.normal(6)
        predicted = chance.normal(measured, 1 + harm * (target == 7))
        lines.append(f"t{target},{sample + 1},{measured:.3f},{predicted:.3f}")
    path.write_text("\n".join(lines) + "\n")


def in_this_process(folder, name, tables):
    project = load_project(folder)
    test = load_definition(project, folder.name, folder)
    measure = bind_own(f"m.py:{name}", runpy.run_path(folder / "m.py")[name], {})
    test = replace(test, metrics={"m": replace(test.metrics["m"], measure=measure)})
    rate = project.false_alarm(test.keys)
    sides = (read_side(test, table) for table in tables)
    return summarise(InterimAnalysis(hypotheses_of(test, *sides), rate, may_assume=True), rate)


def is_quick(scratch, name):
    test, *tables = (scratch / each for each in (name, "base.csv", "head.csv"))
    test.mkdir()
    (test / "m.py").write_text(MEASURES)
    metric = f"{{measure: 'm.py:{name}', better: higher}}"
    (test / "test.yml").write_text(f"command: unused\nmetrics: {{m: {metric}}}")
    write_table(tables[0], 1, ROWS_PER_SAMPLE[name], harm=0)
    write_table(tables[1], 2, ROWS_PER_SAMPLE[name], harm=2)
    found = []
    here = quickest(lambda: found.append(in_this_process(test, name, tables)), times=1)
    apart = quickest(lambda: found.append(benchwarden.compare(test, *tables)), times=1)
    assert found[0] == found[1]
    assert found[0].verdict == "regressed"
    print(f"{name}: {here:.2f} s in this process, {apart:.2f} s in its own")
    return verdict("  ratio", apart / here, 2)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        met = [is_quick(Path(scratch), name) for name in ROWS_PER_SAMPLE]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
