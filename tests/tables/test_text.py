import gzip

import pytest

from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_TABLE_BYTES
from benchwarden.tables.text import decode, read_text

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("word", ["é", "µs", "Å", "°C", "±", "€", "Müller", "–1.5", "x"])
def test_short_and_odd_tables_are_read_in_every_encoding(encoding, word):
    for form in (
        "{}",
        "t ({})\n1\n",
        "target;x\n{};1,5",
        "\x1b[32m{}\x1b[0m\n10%\b\b\b\a\n",
        "# coding: cp1252\n{}\n",
        "a b\n" + "1.5 2.25\n" * 1000 + "# {}\n",
    ):
        text = form.format(word)
        assert decode(text.encode(encoding), "f") == text


def test_a_byte_order_mark_is_never_part_of_the_text():
    assert decode("\ufeffµ\n".encode("utf-16-be"), "f") == "µ\n"
    assert decode("a\n".encode("utf-8-sig") + "µ\n".encode("cp1252"), "f") == "a\nµ\n"
    assert decode("".encode("utf-8-sig"), "f") == decode("".encode("utf-16"), "f") == ""


@pytest.mark.parametrize(
    "data",
    [
        *("µs\n1\n".encode(each) for each in ("utf-16-le", "utf-16-be", "utf-32-le")),
        "µs\n1\n".encode("utf-16")[:-1],
        "Müller\n".encode("cp850"),
    ],
)
def test_another_encoding_is_refused_with_the_fix(data):
    with pytest.raises(UserError, match=r"without a byte order mark\. Save it as .*UTF-8"):
        decode(data, "f")


@pytest.mark.parametrize("encoding", ENCODINGS)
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
