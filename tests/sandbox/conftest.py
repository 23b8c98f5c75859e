import pytest

from tests.support.tools import program


@pytest.fixture(autouse=True)
def bubblewrap():
    return program("bwrap")


@pytest.fixture
def secret(project, tmp_path):
    """A file in the user's home folder. Its text must reach no result."""
    (home := tmp_path / "home").mkdir()
    project.env["HOME"] = str(home)
    (file := home / ".token").write_text("MADEUP\n1\n")
    yield file
    assert file.read_text() == "MADEUP\n1\n"
    published = (each for each in project.out.rglob("*") if each.is_file())
    assert not [each for each in published if b"MADEUP" in each.read_bytes()]
