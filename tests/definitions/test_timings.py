import pytest

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project

MEASURES = """
    CLOCK = "cpu_seconds"
    def cost(rows): return rows[CLOCK].mean()
    def speed(rows): return rows["x"].mean() / cost(rows)
    def other(rows): return rows["x"].mean()
"""


@pytest.mark.parametrize(
    ("metric", "better", "usage", "is_judged"),
    [
        ("measure: mean, column: cpu_seconds", "lower", ["cpu_seconds"], True),
        ("measure: max, column: peak_memory_mb", "lower", ["peak_memory_mb"], True),
        ("measure: mean, column: wall_seconds, better: none", "none", ["wall_seconds"], False),
        ("measure: mean, column: rate", "unknown", ["wall_seconds"], True),
        ("measure: mean, column: solve_time", "unknown", [], True),
        ("measure: mean, column: ns_per_day", "unknown", [], True),
        ("measure: mean, column: relaxation_time", "unknown", [], False),
        ("measure: slope, x: time, y: energy", "unknown", [], False),
        ("measure: mean, column: per_budget", "unknown", [], False),
        ("measure: 'm.py:speed'", "unknown", ["cpu_seconds"], True),
        ("measure: 'm.py:other'", "unknown", [], False),
    ],
)
def test_a_metric_is_a_timing_by_what_it_reads(project, metric, better, usage, is_judged):
    definition = f"""
        command: run
        targets: {{a: {{seconds: 5}}}}
        columns: {{rate: steps / wall_seconds, per_budget: steps / seconds}}
        metrics: {{m: {{{metric}}}}}
    """
    project.add_test(definition, files={"m.py": MEASURES})
    test = load_definition(load_project(project.root), "t", project.root / "scientific/t")
    assert test.metrics["m"].better == better
    assert (test.usage_columns, test.judges_a_timing) == (usage, is_judged)
