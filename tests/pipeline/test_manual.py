"""The examples in docs/writing-tests.md and docs/scripts.md, run as they are printed."""

from markdown_it import MarkdownIt

from tests.support.tools import ROOT

SEARCH = """
    import sys
    open(sys.argv[-1], "w").write("energy distance gap\\n-44.3 0 0\\n")
"""


def blocks(page):
    tokens = MarkdownIt().parse((ROOT / "docs" / page).read_text(encoding="utf-8"))
    return {token.info: token.content for token in tokens if token.type == "fence"}


def test_the_manuals_test_runs_against_its_cutoffs(project):
    shown = blocks("writing-tests.md")
    project.write("search.py", SEARCH)
    project.add_test(shown["yaml"].replace("samples: 100", "samples: 3"), shown["text"])
    assert project.run().returncode == 0
    result = project.result()
    assert (result["state"], result["warnings"]) == ("passed", [])
    cutoffs = [each["cutoff"] for each in result["metrics"] if each["metric"] == "pnear"]
    assert cutoffs == [0.9, 0.9, 0.6, 0.3, 0.3, 0.1]


def test_the_manuals_scripts_see_one_draw_at_a_time(project):
    shown = blocks("scripts.md")
    project.add_test(
        "targets: [a]\ncommand: echo score rmsd; echo -9 4; echo -10 1.5",
        "target top_rmsd min_models\na 2 3",
        files={"2.analyze.py": shown["python"], "4.count.sh": shown["bash"]},
    )
    assert project.run().returncode == 1
    assert project.metrics()["a", "top_rmsd"]["value"] == 1.5
    assert project.metrics()["a", "models"]["draws"] == [2, 2]
