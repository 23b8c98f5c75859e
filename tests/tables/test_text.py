import gzip

import pytest

from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_TABLE_BYTES
from benchwarden.tables.text import decode, read_text


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_system_gives_the_same_text(encoding, newline):
    data = f"rmsd (Å){newline}1.5 – 2{newline}".encode(encoding)
    assert decode(data, "f") == "rmsd (Å)\n1.5 – 2\n"


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (gzip.compress(b"a\n1\n", mtime=0), "gzip"),
        (b"PK\x03\x04\x14", "spreadsheet"),
        (b"a,b\n1,2\n\0\0\0\0", "binary or damaged"),
        (b"\0" * 64, "binary or damaged"),
        (b"\x01\x02\xff\xd8", "binary or damaged"),
    ],
)
def test_binary_files_are_named_as_such(data, kind):
    with pytest.raises(UserError, match=f"^f: .*{kind}"):
        decode(data, "f")


def test_a_missing_file_or_a_folder_is_the_users_mistake(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        read_text(tmp_path / "absent")
    with pytest.raises(UserError, match="is a folder"):
        read_text(tmp_path)


def test_a_file_beyond_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(UserError, match="limit of 256 MB"):
        read_text(tmp_path / "huge")
