import pytest

MEAN = "metrics: {m: {measure: mean, column: x, better: higher}}\n"
# Target `a` gives the next line of `values` on each call; all others give 1.
SCRIPTED = (
    """
targets: [a, b]
command: |
  echo x; [[ {target} == a ]] || { echo 1; exit; }
  echo >> {work}/calls; sed -n "$(wc -l < {work}/calls | tr -d ' ')p" {test}/values
"""
    + MEAN
)


def run_with(project, values, extra="", cutoffs="target m\n* 0.5\n"):
    project.add_test(SCRIPTED + extra, cutoffs, files={"values": "\n".join(map(str, values))})
    return project.run()


def test_a_result_has_the_published_shape(project):
    project.add_test(f"targets: [a]\nsamples: 3\ncommand: echo x; echo {{sample}}\n{MEAN}", "m\n2")
    head = project.commit()
    assert project.run().returncode == 0
    result = project.result()
    assert (result["format"], result["test"], result["state"]) == (2, "t", "passed")
    assert result["samples"] == {"planned": 3, "done": 3, "failed": 0}
    assert result["comparison"] is None
    assert (result["run"]["head"], result["run"]["dirty"]) == (head, False)
    expected = {"variant": "default", "target": "a", "metric": "m", "value": 2, "cutoff": 2}
    assert result["metrics"][0].items() >= (expected | {"passed": True}).items()
    assert " ".join(project.samples()[0]) == "commit variant target draw sample seed x"
    for name in ("index.html", "t/index.html", "t/summary.md", "t/junit.xml"):
        assert (project.out / name).stat().st_size
    assert project.git("status", "--porcelain") == ""


def test_a_miss_that_passes_the_second_draw_is_stochastic(project):
    assert run_with(project, [0.25, 0.75]).returncode == 0
    value = project.metrics()["a", "m"]
    assert (value["value"], value["draws"], value["outcome"]) == (0.75, [0.25, 0.75], "stochastic")
    assert [(row["target"], row["draw"]) for row in project.samples()][2:] == [("a", "2")]
    assert "second draw" in project.result()["reason"]


def test_there_is_no_third_draw(project):
    assert run_with(project, [0.25, 0.125, 1]).returncode == 1
    assert project.result()["samples"]["planned"] == 3
    assert "m of a is 0.125, below its cutoff of 0.5" in project.result()["reason"]
    assert project.metrics()["a", "m"]["line"] == 2


def test_a_deterministic_test_gets_no_second_draw(project):
    assert run_with(project, [0.25, 1], "deterministic: true").returncode == 1
    assert project.result()["samples"]["planned"] == 2


def test_a_metric_that_passed_its_first_draw_stays_passed(project):
    assert run_with(project, [0.25, 2], cutoffs="target min_m max_m\n* 0.5 3").returncode == 0
    low = "metrics: {m: {measure: mean, column: x}, n: {measure: max, column: x}}\n"
    project.add_test(SCRIPTED.replace(MEAN, low), "target min_m max_n\n* 0.5 1")
    assert project.run().returncode == 0
    assert project.metrics()["a", "n"]["draws"] == [0.25, 2]


def test_a_missed_aggregate_draws_all_its_targets_again(project):
    metrics = "metrics: {m: {measure: mean, column: x, over: rows, better: higher}}\n"
    project.add_test(
        SCRIPTED.replace(MEAN, metrics), "target m\nALL 0.7", files={"values": "0\n.5"}
    )
    assert project.run().returncode == 0
    assert project.metrics()["ALL", "m"]["draws"] == [0.5, 0.75]
    assert project.result()["samples"]["planned"] == 4


def test_allowed_misses_need_no_second_draw(project):
    assert run_with(project, [0.25], "allowed_misses: 50%").returncode == 0
    assert project.metrics()["a", "m"]["outcome"] == "excused"
    assert project.result()["samples"]["planned"] == 2


def test_a_value_at_the_cutoff_passes_despite_binary_rounding(project):
    test = "command: printf 'x\\n0.1\\n0.2\\n'\nmetrics: {m: {measure: mean, column: x}}"
    project.add_test(test, "max_m\n0.15")
    assert (0.1 + 0.2) / 2 > 0.15
    assert project.run().returncode == 0


def test_metrics_without_cutoffs_are_measured(project):
    assert run_with(project, [1], cutoffs=None).returncode == 0
    assert project.result()["state"] == "measured"


@pytest.mark.parametrize(
    ("cutoffs", "state", "code"), [("r\n0.5", "failed", 1), ("min_m\n0", "inconclusive", 4)]
)
def test_a_metric_without_a_value_is_never_green(project, cutoffs, state, code):
    metrics = "metrics: {r: {measure: pearson, x: x, y: y}, m: {measure: mean, column: x}}"
    project.add_test(f"samples: 3\ncommand: echo x y; echo 1 {{sample}}\n{metrics}", cutoffs)
    assert project.run().returncode == code
    assert project.result()["state"] == state
    assert project.metrics()["default", "r"]["value"] is None


def test_a_debug_run_is_two_by_two_and_never_passes(project):
    test = f"targets: [a, b, c]\nvariants: [u, v]\nsamples: 50\ncommand: echo x; echo 0\n{MEAN}"
    project.add_test(test, "target m\nc 1\n* 1")
    assert project.run("--debug").returncode == 0
    assert project.result()["state"] == "measured"
    ran = sorted((row["variant"], row["target"], row["sample"]) for row in project.samples())
    assert ran == [(v, t, n) for v in "uv" for t in "ab" for n in "12"]


def test_seeds_are_fresh_distinct_and_recorded(project):
    for name in ("t", "u"):
        project.add_test("samples: 50\ncommand: echo got; echo {seed}", name=name)
    seeds = []
    for _ in range(2):
        project.run()
        rows = project.samples("t") + project.samples("u")
        assert all(row["got"] == row["seed"] and 0 < int(row["seed"]) < 2**31 for row in rows)
        seeds.append({row["seed"] for row in rows})
    assert len(seeds[0]) == len(seeds[1]) == 100
    assert seeds[0] != seeds[1]


def test_a_programs_columns_keep_their_values_and_are_no_formulas(project):
    project.add_test("""
        targets: {"=a": {x: 5}}
        command: printf 'target,seed,x,note\\n7,8,-1.5,=1+1\\n'
        columns: {x: x * 2}
        metrics: {own: {measure: mean, column: target}, x: {measure: mean, column: x}}
    """)
    assert project.run().returncode == 0
    assert [each["value"] for each in project.result()["metrics"]] == [7, -3]
    [row] = project.samples()
    assert [row[name] for name in ("target", "out_target", "out_seed", "x", "note")] == [
        *("'=a", "7", "8", "-1.5", "'=1+1")
    ]


def test_the_worst_test_gives_the_exit_code(project):
    project.add_test("command: 'true'", name="good")
    project.add_test(f"command: echo x; echo 0\n{MEAN}", "m\n1", name="suite/bad")
    assert project.run().returncode == 1
    assert project.result("good")["state"] == "passed"
    assert project.result("suite/bad")["state"] == "failed"
