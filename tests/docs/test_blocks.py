"""Every code block of the manual is run, or says why not."""

from pathlib import Path

import pytest

from tests.docs.manual import PAGES, Block, blocks
from tests.docs.recipes import cookbook
from tests.support.tools import ROOT

pytestmark = pytest.mark.slow

SECTIONS = list(dict.fromkeys((page, each.heading) for page in PAGES for each in blocks(page)))
RECIPE_TESTS = "".join(
    file.read_text(encoding="utf-8") for file in Path(cookbook.__file__).parent.glob("*.py")
)

GIVEN = {
    ("docs/action.md", "Posting results yourself"): ["results", "github"],
    ("docs/app-operations.md", "Backing up and moving"): ["databases"],
    ("docs/clusters.md", "Trying it out"): ["cluster"],
    ("docs/clusters.md", "Starting a run"): ["cluster"],
    ("docs/first-pull-request.md", "Set it up once"): ["origin"],
    ("docs/measures.md", "Derived columns"): ["predictor"],
    ("docs/models.md", "As an ordinary test"): ["own_model"],
    ("docs/ranking.md", "Ranking variants"): ["variants"],
    ("docs/scripts.md", "In R"): ["rscript"],
    ("docs/sharing.md", "Replay"): ["results"],
    ("docs/sharing.md", "A site of results"): ["results"],
    ("docs/sharing.md", "On GitHub Pages"): ["origin", "results"],
    ("docs/test-format.md", "test.yml"): ["search"],
}
"""The fixtures of the sections that need more than `reader`."""

RECORDED = {
    "In Python": ("top_rmsd", 3),
    "In bash": ("models", 24),
    "In R": ("worst_rmsd", 9),
}
"""What each script of docs/scripts.md gives for a target."""


@pytest.mark.parametrize(("page", "heading"), SECTIONS)
def test_a_section_works_as_it_is_printed(page, heading, reader, request):
    section = blocks(page, heading)
    if page == cookbook.PAGE and f'Recipe(project, "{heading}"' in RECIPE_TESTS:
        # That test writes its files and runs them, with a program of its own.
        section = [block for block in section if not block.path]
    for fixture in GIVEN.get((page, heading), ()):
        request.getfixturevalue(fixture)

    reader.follow(section)

    if page == "docs/scripts.md":
        metric, value = RECORDED[heading]
        assert reader.project.metrics("folding")["2xyz", metric]["value"] == value


def test_a_block_that_is_left_to_another_test_names_a_real_one():
    named = {block.run_by for page in PAGES for block in blocks(page) if block.run_by}
    assert [name for name in named if not (ROOT / name).is_file()] == []


def test_nothing_is_prepared_for_a_section_that_is_gone():
    assert set(GIVEN) <= set(SECTIONS)


@pytest.mark.parametrize(
    ("language", "path", "text", "message"),
    [
        ("", None, "benchwarden run", "nothing runs this block"),
        ("yaml", None, "samples: 3", "nothing runs this block"),
        ("sh", "notes.sh", "true", "nothing runs this block"),
        ("sh", None, "true\nbenchwarden run misspelt", "misspelt"),
        ("sh", None, "true  # exits 1", "true"),
        ("console", None, "$ echo 1\n2\n", "page:1"),
        ("pycon", None, ">>> 1\n2\n", "page:1"),
        ("yaml", "benchwarden.yml", "lables: {}", "lables"),
        ("text", "scientific/folding/observers", "nobody", "nobody"),
        ("yaml", "scientific/new/test.yml", "command: exit 1", "script failed"),
    ],
)
def test_a_wrong_or_idle_block_is_noticed(reader, language, path, text, message):
    with pytest.raises(Exception, match=message):
        reader.follow([Block("page:1", "", language, text, path, None, None)])
