import pytest

from benchwarden.definitions.files.readme import HEADINGS, read_readme, template


def readme(folder, text, name="readme.md"):
    (folder / name).write_bytes(text.encode())
    return read_readme(folder)


def answered(found):
    return [name for name in HEADINGS if name not in dict(found.unanswered())]


def test_a_test_may_have_no_readme(tmp_path):
    assert read_readme(tmp_path) is None


def test_the_template_answers_nothing_and_each_heading_has_its_line(tmp_path):
    text = template("Folding")
    unanswered = readme(tmp_path, text).unanswered()
    assert len(unanswered) == 8
    assert [text.split("\n")[line - 1] for _, line in unanswered] == [f"## {h}" for h in HEADINGS]


def test_an_answer_under_a_question_answers_the_heading(tmp_path):
    question = HEADINGS["Protocol"][0]
    found = readme(tmp_path, template("Folding").replace(question, f"{question}\nTen hops."))
    assert answered(found) == ["Protocol"]
    assert "## Protocol" in found.markdown()
    assert "Ten hops." in found.markdown()
    assert question not in found.markdown()
    assert "Limitations" not in found.markdown()


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("## AUTHOR AND DATE", "Author and date"),
        ("## AUTHOR", "Author and date"),
        ("### Authors:", "Author and date"),
        ("##PURPOSE OF THE TEST", "Purpose of the test"),
        ("#### PROTOCOL", "Protocol"),
        ("# 3. Data set", "Benchmark dataset"),
        ("## **Known limitations**", "Limitations"),
        ("Key results\n-----------", "Key results"),
    ],
)
def test_headings_are_known_as_people_write_them(tmp_path, heading, name):
    assert answered(readme(tmp_path, f"# Title\n\n{heading}\nAn answer.\n")) == [name]


def test_a_windows_file_in_capitals_is_read(tmp_path):
    found = readme(tmp_path, "\ufeff## Protocol\r\nHops.\r\n## Limitations\r\n\r\n", "README.md")
    assert found.path.name == "README.md"
    assert answered(found) == ["Protocol"]
    assert ("Limitations", 3) in found.unanswered()
    assert ("Key results", None) in found.unanswered()


@pytest.mark.parametrize(
    "text",
    [
        "## Protocol\n<!-- to do\nlater -->\n",
        "## Protocol\n### Steps\n",
        "## Protocol\n## Thanks\nTo all.\n",
        "# Docking protocol\nA title is no section.\n",
        "## Thanks\n#### Which results?\nNone.\n",
        "## Thanks\n```\n## Protocol\ntext\n```\n",
        "## Thanks\n````\n```\n##Protocol\ntext\n````\n",
        "<!--\n## Protocol\nAn old answer.\n-->\n",
        "## Thanks\n> ## Protocol\n> A quotation.\n",
    ],
)
def test_text_that_is_no_answer_does_not_count(tmp_path, text):
    assert answered(readme(tmp_path, text)) == []


def test_subsections_and_code_belong_to_their_section(tmp_path):
    found = readme(tmp_path, "## Protocol\n### Steps\n```sh\n#### dock\n```\n")
    assert answered(found) == ["Protocol"]
    assert "#### dock" in found.markdown()


def test_a_heading_without_its_space_is_shown_as_a_heading(tmp_path):
    assert readme(tmp_path, "##PROTOCOL\nHops.").markdown() == "## PROTOCOL\nHops."
