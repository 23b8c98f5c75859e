import pytest
from PIL import Image

from benchwarden.models.hub import built_in_hub
from benchwarden.models.levels.deep import SIZES, Cost, split_time
from benchwarden.models.routes.inputs import read_inputs, standard_inputs
from tests.support.models import ID, set_times


def test_each_size_has_its_time_and_the_models_own_memory(model, check, tmp_path):
    model.then(f"print(len(inputs), inputs[0], file=open('{tmp_path}/runs', 'a'))")
    model.then("ballast = b'x' * 20_000 * len(inputs)")

    verdict = check("--deep")

    first = standard_inputs(built_in_hub().inputs["Compound"])[0]
    assert (tmp_path / "runs").read_text().splitlines()[-6:-1] == [f"{n} {first}" for n in SIZES]
    seconds = verdict.checks["computational_performance_tracking_details"]
    assert list(seconds) == ["pred_1", "pred_2", "pred_3", "pred_4", "pred_5"]
    assert min(seconds.values()) > 0
    memory = verdict.checks["computational_performance_memory_mb"]
    assert memory["pred_1"] < 40  # and so not that of this process
    assert memory["pred_5"] - memory["pred_1"] == pytest.approx(191, abs=15)
    assert Image.open(tmp_path / "reports" / f"{ID}-test.png").width > 1000


def test_a_size_that_takes_too_long_is_left_out_with_a_warning(check, monkeypatch):
    set_times(monkeypatch, 0.5)

    verdict = check("--deep", "--timeout", "5m")

    assert (verdict.exit_code, verdict.warned) == (0, ["computational_performance_tracking"])
    assert verdict.checks["computational_performance_tracking_details"]["pred_4"] == -1


def test_the_users_own_inputs_are_used_and_repeated(model, check, tmp_path):
    (tmp_path / "mine.csv").write_text("\ufeffname,SMILES\r\nbutane,CCCC\r\nurea,NC(=O)N\r\n")
    model.then("assert len(inputs) < 100 or set(inputs) == {'CCCC', 'NC(=O)N'}")

    verdict = check("--deep", "--inputs", tmp_path / "mine.csv")

    assert verdict.exit_code == 0, verdict.screen
    assert "The list of 2 inputs was repeated" in verdict.screen


@pytest.mark.parametrize("text", ["n;text\n1;a b\n2;c\n", "n\tText\n1\ta b\n2\tc", "mine\na b\nc"])
def test_own_inputs_may_come_from_a_spreadsheet_or_a_plain_list(tmp_path, text):
    (tmp_path / "mine").write_text(text)

    assert read_inputs(tmp_path / "mine") == ["a b", "c"]


def test_a_model_of_pairs_is_not_given_the_hubs_single_inputs(model, check):
    model.state(Input_Dimension=2)
    model.then("assert len(set(inputs)) <= 3")

    verdict = check("--deep")

    assert verdict.exit_code == 0, verdict.screen
    assert "The list of 3 inputs was repeated" in verdict.screen


def test_start_up_is_told_from_the_time_for_each_input_despite_a_slow_first_run():
    costs = [Cost(size, 3 + 0.002 * size + 4 * (size == 1), None) for size in SIZES]

    assert split_time(costs) == pytest.approx((3, 0.002))


@pytest.mark.parametrize("kind", ["Compound", "Protein", "Text"])
def test_the_shared_list_has_ten_thousand_distinct_inputs(kind):
    assert len(set(standard_inputs(built_in_hub().inputs[kind]))) == SIZES[-1]
