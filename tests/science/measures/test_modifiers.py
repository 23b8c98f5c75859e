"""`per: sample` and `magnitude`, which every measure takes."""

import numpy as np
import pytest

from benchwarden.science.frame import Arrays, Subset, Undefined
from benchwarden.science.measures.catalogue import CATALOGUE
from benchwarden.science.measures.measure import bind, bind_own
from benchwarden.science.resampling.estimates import estimate_from_units
from benchwarden.science.resampling.statistic import Choices, statistic
from benchwarden.science.resampling.units import Units

SAMPLES, ROWS = 5, 12
KEYS = {"column": "a", "x": "a", "y": "b", "q": 0.3, "below": 0.2, "pseudocount": 1}
OF_LABELS = ("accuracy", "precision", "recall", "f1", "roc_auc", "sequence_recovery")


def measure_named(name, **more):
    if name == "own":
        return bind_own("own", lambda columns: columns["a"].min(), more)
    known = {each.key for each in (*CATALOGUE[name].columns, *CATALOGUE[name].settings)}
    keys = KEYS | ({"x": "guess", "y": "label"} if name in OF_LABELS else {})
    keys |= {"x": "step", "exact": 0} if name == "order" else {}
    return bind(name, {key: keys[key] for key in known & keys.keys()} | more)


@pytest.fixture(scope="module")
def units():
    chance, count = np.random.default_rng(1), SAMPLES * ROWS
    columns = {name: chance.normal(size=count) for name in ("a", "b", "score")}
    columns |= {name: chance.uniform(0, 6, count) for name in ("rmsd", "lrms", "irms", "step")}
    columns |= {"fnat": chance.random(count), "label": np.arange(count) % 2.0}
    columns["guess"] = chance.integers(0, 2, count) * 1.0
    return Units.of(Arrays(columns), np.arange(count) // ROWS)


@pytest.mark.parametrize("magnitude", [False, True])
@pytest.mark.parametrize("name", [*CATALOGUE, "own"])
def test_each_sample_is_measured_and_the_values_averaged(units, name, magnitude):
    plain, each = measure_named(name), measure_named(name, per="sample", magnitude=magnitude)
    values = np.array([plain(Subset(units, at)) for at in np.arange(len(units)).reshape(-1, ROWS)])
    values = np.abs(values) if magnitude else values
    times = np.array([[1, 0], [1, 2], [0, 0], [0, 1], [1, 0]])

    assert each(units) == pytest.approx(values.mean())
    assert statistic(each, units)(Choices(times)) == pytest.approx(values @ times / 3)
    assert estimate_from_units(each, units).error == pytest.approx(values.std(ddof=1) / 5**0.5)
    assert not each.depends_on_size


@pytest.mark.parametrize("name", [*CATALOGUE, "own"])
def test_alone_magnitude_drops_the_sign_and_keeps_the_error(units, name):
    plain, size = measure_named(name), measure_named(name, magnitude="true")
    choices = Choices(np.eye(SAMPLES, dtype=np.bool_))

    assert size(units) == abs(plain(units))
    assert statistic(size, units)(choices) == pytest.approx(abs(statistic(plain, units)(choices)))
    assert estimate_from_units(size, units).error == estimate_from_units(plain, units).error


def test_a_sample_without_a_value_is_not_left_out():
    lone = Units.of(Arrays({"a": np.array([1.0, 2, 3])}), np.array([0, 0, 1]))
    with pytest.raises(Undefined, match=r"in one of the samples, .* at least two rows"):
        measure_named("sd", per="sample")(lone)
