import pytest

from benchwarden.definitions.files.citations import Citation, read_citations


def citations(folder, text):
    (folder / "CITATION").write_text(text)
    return read_citations(folder)


def test_without_a_file_there_are_none(tmp_path):
    assert read_citations(tmp_path) == []


def test_numbering_blank_lines_and_comments_are_dropped(tmp_path):
    assert citations(tmp_path, "# papers\n1. First\n\n[2] Second\n1997. Third\n10.1000/x") == [
        Citation("First"),
        Citation("Second"),
        Citation("1997. Third"),
        Citation("10.1000/x", "10.1000/x"),
    ]


@pytest.mark.parametrize(
    ("text", "doi"),
    [
        ("Paper, doi:10.1038/s41467-021-27222-7.", "10.1038/s41467-021-27222-7"),
        ("Paper (https://doi.org/10.1021/jp970984n).", "10.1021/jp970984n"),
        ("Paper (10.1016/S0022-2836(05)80360-2), 1990", "10.1016/S0022-2836(05)80360-2"),
        ("[10.1000/x](https://doi.org/10.1000/x)", "10.1000/x"),
        ("<https://doi.org/10.1000/a%28b%29>", "10.1000/a(b)"),
        ("Volume 10.5, pages 1/2", None),
    ],
)
def test_the_doi_is_found_without_the_punctuation_around_it(tmp_path, text, doi):
    assert citations(tmp_path, text) == [Citation(text, doi)]
