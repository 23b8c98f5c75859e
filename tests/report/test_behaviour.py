"""Identical and changed results, in every report."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from benchwarden.cli.display import Display
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import comment
from benchwarden.report.comparisons import costs
from benchwarden.report.junit import junit
from benchwarden.report.markdown import summary
from benchwarden.report.site.entries import entry
from benchwarden.report.site.trends import trends
from benchwarden.result.comparison import SeedDifference, Shift, Spending
from benchwarden.result.next_steps import with_next_steps
from benchwarden.result.state import Outcome
from benchwarden_app.watches.flags import _drift
from tests.support.pages import PNEAR, Page, change, comparison, report, result, value

GITHUB = MarkdownIt("commonmark").enable("table")
COLUMN = "<b>*E*</b>, total"
PLACE = {"variant": "default", "target": "1ia1", "column": COLUMN}


@pytest.fixture(params=["page", "summary", "comment", "terminal", "junit"])
def shown(request, tmp_path, capsys):
    def words(made):
        if request.param == "page":
            return report(tmp_path, made).text
        if request.param == "terminal":
            Display().finished(made)
            return capsys.readouterr().out
        if request.param == "junit":
            return "".join(ElementTree.fromstring(junit(made)).itertext())
        posted = comment(CommitOutcome(made.run.head, (Report(made),)))
        markdown = summary(made) if request.param == "summary" else posted
        return Page(GITHUB.render(markdown)).text.replace("\u2060", "")

    return words


def identical(number=0.25):
    same = change("1ia1", number, number, identical=True)
    same = same.model_copy(update={"interval": None, "unnoticed": None, "method": None})
    few = value("1ia1", number, at_least=0.875).model_copy(update={"outcome": Outcome.NOT_NEEDED})
    compared = comparison(same, behaviour="identical", reason="They are the same.", looks=[8, 10])
    return result([few], [PNEAR], comparison=compared, reason=compared.reason)


def changed(workflow=None, **fields):
    compared = comparison(
        change("1ia1", 0.8, 0.8),
        behaviour="changed",
        pairs=20,
        differing_pairs=19,
        first_difference=SeedDifference(**PLACE, seed=77),
        moved=[Shift(**PLACE, summary="mean", base=-41, head=-30, p_value=1e-6)],
        **fields,
    )
    return with_next_steps(result(comparison=compared), "my out", workflow)


def test_identical_results_have_no_rows_of_changes_and_no_cutoffs_that_look_missed(shown):
    text = shown(identical())
    assert "They are the same." in text
    for clutter in ("nnoticed", "95% interval", "0.875", "not needed", "False alarms", "Judged at"):
        assert clutter not in text


def test_a_change_names_what_moved_and_the_commands_for_the_first_pair(shown):
    text = shown(changed())
    assert f"the mean {COLUMN} of 1ia1 rose from -41 to -30" in text
    assert f"19 of 20 pairs, first for seed 77 of 1ia1, in the column {COLUMN}." in text
    assert text.count("benchwarden replay 'my out/folding' --seed 77") == 1
    assert text.count("benchwarden replay 'my out/folding' --base --seed 77") == 1


def test_on_github_the_commands_are_for_the_artifact():
    text = summary(changed("action"))
    assert "results artifact unpacked" in text
    assert "benchwarden replay results/folding --base --seed 77" in text


def test_a_base_that_does_not_repeat_itself_is_named_once_in_place_of_the_seed(shown):
    text = shown(changed(base_repeats=False))
    assert text.count("does not repeat itself by seed") == 1
    assert f'ignore: ["{COLUMN}"]' in text
    assert "seed 77" not in text


def test_samples_beyond_the_plan_are_no_saving():
    spent = Spending(samples=480, full_samples=120, cpu_hours_saved=-0.5)
    found = dict(costs(comparison(spending=spent), 1.0))
    assert found["Samples"] == "480 run, 360 beyond the usual 120"
    assert found["CPU hours"] == "1.0 used"


def test_identical_runs_on_few_samples_are_neither_drift_nor_a_miss_in_a_history():
    full = [result([value("1ia1", 0.9 + n % 3 / 100)], [PNEAR]) for n in range(15)]
    runs = [*full, *(identical() for _ in range(15))]
    assert _drift(runs, 0.001) is None
    assert _drift([each.model_copy(update={"comparison": None}) for each in runs], 0.001)

    [chart], _ = trends([entry(each, "v", None, None) for each in runs])
    assert {(p.value, p.cutoffs, p.mark.label) for p in chart.points[15:]} == {
        (None, (), "identical")
    }
