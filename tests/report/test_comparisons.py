"""A comparison on the page, in the summary and in JUnit."""

import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.rollup import comment
from benchwarden.report.junit import junit
from benchwarden.report.markdown import SUMMARY_BYTES, summary
from benchwarden.result.comparison import FAILURE_RATE, DefinitionEdits, Spending
from benchwarden.result.model import SampleCounts
from tests.support.pages import (
    PNEAR,
    Page,
    change,
    comparison,
    definition_edits,
    evidence,
    funnel,
    metric,
    report,
    result,
    value,
)

GITHUB = MarkdownIt("commonmark").enable("table")


@pytest.fixture(params=["page", "summary"])
def shown(request, tmp_path):
    """A result's words, as either of them shows them."""

    def words(*arguments, **fields):
        made = result(*arguments, **fields)
        if request.param == "page":
            return report(tmp_path, made).text
        return Page(GITHUB.render(summary(made))).text.replace("\u2060", "")

    return words


def in_order(text, *parts):
    return sorted(parts, key=text.index) == list(parts)


def test_the_answer_comes_first_and_then_the_regression_with_its_interval(shown):
    changes = [change("calm", 0.9, 0.9), change("broken", 0.8, 0.2, "regressed")]
    compared = comparison(*changes, verdict="regressed", reason="It got worse.")
    text = shown([value("calm", 0.9, at_least=0.5)], comparison=compared, reason="It got worse.")
    assert in_order(text, "It got worse.", "broken", "-0.7 to -0.5", "calm", "0.8 0.2 -0.6")
    assert text.count("It got worse.") == 1


def test_a_pass_says_how_large_a_loss_could_have_gone_unnoticed(shown):
    changes = [
        change("a", 0.9, 0.9),
        change("b", 0.9, 0.75),
        change("b", 3, 3, metric="rmsd", unnoticed=None, interval=None),
        change("b", 9, 1, None, "seconds", unnoticed=None),
    ]
    text = shown(comparison=comparison(*changes))
    assert text.count("A loss of up to 0.25 in pnear of b could go unnoticed.") == 1


@pytest.mark.parametrize(
    ("fields", "is_unproven"),
    [
        ({}, True),
        ({"tolerance": 0.3}, True),
        ({"tolerance": 0.7}, False),
        ({"better": "lower"}, False),
    ],
)
def test_a_loss_that_the_interval_shows_is_not_called_unchanged(shown, fields, is_unproven):
    text = shown(comparison=comparison(change("a", 0.9, 0.4, **fields)))
    assert ("loss not proven" in text) == is_unproven
    assert ("✓ unchanged" in text) != is_unproven


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"samples_needed": 1200}, "About 1,200 samples a target would tell."),
        ({"base_problem": "its build failed"}, "The base could not run. Its build failed."),
        ({"recheck": "confirmed"}, "fresh ones confirmed it"),
        ({"recheck": "not confirmed"}, "fresh ones did not confirm it"),
        ({"stopped_early": True}, "Sampling stopped early"),
        ({"false_alarm": 0.0025}, "at most 0.25% of runs"),
        ({"looks": [10, 30, 100]}, "10, 30 and 100 samples a target"),
        ({"changes": [change("a", 1, 1, cleared=True), change("b", 1, 1)]}, "ruled out: a."),
        ({"changes": [change("a", 1, 1, method="t")]}, "used for a. It assumes"),
        ({"changes": [change("a", 1, 1, method="tolerance")]}, "by tolerance alone"),
        ({"changes": [change("a", 1, None, "inconclusive", problem="no rows")]}, "no rows"),
        ({"changes": [change("ALL", 1, 1, averaged=True)]}, "mean of all targets"),
    ],
)
def test_each_caveat_is_shown_when_it_applies(shown, fields, words):
    assert words in shown(comparison=comparison(change("z", 2, 2)).model_copy(update=fields))
    assert words not in shown(comparison=comparison(change("z", 2, 2)))


def test_findings_are_shown_in_their_stored_order(shown):
    changes = [change("slight", 0.9, 0.8, "regressed"), change("winner", 0.1, 0.9, "improved")]
    missed = value("grave", 0.1, at_least=0.5, cutoff=0.5)
    text = shown([missed], state="failed", comparison=comparison(*changes))
    assert in_order(text, "grave", "slight", "winner")


def test_the_next_commands_are_code_and_survive_a_long_reason(tmp_path):
    steps = ["benchwarden accept 'a|b' --reason \"WHY\"", "benchwarden bisect a_b --good 12"]
    advice = f" If that is intended, run `{steps[0]}`. To find the commit, run `{steps[1]}`."
    made = result(state="failed", reason="It is *worse*. " * 500 + advice.strip())
    report(tmp_path, made)
    posted = comment(CommitOutcome(made.run.head, (Report(made),)))
    pages = [
        (tmp_path / "out/index.html").read_text(),
        *map(GITHUB.render, [summary(made), posted]),
    ]
    for html, times in zip(pages, (1, 1, 2), strict=True):
        code = map(unescape, re.findall("<code[^>]*>(benchwarden .*?)</code>", html))
        assert [each for each in code if each in steps] == steps * times


def test_a_tiny_difference_between_large_numbers_keeps_its_digits(shown):
    tiny = change("a", -76.02676543004, -76.026765430913, "regressed", interval=None)
    assert " -8.73e-10 " in shown(comparison=comparison(tiny))


def test_samples_that_an_early_stop_saved_are_counted(shown):
    compared = comparison(stopped_early=True, spending=Spending(samples=256, full_samples=640))
    text = shown(comparison=compared, samples=SampleCounts(planned=128, done=128))
    assert "128 of 320 samples done, 192 saved by stopping early" in text


def test_numbers_without_noise_have_no_false_alarm_rate(shown):
    text = shown(comparison=comparison(change("a", 1, 1, method="tolerance"), looks=[1]))
    assert "False alarms" not in text
    assert "Judged at" not in text


def test_the_cost_the_saving_and_the_speed_of_both_sides_are_told(shown):
    used = {"samples": 120, "full_samples": 600, "reused_samples": 60, "cpu_hours_saved": 3.21}
    spent = Spending(**used, base_seconds=200, head_seconds=80, speedup=2.5)
    text = shown(comparison=comparison(spending=spent), cpu_hours=0.8)
    assert "120 run, 20% of a full 600; 60 of the base reused" in text
    assert "0.8 used, 3.2 saved" in text
    assert "3 min 20 s on the base, 1 min 20 s on the head (2.5× faster)" in text


def test_a_failure_rate_is_shown_only_where_a_sample_failed(shown):
    rates = [change(name, 0, n, metric=FAILURE_RATE) for name, n in (("sound", 0), ("frail", 0.1))]
    text = shown(comparison=comparison(*rates))
    assert "frail" in text
    assert "sound" not in text


def test_a_change_that_rests_on_the_samples_that_did_not_fail_has_no_tick(shown):
    text = shown(comparison=comparison(change("a", 1, 1, failures={"failed": 5, "of": 12})))
    assert "5 of 12 samples failed" in text
    assert "✓ unchanged" not in text


def test_inherited_misses_and_unneeded_cutoffs_are_named_and_not_red(shown):
    values = [
        value("a", 0.1, at_least=0.5, outcome="inherited"),
        value("b", 0.1, at_least=0.5, outcome="not_needed"),
    ]
    text = shown(values)
    assert "missed, but inherited" in text
    assert "not needed" in text
    assert "✗" not in text
    assert ElementTree.fromstring(junit(result(values, state="failed"))).get("failures") == "1"


def test_the_notice_of_an_edited_test_comes_right_after_the_answer(shown):
    text = shown(comparison=comparison(change("first", 1, 1)), goalposts=definition_edits())
    old = "The base's version still applies to the cutoffs."
    assert in_order(text, "All is well.", "test was edited", old, "scientific/lj/cutoffs", "first")


def test_an_edit_that_leaves_something_unjudged_is_named(shown):
    assert "It drops the target b." in shown(
        goalposts=definition_edits(unjudged=["drops the target b"])
    )


def test_a_new_test_is_not_said_to_be_edited(shown):
    text = shown(goalposts=DefinitionEdits(is_new=True))
    assert "This test is new" in text
    assert "was edited" not in text


def test_the_page_has_the_diff(tmp_path):
    assert "-a 0.9 +a 0.1" in report(tmp_path, result(goalposts=definition_edits())).text


def test_no_text_of_a_result_becomes_markup_in_the_summary():
    name = "<b>|[x](y)\n# *z*"
    compared = comparison(change(name, 1, 2, metric=name, problem=name), base_problem=name)
    edited = definition_edits(name, unjudged=[name])
    page = Page(GITHUB.render(summary(result(comparison=compared, goalposts=edited))))
    assert not any(page.all(tag) for tag in ("b", "a", "em", "h1"))
    assert len(page.all("td")) == len(page.all("th"))


def test_an_interval_is_drawn_to_scale_with_the_tolerance_on_the_side_of_loss(tmp_path):
    worse = change("a", 1, 1.5, better="lower", interval=(0, 1), tolerance=0.25)
    page = report(tmp_path, result(comparison=comparison(worse)))
    lines = {line["class"]: (line["x1"], line["x2"]) for line in page.all("line")}
    assert lines["interval"] == ("50.0%", "96.0%")
    assert lines["tolerance"] == ("61.5%", "61.5%")
    assert page.all("circle")[0]["cx"] == "73.0%"
    assert "-1 better 0 worse +1" in page.text


@pytest.mark.parametrize(("base", "head"), [(-1.7e308, 1.7e308), (0, 5e-324), (0, 0)])
def test_extreme_numbers_are_drawn_within_the_plot(tmp_path, base, head):
    extreme = change("a", None, None).model_copy(update={"base": base, "head": head})
    [dot] = report(tmp_path, result(comparison=comparison(extreme))).all("circle")
    assert 0 < float(dot["cx"].removesuffix("%")) < 100


def test_the_one_regression_among_very_many_targets_comes_first(tmp_path):
    calm = change("t", 0.5, 0.5)
    changes = [calm.model_copy(update={"target": f"t{n}"}) for n in range(20_000)]
    made = result(comparison=comparison(*changes, change("last", 1, 0, "regressed")))
    page, written = report(tmp_path, made), summary(made)
    assert "Finding last" in page.text
    assert "Left out: 19,801 rows" in page.text
    assert page.size < 200_000
    assert next(line for line in written.splitlines() if "| pnear" in line).count("last")
    assert len(written.encode()) < SUMMARY_BYTES


def test_the_bases_samples_stand_beside_the_heads_with_the_regressed_target_first(tmp_path):
    compared = comparison(change("a", 0.9, 0.9), change("b", 0.8, 0.2, "regressed"))
    made = result([value("a", 0.9), value("b", 0.2)], [PNEAR], comparison=compared)
    rows = evidence(tmp_path, funnel(40), base=lambda *key: funnel(30) if "b" in key else None)
    page = report(tmp_path, made, rows)
    assert [image["alt"].split(": ")[1] for image in page.images()] == ["b base", "b head", "a "]
    plots = page.text.partition("Plots")[2]
    assert in_order(plots, "b ✗ regressed", "pnear 0.8", "pnear 0.2")
    assert in_order(page.plotted, "b · base", "30 rows", "b · head", "40 rows")


def test_plots_show_the_compared_samples_where_the_cutoff_judged_others(tmp_path):
    mean = metric("pnear", column="x")
    made = result([value("a", 7)], [mean], comparison=comparison(change("a", 20, 50, "regressed")))
    own, base, head = ({"x": x} for x in (np.arange(90.0), np.full(30, 20.0), np.arange(35.0, 65)))
    rows = evidence(tmp_path, own, base=lambda *_: base, head=lambda *_: head)

    page = report(tmp_path, made, rows)

    assert in_order(page.plotted, "pnear = 20", "30 rows", "mean 20", "pnear = 50", "mean 50")
    assert "90 rows" not in page.plotted
    assert "the comparison used other samples" in page.text
    *_, of_base, of_head = page.ticks()
    assert of_base == of_head


def test_base_and_head_share_a_scale_however_far_apart_they_lie(tmp_path):
    rows = evidence(tmp_path, funnel(), base=lambda *_: funnel(depth=-900))
    base, head = report(tmp_path, result([value("a", 0.2)], [PNEAR]), rows).ticks()
    assert base == head


@pytest.mark.parametrize(("state", "red"), [("failed", 1), ("inconclusive", 2), ("passed", None)])
def test_in_junit_a_change_is_red_only_if_it_decided(state, red):
    changes = [change("a", 1, 0, "regressed"), change("b", 1, 0.8, "inconclusive")]
    cases = ElementTree.fromstring(junit(result(state=state, comparison=comparison(*changes))))[0]
    assert [at for at in (1, 2) if cases[at].find("failure") is not None] == [red] * bool(red)
    assert cases[1][0].get("message") == "✗ regressed: 1 to 0, change -1 (-1.1 to -0.9)"
