"""What leaves the page: the plots as files, `metrics.csv`, and copied tables."""

import base64
import csv
import re
from xml.etree import ElementTree

import matplotlib
import pytest

from benchwarden.differences.plots import Profile
from benchwarden.report.folder import write_report
from benchwarden.result.files import FileCheck
from tests.support.pages import (
    PNEAR,
    RUN,
    Page,
    bisection,
    change,
    comparison,
    evidence,
    funnel,
    result,
    value,
)

AWKWARD = [
    "CO",
    "Co",
    "CON",
    "../../up",
    'a<b>:"c"|?*.',
    "水",
    "火",
    "W" * 300,
    "=1+1",
    "\xa0=A1\tb",
]
TARGETS = ["1ubq", *AWKWARD, *(f"t{n}" for n in range(14))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    values = [value(each, 0.6125, at_least=0.5, standard_error=0.02) for each in TARGETS]
    changes = [change(each, 0.75, 0.6125, "regressed", tolerance=0.05) for each in TARGETS]
    run = RUN.model_copy(update={"base": "ba5e" * 10})
    made = result(values, [PNEAR], state="failed", run=run, comparison=comparison(*changes))
    write_report(made, evidence(folder, funnel(), base=lambda *_: funnel(30)), folder)
    return folder


def words(file):
    return " ".join(each.text or "" for each in ElementTree.parse(file).findall(".//{*}text"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("1ubq-base_energy-against-distance", ["1ubq · base pnear = 0.75", "30 rows"]),
        ("1ubq-head_energy-against-distance", ["1ubq · head", "lowest energy", "counts as near"]),
        ("pnear_Change-from-base-to-head", ["t13", "95% interval", "is tolerated", "← worse"]),
    ],
)
def test_a_saved_figure_says_what_it_shows_and_where_it_is_from(folder, name, expected):
    said = words(folder / "plots" / f"{name}.svg")
    assert [each for each in expected if each not in said] == []
    assert said.endswith("folding · commit c0ffee1 · base ba5eba5")


def test_each_figure_of_the_page_is_a_file_with_a_name_that_any_system_takes(folder):
    files = list((folder / "plots").iterdir())
    images = Page((folder / "index.html").read_text()).all("img")
    shown = {base64.b64decode(each["src"].partition(",")[2]) for each in images}
    assert {file.read_bytes() for file in files} == shown
    assert (
        len({file.name.lower() for file in files}) == len(shown) == 26
    )  # with a histogram of all targets
    assert all(re.fullmatch(r"[\w-]{5,90}\.svg", file.name, re.ASCII) for file in files)


def test_a_bisection_saves_its_history(tmp_path):
    write_report(result(bisection=bisection()), None, tmp_path)
    said = words(tmp_path / "plots/pnear-of-a_From-the-good-end-to-the-bad-one.svg")
    assert "probability of being the first bad commit" in said


def test_a_file_that_differs_is_saved_whatever_the_users_matplotlib_settings(tmp_path):
    where = {"variant": "default", "target": "cavity", "name": "u.npy", "path": "u.npy"}
    check = FileCheck(**where, against="base", outcome="changed")
    profile = Profile(name="$u<", axis="y", x=[0, 1], base=[0, 1], head=[0, 2], worst=1)
    with matplotlib.rc_context({"text.usetex": True}):
        write_report(result(), evidence(tmp_path, file_plots=[(check, profile)]), tmp_path)
    [file] = (tmp_path / "plots").iterdir()
    assert words(file).startswith("u.npy of target cavity Head against base")
    assert "$u<" in words(file)


def test_metrics_csv_has_every_value_as_a_plain_number_and_no_formula(folder):
    with (folder / "metrics.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["target"] for row in rows] == [
        e.replace("=", "'=") if "=1" in e else e for e in TARGETS
    ]
    expected = {"value": "0.6125", "standard_error": "0.02", "at_least": "0.5", "outcome": "met"}
    assert rows[0].items() >= (expected | {"base": "0.75", "verdict": "regressed"}).items()


def test_a_copied_table_is_whole_and_has_numbers_apart_from_marks(folder, browser):
    copy = """table => {
        getSelection().selectAllChildren(table)
        return getSelection().toString()
    }"""
    with browser.new_page(viewport={"width": 1280, "height": 800}) as tab:
        tab.goto((folder / "index.html").as_uri())

        def copied(selector):
            lines = tab.locator(selector).evaluate(copy).strip().splitlines()
            return [[cell.strip() for cell in line.split("\t")] for line in lines]

        assert [row[1:] for row in copied(".grid tbody")] == [["0.6125"]] * len(TARGETS)
        changes = [row[1:4] for row in copied(".forest tbody")]
        assert changes == [["0.75", "0.6125", "-0.137"]] * len(TARGETS)
        tab.get_by_text("as plain numbers").click()
        header, *rows = copied(".plain-table")
    assert [(row[header.index("value")], row[header.index("outcome")]) for row in rows] == [
        ("0.6125", "met")
    ] * len(TARGETS)
    assert [row[1] for row in rows if "=" in row[1]] == ["'=1+1", "'=A1 b"]
