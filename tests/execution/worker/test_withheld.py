import gzip
import io
import tarfile

import numpy as np
import pytest

from benchwarden.execution.worker import withheld
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.withheld import may_hide_a_secret
from tests.support.array_files import hdf5, netcdf3, netcdf4, npz, parquet

TOKEN = "MADEUP-4f9a8c7d2e"
SECRETS = Secrets({"MY_TOKEN": TOKEN})


def tar_of(content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, data in {"first": b"x" * 5000, "second": content}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("write", "hides"), [(hdf5, True), (netcdf4, True), (parquet, True), (netcdf3, False)]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, tar_of])
def test_a_format_with_compression_inside_is_withheld(tmp_path, write, hides, pack):
    write(file := tmp_path / "f", {"e": np.ones(3)})
    file.write_bytes(pack(file.read_bytes()))

    assert may_hide_a_secret(file, SECRETS) == hides
    assert not may_hide_a_secret(file, Secrets({"MODE": "2"}))


@pytest.mark.parametrize("text", [TOKEN, "harmless"])
def test_an_archive_is_searched_unless_it_is_too_large(tmp_path, monkeypatch, text):
    npz(file := tmp_path / "f", {"note": np.array([text])})
    assert may_hide_a_secret(file, SECRETS) == (text == TOKEN)

    monkeypatch.setattr(withheld, "LARGEST_SEARCHED", 10)
    assert may_hide_a_secret(file, SECRETS)


@pytest.mark.parametrize(
    ("content", "hides"),
    [
        (b"\0" + TOKEN.encode(), False),
        (TOKEN.encode("utf-32"), True),
        (gzip.compress(b"harmless")[:-3], True),
        (b"", False),
    ],
    ids=["plain", "wide", "damaged", "empty"],
)
def test_only_what_a_mask_cannot_reach_is_withheld(tmp_path, content, hides):
    (file := tmp_path / "f").write_bytes(content)
    assert may_hide_a_secret(file, SECRETS) == hides
