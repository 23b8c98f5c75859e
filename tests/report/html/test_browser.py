"""The page as a real browser lays it out."""

import pytest

from benchwarden.cli.commands.site import site
from benchwarden.report.evidence import Figure, MarkdownSection
from benchwarden.report.folder import write_report, write_run_page
from benchwarden.result.model import BisectedCommit, FailedStep
from benchwarden.result.store import write_result
from tests.support.pages import (
    PNEAR,
    bisection,
    change,
    comparison,
    definition_edits,
    evidence,
    failed_sample,
    funnel,
    metric,
    result,
    value,
)

MARKUP = '"><marquee id=live>{{7*7}}</marquee><script>document.title="ran"</script>'
NAME = MARKUP + "W" * 100


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run in which every text that a user chooses is long and looks like markup."""
    folder = tmp_path_factory.mktemp("run")
    (folder / "readme.md").write_text(f"{NAME}\n\n![x](beside.png)\n\n    {NAME}")
    (folder / "citation").write_text(f"{NAME} 10.1000/{NAME}")
    (folder / "figure.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="3000" height="90">'
        '<image href="beside.png"/><script>top.document.title="ran"</script></svg>'
    )
    metrics = [PNEAR, metric(NAME, column="energy"), metric("r", "r2", x="energy", y="distance")]
    values = [
        value(NAME, 0.1 if each.name == "r" else 0.9, each.name, variant, at_least=0.5)
        for each in metrics
        for variant in ("plain", NAME)
    ]
    failed = result(
        [*values, value("lost", None, variant="plain", problem=NAME)],
        metrics,
        test=NAME,
        state="failed",
        reason=NAME,
        failed_step=FailedStep(name=NAME, command=NAME, reason=NAME, log=NAME),
        failed_samples=[failed_sample(NAME, variant=NAME, reason=NAME, log=NAME)],
        comparison=comparison(
            change(NAME, -26012.345, -26012.346, "regressed", NAME, variant=NAME, cleared=True),
            change("lost", 1, None, "inconclusive", problem=NAME, method="t"),
            reason=NAME[1:] + "!",
            base_problem=NAME,
        ),
        goalposts=definition_edits(NAME, f"+{NAME}", unjudged=[NAME]),
        **{key: [NAME] for key in ("warnings", "script_failures", "unexpected_passes")},
    )
    added = {
        "figures": [Figure(folder / "figure.svg", NAME)],
        "sections": [MarkdownSection(NAME, NAME)],
    }
    suspects = [BisectedCommit(sha=NAME, subject=NAME, problem=NAME, value=n) for n in range(3)]
    bisected = result(test="b", bisection=bisection(commits=suspects, culprit=NAME))
    chapters = [
        write_report(bisected, None, folder / "bisected"),
        write_report(result(), None, folder / "passed"),
        write_report(failed, evidence(folder, funnel(), **added), folder / "failed"),
    ]
    write_run_page(chapters, folder)
    return folder


@pytest.fixture(params=["index.html", "failed/index.html"])
def address(run, request):
    return (run / request.param).as_uri()


@pytest.mark.parametrize("width", [390, 1280])
def test_the_verdict_is_on_the_first_screen_and_nothing_lies_beyond_the_edge(
    browser, address, width
):
    with browser.new_page(viewport={"width": width, "height": 720}) as tab:
        tab.goto(address)
        assert "Failed" in tab.locator(".state").first.inner_text()
        reason = tab.locator(".reason").first.bounding_box()
        assert reason["y"] + reason["height"] < 720
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        misses = [each.bounding_box() for each in tab.locator("td.flagged").all()]
        assert len(misses) == 3
        assert max(box["x"] + box["width"] for box in misses) <= width


def test_the_page_asks_for_nothing_and_names_stay_text(browser, address):
    with browser.new_page() as tab:
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(address)
        assert asked == [address]
        assert tab.locator("script, marquee, #live").count() == 0
        assert tab.title().startswith("Failed")
        assert MARKUP in tab.locator("pre.command").first.inner_text()
        loaded = tab.evaluate("[...document.images].map(i => i.naturalWidth > 0)")
        assert len(loaded) >= 9 and all(loaded)


def test_a_targets_name_stays_on_one_line(browser, tmp_path):
    names = ["a", "entry19998", "T4_lysozyme_L99A_benzene"]
    write_report(result([value(name, 0.9) for name in names], [PNEAR]), None, tmp_path)
    with browser.new_page(viewport={"width": 1200, "height": 720}) as tab:
        tab.goto((tmp_path / "index.html").as_uri())
        [height] = {each.bounding_box()["height"] for each in tab.locator(".grid .name").all()}
        assert height < 30


def test_a_site_fits_a_phone_and_a_stored_page_runs_and_loads_nothing(browser, tmp_path):
    write_result(result([value(NAME, 0.5, NAME)], test=NAME), tmp_path)
    (tmp_path / "index.html").write_text(
        '<p id="kept">Kept</p><script>kept.innerText = "ran"</script><img src="beside.png">'
        '<img src="data:," onerror="kept.remove()"><a href="javascript:kept.remove()">Link</a>'
        '<meta http-equiv="refresh" content="0;beside.png"><form action="beside.png"></form>'
        '<p style="height: 4000px; background: url(beside.png)"></p>'
    )
    site([tmp_path], tmp_path / "site")
    [version] = tmp_path.glob("site/tests/*/2026*")
    (version / "beside.png").write_text("It would load if it were allowed to.")
    with browser.new_page(viewport={"width": 390, "height": 720}) as tab:
        loaded = []
        tab.on("requestfinished", lambda request: loaded.append(request.url))
        tab.goto((tmp_path / "site/index.html").as_uri())
        for link in (MARKUP, "The latest result"):
            assert tab.evaluate("document.documentElement.scrollWidth") == 390
            assert tab.locator("script, marquee").count() == 0
            tab.get_by_role("link", name=link).click()
            tab.wait_for_load_state()
        assert tab.locator("#kept").inner_text() == "Kept"
        assert tab.locator("script, form, body meta, [onerror], [href^=javascript]").count() == 0
        assert tab.pdf().count(b"/Type /Page\n") > 3
        assert all(url.endswith("index.html") for url in loaded)
