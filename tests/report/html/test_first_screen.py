"""What a reader sees before scrolling, in a real browser."""

import io
from itertools import product

import numpy as np
import pytest
from PIL import Image

from benchwarden.report.evidence import Evidence
from benchwarden.report.folder import write_report, write_run_page
from benchwarden.result.next_steps import with_next_steps
from tests.support.pages import PNEAR, RUN, change, comparison, funnel, metric, result, value

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
METRICS = [PNEAR, metric("hit_rate", None), metric("recovery", None)]
HARM = {"5tim": 0.16, "1hvr": 0.09, "4dfr": 0.12, "2brb": 0.06}
TARGETS = ["1a28", "1hvr", "1ia1", "1iep", "2brb", "3ptb", "4dfr", "5tim"]


def red():
    """Four of eight targets are harmed in every value, and the sampling stopped early."""
    changes, values = [], []
    for target, variant, info in product(TARGETS, ["fast", "full"], METRICS):
        loss = 0.05 if (target, info.name) == ("3ptb", "recovery") else HARM.get(target, 0.004)
        verdict = "regressed" if target in HARM else "inconclusive"
        fields = {"variant": variant, "interval": (-loss - 0.03, -loss + 0.03), "p_value": 0.001}
        changes.append(change(target, 0.8, 0.8 - loss, verdict, info.name, **fields))
        values.append(value(target, 0.8 - loss, info.name, variant))
    changes.append(change("ALL", 0.8, 0.74, "regressed", variant="fast", averaged=True))
    reason = (
        "This change makes the results worse: pnear of 5tim (fast) fell from 0.8 to 0.64, "
        "and 23 other values regressed too."
    )
    compared = comparison(*changes, verdict="regressed", reason=reason, stopped_early=True)
    run = RUN.model_copy(update={"base": "ba5e" * 10})
    fields = {"state": "failed", "reason": reason, "comparison": compared, "run": run}
    return with_next_steps(result(values, METRICS, test="docking", **fields))


def green(test, narrowest):
    numbers = np.random.default_rng(1).uniform(0.6, 0.95, (30, 2, 3)).round(2)
    numbers[26, 1, 2] = narrowest
    values = [
        value(f"T{1000 + t}", numbers[t, v, m], info.name, variant, at_least=0.5)
        for t, (v, variant), (m, info) in product(
            range(30), enumerate(["fast", "full"]), enumerate(METRICS)
        )
    ]
    return result(values, METRICS, test=test, reason="All 180 cutoffs were met.")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")

    def rows(metric, variant, target):
        return funnel(50 if target == "5tim" else 1)  # a single row is not plotted

    plotted = Evidence(folder, lambda *key: [rows(*key)], base=rows)
    failed = write_report(red(), plotted, folder / "red")
    narrowest = {"design": 0.55, "folding": 0.58, "loops": 0.51}
    passed = [write_report(green(*each), None, folder / each[0]) for each in narrowest.items()]
    write_run_page(passed, folder / "green-run")
    write_run_page([*passed, failed], folder / "red-run")
    return folder


@pytest.fixture(scope="module")
def show(browser, pages):
    with browser.new_page() as tab:

        def opened(name, screen=LAPTOP, scheme="light"):
            tab.set_viewport_size(screen)
            tab.emulate_media(color_scheme=scheme)
            tab.goto((pages / name / "index.html").as_uri())
            return tab

        yield opened


def on_screen(tab, selector):
    """The words of the elements that lie wholly on the first screen."""
    whole = """found => found.filter(each => {
        const box = each.getBoundingClientRect()
        return box.height && box.bottom <= innerHeight && box.right <= innerWidth
    }).map(each => each.alt || each.innerText)"""
    return [" ".join(each.split()) for each in tab.locator(selector).evaluate_all(whole)]


def test_a_red_page_opens_with_the_harmed_targets_and_the_plot_of_the_worst(show):
    tab = show("red")
    *harmed, doubtful = on_screen(tab, ".findings tbody")
    assert [each.split()[0] for each in harmed] == ["5tim", "4dfr", "1hvr", "2brb"]
    assert "0.8 → 0.64 -0.16 (-0.19 to -0.13) ✗ regression n = 20, p ≤ 0.001" in harmed[0]
    assert doubtful.startswith("3ptb") and "probably worse, not proven" in doubtful
    assert on_screen(tab, ".verdict .badge")[:3] == [
        "✗ 24 regressed",
        "↘ 2 probably worse, not proven",
        "○ 22 no sign of change",
    ]
    plots = [each.partition(": ")[2] for each in on_screen(tab, "img")]
    assert plots == ["5tim fast: base", "5tim fast: head"]


def test_a_red_run_names_the_harmed_targets(show):
    assert "✗ regression: 5tim, 4dfr, 1hvr and 2brb" in on_screen(show("red-run"), ".others")


def test_a_green_run_opens_with_the_value_that_is_nearest_its_cutoff(show):
    assert (
        "The value nearest its cutoff is in loops: recovery of T1026 (full) is 0.51, "
        "which is 0.01 (2%) from its cutoff of 0.5."
    ) in on_screen(show("green-run"), ".reason")


def test_a_green_page_has_the_nearest_value_and_all_margins_on_one_screen(show):
    tab = show("loops")
    nearest = on_screen(tab, ".nearest tr")[0]
    assert nearest == "T1026 recovery (full) 0.51 cutoff ≥ 0.5 margin 0.01 (2%)"
    rows = on_screen(tab, ".blocks tbody tr")
    assert len(rows) == 30
    assert rows[0].startswith("T1026") and rows[0].endswith(" 2%")


@pytest.mark.parametrize("name", ["red", "loops", "red-run"])
def test_on_a_phone_no_verdict_lies_beyond_the_edge(show, name):
    tab = show(name, PHONE)
    marks = tab.locator(".badge, .mark, .finding, .reading, .blocks td")
    assert max(marks.evaluate_all("all => all.map(e => e.getBoundingClientRect().right)")) <= 390
    assert tab.evaluate("document.documentElement.scrollWidth") == 390


def test_in_dark_mode_the_page_and_its_plots_are_light_on_dark(show):
    tab = show("red", scheme="dark")
    for part in (tab, tab.locator("img").first):
        pixels = np.asarray(Image.open(io.BytesIO(part.screenshot())).convert("L"))
        assert np.median(pixels) < 50
        assert pixels.max() > 150
