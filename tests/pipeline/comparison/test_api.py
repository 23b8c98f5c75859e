"""`compare`, on tables."""

import json

import numpy as np
import pytest

import benchwarden
from benchwarden.errors import UserError

MEAN = "metrics: {m: {measure: mean, column: x, better: higher}}"


@pytest.fixture
def compare(tmp_path):
    """Each side maps a target to its samples: numbers, or lists of rows of x and y."""

    def table(name, side):
        lines = ["target,sample,x,y"]
        for target, samples in side.items():
            for number, rows in enumerate(samples, 1):
                for x, y in np.reshape(rows, (-1, 2)) if np.ndim(rows) else [(rows, 0)]:
                    lines.append(f"{target},{number},{x},{y}")
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    def run(base, head, definition=MEAN):
        (tmp_path / "t").mkdir(exist_ok=True)
        (tmp_path / "t" / "test.yml").write_text(f"command: x\n{definition}\n")
        return benchwarden.compare(tmp_path / "t", table("base", base), table("head", head))

    return run


def noise(seed, targets=1, samples=30, shift=0.0, scale=1.0):
    chance = np.random.default_rng(seed)
    return {f"t{n}": 10 + shift + scale * chance.normal(size=samples) for n in range(targets)}


def regressed(comparison):
    return [(c.target, c.metric) for c in comparison.changes if c.verdict == "regressed"]


def test_one_broken_target_among_fifty_is_named(compare):
    head = noise(2, 50)
    head["t7"] -= 1.6
    assert regressed(compare(noise(1, 50), head)) == [("t7", "m")]


def test_a_small_loss_on_all_targets_is_caught_though_one_has_far_larger_numbers(compare):
    base, head = noise(1, 50), noise(2, 50, shift=-0.2)
    base["t0"] = noise(3, scale=1000)["t0"]
    head["t0"] = base["t0"] + 50
    comparison = compare(base, head)
    assert regressed(comparison) == [("ALL", "m")]
    assert comparison.reason.endswith("worse: m of most targets fell.")


def test_a_pass_says_what_could_have_gone_unnoticed_and_more_samples_leave_less(compare):
    few, many = (compare(noise(1, samples=n), noise(2, samples=n)) for n in (10, 1000))
    assert (few.verdict, many.verdict) == ("unchanged", "unchanged")
    assert few.changes[0].unnoticed > 0.5 > 0.15 > many.changes[0].unnoticed


def test_a_gain_is_an_improvement_and_the_direction_follows_better(compare):
    assert compare(noise(1), noise(2, shift=2)).verdict == "improved"
    lower = MEAN.replace("higher", "lower")
    assert compare(noise(1), noise(2, shift=2), lower).verdict == "regressed"
    nearer = "metrics: {m: {measure: mean, column: x, reference: 10}}"
    assert compare(noise(1), noise(2, shift=2), nearer).verdict == "regressed"


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ([0.9, 0.92, 0.88], [0.1, 0.13, 0.09], "regressed"),
        ([0.9, 0.92, 0.88], [0, 0, 0], "regressed"),
        ([0.9, 0.92, 0.88], [0.91, 0.87, 0.9], "unchanged"),
        ([5, 10, 30], [0, 0, 0.1], "inconclusive"),
        ([1, 1, 1], [0, 0, 1], "inconclusive"),
        ([0.9, 0.91], [0.1, 0.11], "inconclusive"),
        ([44.3, 44.2, 44.1], [-1e3, -1e6, -1e9], "inconclusive"),
        ([44.3, 44.2, 44.1], [40, 30, 20], "inconclusive"),
        ([1] * 10, [0] * 9 + [1], "regressed"),
        ([1] * 7, [0] * 5 + [1] * 2, "inconclusive"),
    ],
)
def test_a_collapse_in_few_replicates_never_passes(compare, base, head, verdict):
    comparison = compare({"a": base}, {"a": head})
    assert comparison.verdict == verdict
    assert bool(comparison.samples_needed) == (verdict == "inconclusive")


@pytest.mark.parametrize("samples", [4, 30])
def test_numbers_too_large_to_square_are_judged_like_any(compare, samples):
    base, head = noise(1, samples=samples), noise(2, samples=samples)
    assert compare(base, {"t0": -1e200 * head["t0"]}).verdict == "regressed"
    head["t0"][:2] = -1e200, 1e200
    assert compare(base, head, MEAN.replace("higher", "higher, tolerance: 1")).samples_needed


@pytest.mark.parametrize(
    ("code", "samples", "said"),
    [
        ("statistics.stdev(rows['x'].tolist())", 4, "`samples: 6` would do"),
        ("rows['x'].mean() / int(rows['x'].std() < 9)", 20, "are mixed"),
    ],
)
def test_an_own_measure_may_fail_on_resampled_rows(compare, tmp_path, code, samples, said):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/own.py").write_text(f"import statistics\ndef f(rows): return {code}\n")
    own = "metrics: {m: {measure: 'own.py:f', better: lower}}"
    base, head = noise(1, samples=samples), noise(2, samples=samples, shift=100)
    assert said in compare(base, head, own).reason


def test_three_hits_that_become_misses_on_several_targets_are_proof_together(compare):
    # One target that varies shows that the samples are not all one draw.
    sides = ({name: [value] * 3 for name in "abc"} | {"d": [0, 1, 1]} for value in (1, 0))
    assert compare(*sides).verdict == "regressed"


@pytest.mark.parametrize(
    ("samples", "shift", "verdict"),
    [(2000, -0.25, "unchanged"), (2000, -0.7, "regressed"), (10, 0, "inconclusive")],
)
def test_a_tolerance_must_be_exceeded_or_ruled_out(compare, samples, shift, verdict):
    tolerant = MEAN.replace("higher", "higher, tolerance: 5%")
    base, head = noise(1, samples=samples), noise(2, samples=samples, shift=shift)
    comparison = compare(base, head, tolerant)
    assert comparison.verdict == verdict
    if needed := comparison.samples_needed:
        again = compare(noise(1, samples=needed), noise(2, samples=needed), tolerant)
        assert again.verdict == "unchanged"


def test_a_best_value_is_compared_on_equally_many_samples(compare):
    best = "metrics: {m: {measure: max, column: x, better: higher}}"
    base, head = noise(1, 20, samples=1000), noise(2, 20, samples=10)
    assert compare(base, head, best).verdict == "unchanged"


def test_the_rows_of_one_sample_count_as_one_unless_the_test_says_otherwise(compare):
    def side(level):
        return {"a": [[(level + row / 100, 0) for row in range(100)]]}

    base, head = side(5), side(4.7)
    assert compare(base, head).verdict == "inconclusive"
    assert compare(base, head, f"resample: rows\n{MEAN}").verdict == "regressed"


def test_predictions_of_the_same_cases_are_compared_in_pairs(compare):
    chance = np.random.default_rng(1)
    truth, error = chance.normal(size=200), chance.normal(size=200)
    base, head = ({"a": [np.stack([truth + k * error, truth], axis=1)]} for k in (1, 1.03))
    rows = "resample: rows\nmetrics: {m: {measure: mae, x: x, y: y}}"
    assert compare(base, head, rows).verdict == "regressed"


def test_with_one_sample_each_the_targets_may_be_what_is_independent(compare):
    base = {name: 10 * each for name, each in noise(1, 30, samples=1).items()}
    head = {name: each - 0.5 for name, each in base.items()}
    by_targets = f"resample: targets\n{MEAN}"
    assert regressed(compare(base, head, by_targets)) == [("ALL", "m")]
    assert compare(base, base, by_targets).verdict == "unchanged"
    assert "deterministic: true" in compare(base, base).reason
    few = dict(list(base.items())[:2])
    assert "targets would do" in compare(few, few, by_targets).reason


@pytest.mark.parametrize("samples", [1, 12])
def test_metrics_over_targets_and_over_rows_are_judged(compare, samples):
    definition = f"""
targets: {json.dumps({f"t{n}": {"known": n} for n in range(12)})}
columns: {{error: x - known}}
metrics:
  m: {{measure: mean, column: x, better: none}}
  agreement: {{measure: pearson, x: m, y: known, over: targets}}
  pooled: {{measure: rmse, x: x, y: known, over: rows}}
"""

    def side(seed, off):
        drawn = noise(seed, 12, samples, scale=0.1)
        return {f"t{n}": drawn[f"t{n}"] - 10 + n + off * (-1) ** n for n in range(12)}

    assert compare(side(1, 0), side(2, 0), definition).verdict == "unchanged"
    assert ("ALL", "pooled") in regressed(compare(side(1, 0), side(2, 2), definition))
    only = definition.rpartition("  pooled")[0]
    assert regressed(compare(side(1, 0), side(2, 2), only)) == [("ALL", "agreement")]


def test_without_noise_the_tolerance_alone_decides(compare):
    exact = f"deterministic: true\n{MEAN}"
    assert compare({"a": [1]}, {"a": [0.999]}, exact).verdict == "regressed"
    assert compare({"a": [0.1 + 0.2]}, {"a": [0.3]}, exact).verdict == "unchanged"
    tolerant = exact.replace("higher", "higher, tolerance: 0.1")
    assert compare({"a": [0.8]}, {"a": [0.7]}, tolerant).verdict == "unchanged"


def test_nothing_passes_by_omission(compare):
    both, one = noise(1, 2), noise(2)
    assert "the head has no samples of t1" in compare(both, one).reason
    assert (
        "neither side has samples of t1" in compare(one, one, f"targets: [t0, t1]\n{MEAN}").reason
    )
    undefined = "metrics: {m: {measure: pearson, x: x, y: y}}"
    assert compare(one, one, undefined).verdict == "inconclusive"
    assert compare(one, one, MEAN.replace("higher", "none")).verdict == "inconclusive"


def test_a_variant_that_neither_table_has_is_no_pass(tmp_path):
    (tmp_path / "t").mkdir()
    (tmp_path / "t/test.yml").write_text(f"command: x\nvariants: {{one: {{}}, two: {{}}}}\n{MEAN}")
    table = tmp_path / "head"
    table.write_text("variant,sample,x\n" + "".join(f"one,{n},{n}\n" for n in range(20)))
    assert "(two) worse cannot be told" in benchwarden.compare(tmp_path / "t", table, table).reason


def test_the_order_of_the_rows_changes_nothing(compare, tmp_path):
    comparison = compare(noise(1, 3, 9), noise(2, 3, 9, shift=-0.7))
    for name in ("base", "head"):
        header, *rows = (tmp_path / name).read_text().splitlines()
        rows = [rows[at] for at in np.random.default_rng(1).permutation(len(rows))]
        (tmp_path / name).write_text("\n".join([header, *rows]) + "\n")
    assert benchwarden.compare(*(tmp_path / name for name in ("t", "base", "head"))) == comparison


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("target,x\na,1\n", "no column 'sample'"),
        ("target,sample,z\nt0,1,1\n", "no column 'x'"),
        ("target,sample,x\nt0,1,1\nt0,2,nan\n", "line 3: 'x' is 'nan'"),
        ("target,sample,x\nt0,1,\nt0,2,1\n", "line 2: 'x' is empty"),
        ("commit,target,sample,x\nabc,t0,1,1\ndef,t0,1,1\n", "2 commits"),
    ],
)
def test_a_table_that_cannot_be_compared_is_refused_with_the_cause(compare, tmp_path, text, said):
    compare(noise(1), noise(2))
    (tmp_path / "head").write_text(text)
    with pytest.raises(UserError, match=said):
        benchwarden.compare(*(tmp_path / name for name in ("t", "base", "head")))


def test_the_command_prints_json_and_exits_by_the_verdict(compare, project, tmp_path):
    compare(noise(1), noise(2, shift=-2), f"false_alarm: 5%\n{MEAN}")
    ran = project.benchwarden("compare", *(tmp_path / n for n in ("t", "base", "head")), "--json")
    said = json.loads(ran.stdout)
    assert (ran.returncode, said["verdict"], said["false_alarm"]) == (1, "regressed", 0.05)


def test_noise_around_zero_is_not_taken_for_a_collapse(compare):
    spread = np.linspace(-1.5, 1.5, 20)
    around_zero, halved = (compare({"a": at + spread}, {"a": at - 0.6 + spread}) for at in (0.3, 1))
    assert (around_zero.verdict, halved.verdict) == ("unchanged", "inconclusive")


def test_one_unlikely_target_among_many_with_few_replicates_is_chance(compare):
    base, head = {"a": [100.0, 101, 102]}, {"a": [96.5, 97.5, 98.5]}
    others = dict.fromkeys("bcdefghij", base["a"])
    assert compare(base, head).verdict == "inconclusive"
    assert compare(base | others, head | others).verdict == "unchanged"
