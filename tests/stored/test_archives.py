import re
import zipfile

from tests.stored.archives import FOLDER, todays


def test_todays_formats_each_have_an_archive():
    """If this fails, run `python -m tests.stored.make`, and keep the older archives."""
    assert [file.name for file in todays().values() if not file.exists()] == []


def test_no_archive_is_taken_away():
    known = ("results-1-capture-1", "site-1-entry-1", "state-1", "database-board-export-1")
    known += ("results-2-capture-2", "site-1-entry-2", "database-acceptances-export-1")
    known += ("database-bases-export-1",)
    assert [name for name in known if not (FOLDER / f"{name}.zip").exists()] == []


def test_no_archive_tells_where_it_was_made():
    for file in FOLDER.glob("*.zip"):
        with zipfile.ZipFile(file) as archive:
            for name in archive.namelist():
                assert not re.search(rb"/(tmp|home|root|Users)/\w", archive.read(name)), name
