import subprocess
import sys

import pytest

from benchwarden.report.folder import write_report, write_run_page
from benchwarden.report.html import page as pages
from benchwarden.result.model import EnvironmentInfo, FailedStep, SampleCounts
from benchwarden.result.state import State
from tests.support.pages import (
    PNEAR,
    RUN,
    Page,
    change,
    comparison,
    evidence,
    failed_sample,
    funnel,
    metric,
    report,
    result,
    value,
)
from tests.support.tools import ROOT


@pytest.mark.parametrize("state", State)
def test_the_page_starts_with_the_state_in_words_and_the_reason(tmp_path, state):
    text = report(tmp_path, result(state=state, reason="Because.")).text
    assert f"{state.capitalize()} folding" in text.partition("Because.")[0][:60]


def test_what_stands_between_back_quotes_is_set_as_code(tmp_path):
    page = report(tmp_path, result(reason="Raise `<samples>`.", warnings=["See `a`, not it`s `b."]))
    assert "Raise <samples>." in page.text
    assert "See a, not it`s `b." in page.text
    assert not page.all("samples")


def test_a_folder_gets_its_three_reports(tmp_path):
    write_report(result(), None, tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {"index.html", "summary.md", "junit.xml"}


def test_only_a_debug_run_says_that_it_is_one(tmp_path):
    assert "Debug run" in report(tmp_path, result(run=RUN.model_copy(update={"debug": True}))).text
    assert "Debug run" not in report(tmp_path, result()).text


def test_misses_come_first_and_every_kind_of_value_is_told_in_words(tmp_path):
    values = [
        value("good", 0.9, at_least=0.5),
        value("lucky", 0.7, at_least=0.5, draws=(0.3, 0.7), outcome="stochastic"),
        value("hard", 0.2, at_least=0.5, outcome="excused"),
        value("lost", None, at_least=0.5, problem="no rows"),
        value("bad", 0.499999, at_least=0.5),
    ]
    assert (
        "bad ✗ 0.499999 cutoff ≥ 0.5 missed "
        "lost ✗ no value cutoff ≥ 0.5 no rows "
        "hard ! 0.2 cutoff ≥ 0.5 missed, but allowed "
        "lucky ↻ 0.7 cutoff ≥ 0.5 met on the second draw draw 1: 0.3 draw 2: 0.7 "
        "good ✓ 0.9 cutoff ≥ 0.5"
    ) in report(tmp_path, result(values, [PNEAR])).text


def test_a_reason_that_many_values_share_is_given_once_in_each_part(tmp_path):
    why, other = "the seed changes none of the results", "the head prints it in another unit"
    reasons = dict.fromkeys("abcdefgh", why) | {"z": other}
    values = [
        value(t, 0.6, at_least=0.5, outcome="undecided", problem=p) for t, p in reasons.items()
    ]
    changes = [change(t, 0.5, 0.6, "inconclusive", problem=p) for t, p in reasons.items()]
    made = result(values, [PNEAR], state="inconclusive", comparison=comparison(*changes))
    text = report(tmp_path, made).text.partition("as plain numbers, for a spreadsheet")[0]
    assert (text.count(why), text.count(other)) == (3, 3)
    assert (text.count(f"Note 1: {why}."), text.count("see note 1")) == (2, 16)
    assert "also pnear of b, pnear of c, " in text


def test_variants_stand_side_by_side_under_the_parameters_of_pnear(tmp_path):
    values = [value("a", 0.1, variant="old"), value("a", 0.2, variant="new")]
    text = report(tmp_path, result(values, [PNEAR])).text
    assert "Target pnear λ = 1.5, kT = 0.62 old new a 0.1 0.2 ★ best" in text


def test_no_variant_is_best_where_all_print_alike_or_no_direction_is_better(tmp_path):
    level = [value("a", 0.1, variant="old"), value("a", 0.100001, variant="new")]
    undirected = [value("a", n, "size", variant=name) for n, name in enumerate(("old", "new"))]
    assert "★" not in report(tmp_path, result(level + undirected, [PNEAR, metric("size")])).text


def test_many_variants_become_rows_with_the_miss_first(tmp_path):
    values = [value("a", n, variant=f"v{n}", at_most=10) for n in range(12)]
    assert "a v11 ✗ 11 cutoff ≤ 10 missed a v0" in report(tmp_path, result(values)).text


def test_a_miss_in_the_last_of_very_many_metrics_is_in_the_first_table(tmp_path):
    values = [value("a", n, f"m{n}", at_most=198) for n in range(200)]
    text = report(tmp_path, result(values)).text
    assert text.index("✗ 199") < text.index("✓ 0 ")
    assert "Left out: the metrics m88, m89" in text


def test_a_distance_shows_what_was_measured_and_the_reference(tmp_path):
    drag = value("a", 0.03, "drag", at_most=0.012, measured=1.23, reference=1.2)
    text = report(tmp_path, result([drag], [metric("drag", column="cd", reference=1.2)])).text
    assert "measured 1.23, reference 1.2" in text
    assert "distance from the reference" in text


def test_failures_show_their_replay_command_and_log(tmp_path):
    command = "set -u\nfold ${name##[a-z]} '<in>'"
    text = report(
        tmp_path,
        result(
            state="script failed",
            samples=SampleCounts(planned=300, done=10, failed=250),
            failed_step=FailedStep(name="build", command=command, reason="Exit 2.", log="no cc"),
            failed_samples=[
                failed_sample("known", expected=True),
                failed_sample("new", log="\x1b[31mboom\x1b[0m"),
            ],
            expected_failures=199,
            script_failures=["Too few clusters."],
            unexpected_passes=["fixed"],
            warnings=["A column is unused."],
        ),
    ).text
    in_order = [
        "10 of 300 samples done, 250 failed, 199 of them as expected, 40 not run",
        "Failed step: build Exit 2. Command set -u fold ${name##[a-z]} '<in>'",
        "The end of its output no cc",
        "reported by scripts Too few clusters.",
        "1× new: 1 exit code 139 boom benchwarden replay benchwarden-results/folding --seed 12345",
        "sample 7 of target new, with seed 12345. The end of its output boom",
        "Not counted here: 50 more failed samples.",
        "did not fail: fixed",
        "A column is unused.",
        "Expected failures 1× known: 1 exit code 139",
        "Not counted here: 198 more failed samples.",
    ]
    assert sorted(in_order, key=text.index) == in_order


def test_the_page_says_what_ran_where(tmp_path):
    environment = EnvironmentInfo(system="Linux x86_64", packages={"vina": "1.2.7"})
    text = report(tmp_path, result(environment=environment, cpu_hours=12.34)).text
    for fact in (RUN.head, "CPU hours 12.3", "Linux x86_64", "vina 1.2.7"):
        assert fact in text


def test_of_very_many_targets_the_misses_are_shown_and_the_rest_counted(tmp_path):
    values = [value(f"t{n}", n, "size", at_most=19_699) for n in range(20_000)]
    one_row = evidence(tmp_path, {"atoms": [1.0]})
    page = report(tmp_path, result(values, [metric("size", column="atoms")]), one_row)
    assert "Target size t19700 ✗" in page.text
    assert "✗ 300 missed ✓ 19,700 met median 9999.5 0 to 19999" in page.text
    assert "Not shown: 19,900 values, 200 of them marked." in page.text
    assert "Left out: 19,800 rows, 100 of them with a miss" in page.text
    assert [("size" in texts) for texts in page.plots()] == [True]
    assert page.size < 200_000


def test_a_page_of_plots_does_not_load_matplotlib(tmp_path):
    program = f"""
import pathlib, sys
from tests.support.pages import *
folder = pathlib.Path({str(tmp_path)!r})
report(folder, result([value("a", 1)], [PNEAR]), evidence(folder, funnel()))
print("matplotlib" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT) == b"False\n"


def run_page(folder, *states):
    plotted = evidence(folder, funnel())
    results = [result([value("a", 1)], [PNEAR], test=f"t-{each}", state=each) for each in states]
    write_run_page([write_report(each, plotted, folder / each.test) for each in results], folder)
    return Page((folder / "index.html").read_text(encoding="utf-8"))


def test_the_run_page_holds_every_test_worst_first_and_links_only_to_itself(tmp_path):
    page = run_page(tmp_path, "passed", "failed", "error")
    assert page.text.startswith("✗ Failed")
    assert "3 tests: 1 failed, 1 error, 1 passed." in page.text
    assert page.text.rindex("t-failed") < page.text.rindex("t-error") < page.text.rindex("t-passed")
    chapters = [f"#{each['id']}" for each in page.all("article")[1:]]
    assert [link["href"] for link in page.all("a")] == chapters
    assert len(page.plots()) == 3


def test_a_full_run_page_keeps_the_plots_of_the_failure(tmp_path, monkeypatch):
    plotted = evidence(tmp_path, funnel())
    passed, failed = (
        pages.chapter(result([value("a", 1)], [PNEAR], test=state, state=state), plotted)
        for state in ("passed", "failed")
    )
    room = Page(pages.page([passed, failed])).size - 1000
    monkeypatch.setattr(pages, "ROOM", room)
    html = pages.page([passed, failed])
    assert failed.full in html
    assert passed.brief in html
    assert "no room for this test's plots" in html
    assert Page(html).size <= room


def test_a_run_without_tests_says_so(tmp_path):
    assert run_page(tmp_path).text == "No tests ran"


def test_a_page_at_every_limit_at_once_stays_under_5_mb_and_keeps_its_plots(tmp_path):
    long = "n" * 300
    metrics = [PNEAR, *(metric(f"{long}{n}", None) for n in range(7))]
    values = [
        value(f"{n}{long}", None, each.name, at_least=1, problem=long)
        for n in range(250)
        for each in metrics
    ]
    samples = [failed_sample(long, command=long * 50, log=long * 50)] * 100
    page = report(
        tmp_path,
        result(values, metrics, state="script failed", failed_samples=samples),
        evidence(tmp_path, funnel(390), funnel(390)),
    )
    assert page.size < 5_000_000
    assert page.plots()
