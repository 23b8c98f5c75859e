"""`where`, `per`, correlated rows, uncertain references and variants, through the commands."""

import numpy as np
import pytest

from benchwarden import compare
from tests.benchmarks.study.series import autoregressive
from tests.support.pages import Page

# The noise follows from the sample's number, and each variant has its level in a file.
LEVELS = """
    level=$(cat "$(dirname "$0")/$1")
    awk -v n="$2" -v l="$level" -v s="$3" 'BEGIN {print "x"; print l + s * (n * 7 % 5 - 2)}'
"""
NOISY, EXACT = "samples: 5", "deterministic: true"


def printing(project, table, metric, more="deterministic: true"):
    project.write("table.csv", table)
    project.add_test(f"command: cat {{source}}/table.csv\n{more}\nmetrics: {{m: {{{metric}}}}}")
    return project.commit()


def outcome(project, *arguments):
    shown = project.run(*arguments).stdout
    return project.result()["state"], shown


def compared(project, definition, base, head):
    project.add_test(f"command: unused\n{definition}")
    for name, samples in (("base", base), ("head", head)):
        lines = (f"{n},{t},{x}\n" for n, xs in enumerate(samples) for t, x in enumerate(xs))
        project.write(f"{name}.csv", "sample,t,x\n" + "".join(lines))
    return compare(
        project.root / "scientific/t", project.root / "base.csv", project.root / "head.csv"
    )


def test_where_drops_rows_before_their_empty_cells_and_formulas_are_read(project):
    more = "deterministic: true\ncolumns: {rate: x / t}"
    printing(
        project, "t,x\n0,\n1,100\n2,8\n3,18\n", "measure: mean, column: rate, where: t > 1", more
    )
    project.run()
    assert project.metrics()["default", "m"]["value"] == 5
    assert "Uses only the rows where t &gt; 1" in (project.out / "t/index.html").read_text()


def test_a_run_that_ends_before_the_rows_of_where_is_not_green(project):
    metric = "measure: mean, column: x, where: t > 1, reference: 5, tolerance: 1"
    printing(project, "t,x\n1,5\n", metric)
    state, shown = outcome(project)
    assert (state, "no row meets `where: t > 1`" in shown) == ("failed", True)


def test_an_edit_of_where_cannot_hide_a_loss(project):
    metric = "measure: mean, column: x, better: lower, where: t > "
    base = printing(project, "t,x\n1,5\n2,5\n", metric + "0")
    printing(project, "t,x\n1,9\n2,5\n", metric + "1")
    state, shown = outcome(project, "--base", base)
    assert (state, "redefines the metric m" in shown) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("keys", "other"),
    [
        (", reference: 5, tolerance: 1", ""),
        ("", ", all: {measure: max, column: m, over: targets, better: lower}"),
    ],
)
def test_nor_can_an_edit_of_a_metric_that_is_judged_in_another_way(project, keys, other):
    def commit(first, where):
        project.write("table.csv", f"t,x\n1,{first}\n2,5\n")
        metric = f"measure: mean, column: x, better: none, where: {where}{keys}"
        command = "command: cat {source}/table.csv\ndeterministic: true"
        project.add_test(f"{command}\nmetrics: {{m: {{{metric}}}{other}}}")
        return project.commit()

    base = commit(5, "t > 0")
    commit(9, "t > 1")
    state, shown = outcome(project, "--base", base)
    assert (state, "redefines the metric m" in shown) == ("inconclusive", True)


def test_a_column_that_only_where_lacks_gets_no_advice_on_the_header(project):
    printing(project, "t,x\n1,5\n2,5\n", "measure: mean, column: x, where: time > 1")
    shown = outcome(project)[1]
    assert ("no column 'time'" in shown, "which gives" in shown) == (True, False)


def test_a_head_of_which_fewer_samples_meet_where_is_not_better(project):
    definition = (
        "samples: 30\nmetrics: {m: {measure: mean, column: x, where: x < 9, better: lower}}"
    )
    base = np.random.default_rng(0).normal(size=(30, 1))
    head = np.where(base < 0, base, 10)
    found = compared(project, definition, base, head)
    assert (found.verdict, "fewer rows" in found.reason) == ("inconclusive", True)


@pytest.mark.parametrize("resample", ["samples", "rows"])
def test_a_drift_of_either_sign_is_seen_in_runs_at_different_levels(project, resample):
    chance = np.random.default_rng(0)
    metric = "measure: slope, x: t, y: x, per: sample, magnitude: true, better: lower"

    def runs(drift):
        return [5 * chance.random() + (-1) ** n * drift * np.arange(20) for n in range(12)]

    definition = f"samples: 12\nresample: {resample}\nmetrics: {{m: {{{metric}}}}}"
    assert compared(project, definition, runs(0.005), runs(0.15)).verdict == "regressed"


@pytest.mark.parametrize(("rows", "verdict"), [(300, "inconclusive"), (6000, "unchanged")])
def test_a_series_shows_its_effective_size_and_may_be_too_short(project, rows, verdict):
    chance = np.random.default_rng(0)
    sides = [[autoregressive(0.95, rows, chance)] for _ in range(2)]
    definition = "resample: rows\nmetrics: {m: {measure: mean, column: x, better: same}}"
    found = compared(project, definition, *sides)
    assert found.verdict == verdict
    assert found.changes[0].effective_samples == pytest.approx(rows / 39, rel=0.8)
    assert found.changes[0].head == pytest.approx(sides[1][0].mean())
    assert compared(project, definition, sides[0], sides[0]).verdict == "unchanged"


@pytest.mark.parametrize("correlation", [0, 0.9])
@pytest.mark.parametrize(("drift", "verdict"), [(0, "unchanged"), (2, "regressed")])
def test_a_drift_is_seen_in_one_series_at_any_level(project, correlation, drift, verdict):
    chance = np.random.default_rng(0)
    base, head = (autoregressive(correlation, 4000, chance) for _ in range(2))
    metric = "measure: slope, x: t, y: x, magnitude: true, better: lower"
    definition = f"resample: rows\nmetrics: {{m: {{{metric}}}}}"
    head += 100 + np.linspace(0, drift, 4000)
    assert compared(project, definition, [base], [head]).verdict == verdict


def test_the_interval_of_a_count_stays_within_what_is_possible(project):
    metric = "measure: count, column: x, below: 0, top: 5, score: t, better: higher"
    chance = np.random.default_rng(3)
    sides = [chance.normal(mean, size=(6, 4)) for mean in (-2, 1)]
    (change,) = compared(project, f"samples: 6\nmetrics: {{m: {{{metric}}}}}", *sides).changes
    assert change.interval[0] == -5


def levels(project, metric, more, noise=0.01, **of_variants):
    project.write("levels.sh", LEVELS)
    command = f"command: bash {{source}}/levels.sh {{variant}} {{sample}} {noise}"
    variants = f"variants: [{', '.join(of_variants)}]"
    project.add_test(f"{command}\n{variants}\n{more}\nmetrics: {{m: {{{metric}}}}}")
    return set_levels(project, **of_variants)


def set_levels(project, **of_variants):
    for name, level in of_variants.items():
        project.write(name, f"{level}\n")
    return project.commit()


def test_a_noisy_value_is_shown_with_its_standard_error(project):
    levels(project, "measure: mean, column: x", "samples: 5", noise=1, default=10)
    assert "10 ± 0.71" in project.run().stdout
    assert project.result()["metrics"][0]["standard_error"] == pytest.approx(0.5**0.5)
    assert "10 ± 0.71" in Page((project.out / "t/index.html").read_text()).text


@pytest.mark.parametrize(
    ("keys", "more", "state"),
    [
        ("reference: {value: 5, uncertainty: 0.1}", NOISY, "passed"),
        ("reference: {value: 5, uncertainty: 0.01}", EXACT, "failed"),
        ("reference: {value: 5, uncertainty: 0.01}, tolerance: 0.3", EXACT, "passed"),
        ("reference: {value: 5, uncertainty: 0.1}, tolerance: 0.3", NOISY, "inconclusive"),
        ("reference: {value: 5, uncertainty: 0.1}, tolerance: 0.1", EXACT, "inconclusive"),
    ],
)
def test_the_references_own_error_counts(project, keys, state, more):
    levels(project, f"measure: mean, column: x, {keys}", more, default=5.2)
    found, shown = outcome(project)
    assert found == state
    assert ("the reference's uncertainty of 0.1 leaves open" in shown) == (state == "inconclusive")


def test_hit_rates_of_too_few_samples_to_ever_disagree_do_not_pass(project):
    metric = "measure: fraction, column: x, below: 1, reference: {variant: serial}"
    levels(project, metric, "samples: 3", serial=5, parallel=0)
    state, shown = outcome(project)
    assert (state, "3 samples could not show any disagreement" in shown) == ("inconclusive", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "tolerance"), [("samples: 6", ", tolerance: 1%"), ("deterministic: true", "")]
)
def test_a_variant_must_agree_with_another(project, more, tolerance):
    metric = f"measure: mean, column: x, reference: {{variant: serial}}{tolerance}"
    base = levels(project, metric, more, serial=5, parallel=5)
    assert outcome(project)[0] == "passed"
    assert [each["variant"] for each in project.result()["metrics"]] == ["parallel"]

    set_levels(project, serial=6, parallel=6)
    assert outcome(project, "--base", base)[0] == "passed"

    set_levels(project, serial=6, parallel=5)
    assert outcome(project)[0] == "failed"
    assert outcome(project, "--base", base)[0] == "failed"
    assert project.result()["comparison"]["changes"][0]["head"] == pytest.approx(1)


def test_a_variant_that_blows_up_does_not_agree_by_its_noise(project):
    project.add_test("""
        command: echo x; echo $((500 + {noise} * ({sample} * 7 % 5 - 1)))
        samples: 5
        variants: {serial: {noise: 1}, gpu: {noise: 1000000}}
        metrics: {m: {measure: mean, column: x, reference: {variant: serial}}}
    """)
    state, shown = outcome(project)
    assert (state, "only its noise excuses" in shown) == ("inconclusive", True)


def test_a_target_that_the_reference_variant_fails_as_expected_is_left_out(project):
    definition = """
        command: '[ {variant}-{target} != serial-large ] && echo x && cat {source}/level'
        deterministic: true
        targets: [small, large]
        variants: [serial, gpu]
        expected_failures: known
        metrics: {m: {measure: mean, column: x, reference: {variant: serial}}}
    """
    project.add_test(definition, files={"known": "large"})
    base = set_levels(project, level=1)
    set_levels(project, level=2)
    assert [outcome(project)[0], outcome(project, "--base", base)[0]] == ["passed", "passed"]


@pytest.mark.slow
@pytest.mark.parametrize("more", ["samples: 8", "deterministic: true"])
def test_bisect_finds_the_commit_at_which_the_reference_variant_moved(project, more):
    metric = "measure: mean, column: x, reference: {variant: serial}, tolerance: 0.1"
    good = levels(project, metric, more, serial=5, parallel=5)
    set_levels(project, serial=6, parallel=6)
    culprit = set_levels(project, serial=7)
    set_levels(project, other=1)
    project.benchwarden("bisect", "t", "--good", good, "--out", project.out)
    assert project.result()["bisection"]["culprit"] == culprit


@pytest.mark.slow
def test_calibrate_bounds_a_drift_and_leaves_agreement_to_its_errors(project):
    project.write(
        "run.sh",
        """awk -v s="$1" -v d="$(cat "$(dirname "$0")/drift")" 'BEGIN {srand(s); print "t,x"
            for (t = 0; t < 9; t++) print t "," (t < 2 ? 99 : (s % 2 - 0.5) * d * t + rand())}'""",
    )
    project.add_test("""
        command: bash {source}/run.sh {seed}
        variants: [a, b]
        samples: 4
        metrics:
          drift:
            {measure: slope, x: t, y: x, where: t >= 2, per: sample, magnitude: true, better: lower}
          same: {measure: mean, column: x, where: t >= 2, reference: {variant: a}, tolerance: 50}
    """)
    set_levels(project, drift=0)
    assert project.benchwarden("calibrate", "t").returncode == 0
    lines = (project.root / "scientific/t/cutoffs").read_text().splitlines()
    header, *rows = (line.partition("#")[0].split() for line in lines if line[:1] not in "#")
    assert header[-1].endswith("drift")
    assert [0.05 < float(row[-1]) < 0.5 for row in rows] == [True, True]
    set_levels(project, drift=2)
    assert outcome(project)[0] == "failed"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("reference: {variant: seral}", "Did you mean 'serial'?"),
        ("reference: {value: 1, variant: serial}", "'reference' must be like"),
        ("reference: {uncertainty: 1}", "'reference' must be like"),
        ("reference: {value: 1, uncertainty: -1}", "cannot be negative"),
        ("reference: {value: 1, uncertainty: 1%}", "'1%' is not a parameter"),
        ("reference: {value: 1, uncertanty: 1}", "Did you mean 'uncertainty'?"),
        ("where: t = 1", "Compare with =="),
        ("where: x > 1, over: targets", "only parameters"),
        ("per: sample, over: targets", "over targets there are no samples"),
        ("magnitude: 2", "true or false"),
    ],
)
def test_a_mistake_in_these_keys_is_named(project, keys, problem):
    levels(project, f"measure: mean, column: x, {keys}", "", serial=1, parallel=1)
    assert problem in project.benchwarden("check").stdout


def test_the_measure_command_takes_where_and_says_which_steps_it_left_out(project):
    project.write("steps.csv", "h,e\n8,1\n4,1\n2,4\n1,1\n0.5,0.25\n")
    keys = ("order", "x=h", "y=e", "exact=0", "where=h<5")
    shown = project.benchwarden("measure", "steps.csv", *keys).stdout.splitlines()
    assert "left out: the step 4 " in shown[1]
    assert float(shown[2]) == pytest.approx(2)


def test_a_sample_that_ends_early_is_not_left_out_of_a_measure_of_each(project):
    metric = "measure: min, column: t, where: t > 1, per: sample, reference: 2, tolerance: 1"
    project.add_test(f"command: echo t; seq {{sample}}\nsamples: 4\nmetrics: {{m: {{{metric}}}}}")
    state, shown = outcome(project)
    assert (state, "no row of 1 sample meets" in shown) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("keys", "more", "state", "said"),
    [
        ("", "", "inconclusive", "1 sample ended before any row met `where: t > 1`"),
        (", over: rows, by: kind", "", "inconclusive", "1 sample of default ended before"),
        ("", "ignore: [rows]", "passed", "no row of 1 sample meets `where`"),
    ],
)
def test_nor_out_of_the_pooled_rows(project, keys, more, state, said):
    metric = f"measure: min, column: t, where: t > 1, reference: 2, tolerance: 1{keys}"
    command = "echo t,kind; seq -f %g,a {sample}"
    project.add_test(f"command: {command}\nsamples: 7\n{more}\nmetrics: {{m: {{{metric}}}}}")
    project.run()
    [value] = project.result()["metrics"]
    assert project.result()["state"] == state
    assert said in (value["problem"] or value["remark"])


@pytest.mark.parametrize("last", ["{last}", "1"], ids=["one target", "all targets"])
def test_a_target_that_ends_early_is_not_left_out_of_the_groups_of_a_column(project, last):
    keys = "measure: min, column: t, where: t > 1, over: rows, by: kind, reference: 2, tolerance: 1"
    targets = "targets: {a: {last: 5}, b: {last: 1}}"
    command = f"command: echo t,kind; seq -f %g,x {last}"
    project.add_test(f"{targets}\n{command}\nsamples: 3\nmetrics: {{m: {{{keys}}}}}")
    state, shown = outcome(project)
    assert (state, "meets `where: t > 1`" in shown) == ("inconclusive", True)
