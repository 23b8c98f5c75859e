from benchwarden.definitions.files.readme import template
from benchwarden.report.evidence import Figure, MarkdownSection
from tests.support.pages import evidence, picture, report, result


def page(folder, **fields):
    return report(folder, result(), evidence(folder, **fields))


def test_the_readme_is_shown_without_its_questions(tmp_path):
    text = template("Folding").replace("## Limitations", "## Limitations\nOnly *small* ones.")
    (tmp_path / "README.md").write_text(text)
    shown = page(tmp_path).text
    assert (
        "Folding Limitations Only small ones. The readme has no text under: author and date;"
        in shown
    )
    assert "?" not in shown


def test_citations_link_to_their_doi(tmp_path):
    (tmp_path / "citation").write_text("1. Paper <b>, doi:10.1000/a<b>#c.\n2. A talk\n")
    shown = page(tmp_path)
    assert shown.all("a") == [{"href": "https://doi.org/10.1000/a%3Cb%3E%23c"}]
    assert "Paper <b>, doi:10.1000/a<b>#c. A talk" in shown.text


def test_figures_are_embedded_or_else_named(tmp_path):
    (tmp_path / "d.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    files = [picture(tmp_path / name) for name in ("a.PNG", "b.jpg", "c.gif", "e.pdf")]
    figures = [Figure(path, "Fit") for path in (*files, tmp_path / "d.svg", tmp_path / "gone.png")]
    shown = page(
        tmp_path, figures=figures, sections=[MarkdownSection("Worst", "| a |\n|-|\n| 1 |")]
    )
    kinds = [image["src"].partition(";")[0].partition("/")[2] for image in shown.all("img")]
    assert kinds == ["png", "jpeg", "gif", "svg+xml"]
    assert "e.pdf (Fit) is not shown" in shown.text
    assert "gone.png (Fit) is not shown: there is no such file" in shown.text
    assert "Worst a 1" in shown.text


def test_large_figures_and_sections_are_made_to_fit(tmp_path):
    (tmp_path / "huge.svg").write_text(" " * 6_000_000)
    (tmp_path / "broken.png").write_text(" " * 6_000_000)
    paths = [picture(tmp_path / "noise.png", side=900)] * 8
    figures = [
        Figure(path, "") for path in (*paths, tmp_path / "huge.svg", tmp_path / "broken.png")
    ]
    shown = page(
        tmp_path, figures=figures, sections=[MarkdownSection("Log", "line\n" * 200_000)] * 5
    )
    assert shown.size < 5_000_000
    assert len(shown.all("img")) == 8
    for note in ("huge.svg is not shown", "broken.png is not shown", "Left out: 3 more sections"):
        assert note in shown.text
    assert "940,000 more characters are left out" in shown.text
