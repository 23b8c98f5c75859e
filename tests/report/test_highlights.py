import pytest

from benchwarden.report.behaviour import marked_changes
from benchwarden.report.changes import change_style
from benchwarden.report.markdown import ranked_findings
from benchwarden.result.phrases import LIKELY_WORSE, TOO_FEW
from tests.support.pages import change, comparison, result, value


@pytest.mark.parametrize(
    ("head", "fields", "stopped_early", "label"),
    [
        (0.3, {}, True, "probably worse, not proven"),
        (0.5, {}, True, "no sign of change"),
        (0.7, {}, True, "no sign of a loss"),
        (0.7, {"better": "same"}, True, "probably worse, not proven"),
        (0.7, {"better": "unknown"}, True, "inconclusive"),
        (0.5, {"interval": None}, True, "inconclusive"),
        (0.5, {"problem": "the two sides give other rows"}, True, "inconclusive"),
        (0.5, {"problem": f"3 samples {TOO_FEW}"}, True, "no sign of change"),
        (0.5, {"problem": f"3 samples {TOO_FEW}"}, False, "inconclusive"),
        (0.45, {"problem": LIKELY_WORSE}, False, "probably worse, not proven"),
    ],
)
def test_an_open_change_says_what_its_interval_shows(head, fields, stopped_early, label):
    undecided = change("a", 0.5, head, "inconclusive", **fields)
    [marked] = marked_changes(comparison(undecided, stopped_early=stopped_early))
    assert change_style(marked).label == label


def test_a_post_names_each_harmed_target_once_and_then_the_probable_losses():
    changes = [
        change("a", 0.8, 0.6, "regressed"),
        *(change("grave", 0.8, n / 10, "regressed", f"m{n}", p_value=0.002) for n in (1, 2, 3)),
        change("ALL", 0.8, 0.7, "regressed", "m1", averaged=True),
        change("calm", 0.8, 0.79, "inconclusive"),
        change("doubtful", 0.8, 0.65, "inconclusive"),
    ]
    made = result(state="failed", comparison=comparison(*changes, stopped_early=True))
    assert ranked_findings(made, 2).split("\n") == [
        "1. **Regression:** m1 of grave fell from 0.8 to 0.1 "
        "(95% interval -0.8 to -0.6, n = 20, p = 0.002). Also m2 and m3.",
        "2. **Regression:** pnear of a fell from 0.8 to 0.6 (95% interval -0.3 to -0.1, n = 20).",
        "",
        "**Probably worse, not proven:** pnear of doubtful.",
    ]


def test_the_finding_that_the_reason_states_is_listed_only_beside_others():
    lost, missed = value("a", None, problem="no rows"), value("b", 0.1, at_least=0.5, cutoff=0.5)
    fields = {"state": "failed", "reason": "pnear of a has no value: no rows."}
    assert ranked_findings(result([lost], **fields), 5) == ""
    assert ranked_findings(result([lost, missed], **fields), 5).startswith("1. **No value:**")


def test_a_loss_that_only_the_mean_shows_is_listed():
    mean = change("ALL", 0.8, 0.6, "regressed", averaged=True)
    made = result(state="failed", comparison=comparison(mean, change("a", 0.8, 0.75)))
    assert "the mean pnear over all targets fell" in ranked_findings(made, 5)


def test_findings_beyond_those_that_a_result_lists_are_not_counted_too_low():
    misses = [value(f"t{n}", 0.1, at_least=0.5, cutoff=0.5) for n in range(300)]
    assert ranked_findings(result(misses, state="failed"), 1).endswith("t7, t8 and more.")
