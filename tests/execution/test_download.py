import bz2
import gzip
import io
import json
import lzma
import os
import shutil
import stat
import tarfile
import zipfile

import pytest

from benchwarden.definitions.data_set import DataSet
from benchwarden.execution.archives import Unpacker, UnpackingFailed
from benchwarden.execution.download import Downloader, DownloadFailed
from tests.support.data_server import data_server, own_certificate, tar


@pytest.fixture
def server():
    with data_server() as server:
        yield server


@pytest.fixture
def fetch(tmp_path):
    def fetch(keys, trusted=True, env=None, report=lambda *_: None):
        data = DataSet(**keys)
        Downloader(env or {}, trusted, report).fetch(data, tmp_path / "entry")
        return tmp_path / "entry" / data.local_name

    return fetch


def zipped(name, content, mode=0o644):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        member = zipfile.ZipInfo(name)
        member.external_attr = mode << 16
        archive.writestr(member, content)
    return packed.getvalue()


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": target}


def test_a_file_keeps_its_name_and_its_progress_is_reported(server, fetch):
    seen = []
    file = fetch(server.offer("1abc.pdb", bytes(3 * 2**20)), report=lambda *now: seen.append(now))
    assert (file.name, file.stat().st_size) == ("1abc.pdb", 3 * 2**20)
    assert seen == [(n * 2**20, 3 * 2**20) for n in (1, 2, 3)]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_checked_as_it_is_stored_on_the_server(server, fetch, suffix, module):
    label = ("Content-Encoding", "gzip")
    file = fetch(server.offer(f"a.csv.{suffix}", module.compress(b"x"), label, unpack=True))
    assert (file.name, file.read_text()) == ("a.csv", "x")
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("archive", [zipped("a/b", "x"), tar(("./a/b", b"x"))], ids=["zip", "tar"])
def test_an_archive_is_told_by_its_content(server, fetch, archive):
    assert (fetch(server.offer("12345", archive, unpack=True)) / "a/b").read_text() == "x"


def test_an_unknown_certificate_is_refused_with_the_variable_to_set(fetch, tmp_path):
    _, tls = own_certificate(tmp_path)
    with data_server(tls) as server, pytest.raises(DownloadFailed, match="set REQUESTS_CA_BUNDLE"):
        fetch(server.offer("a.csv", b"x"))
    assert not server.requests


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_sites_own_certificate_is_trusted(fetch, tmp_path, name, trusted):
    certificate, tls = own_certificate(tmp_path)
    with data_server(tls) as server:
        file = fetch(server.offer("a.csv", b"x"), trusted, {name: str(certificate)})
    assert file.read_text() == "x"


def test_a_missing_file_of_certificates_is_named(fetch, server, tmp_path):
    keys = server.offer("a.csv", b"x")
    keys["url"] = keys["url"].replace("http:", "https:")
    with pytest.raises(DownloadFailed, match=r"gone\.pem"):
        fetch(keys, env={"SSL_CERT_FILE": str(tmp_path / "gone.pem")})


def test_a_run_downloads_with_the_certificate_that_its_platform_sets(project, tmp_path):
    certificate, tls = own_certificate(tmp_path)
    setup = f"export REQUESTS_CA_BUNDLE={certificate}"
    project.write("benchwarden.yml", json.dumps({"platforms": {"lab": {"setup": setup}}}))
    with data_server(tls) as server:
        data = {"table": server.offer("a.csv", b"x\n3\n")}
        project.add_test(json.dumps({"data": data, "command": "cat {data.table}"}))
        ran = project.run("--platform", "lab")
    assert (ran.returncode, len(server.requests)) == (0, 1), ran.stdout


def test_the_keys_may_be_written_as_they_are_pasted(server, fetch):
    keys = server.offer("a.csv", b"x")
    pasted = {"url": f"{keys['url']}\n", "sha256": f"SHA256:{keys['sha256'].upper()}\n"}
    assert fetch(pasted).name == "a.csv"


def test_links_within_an_archive_and_its_programs_work(server, fetch):
    members = [("a/b", b"x"), ("soft", link("a/b")), ("hard", link("a/b", tarfile.LNKTYPE))]
    folder = fetch(server.offer("a.tgz", tar(*members, ("run", {"mode": 0o4755})), unpack=True))
    assert (folder / "soft").read_text() == (folder / "hard").read_text() == "x"
    assert (folder / "run").stat().st_mode & (stat.S_ISUID | stat.S_IXUSR) == stat.S_IXUSR


BAD_ARCHIVES = {
    "a path upwards": (lambda _: tar(("../../own", b"x")), "outside its folder"),
    "a full path": (lambda own: tar((str(own), b"x")), "outside its folder"),
    "a zip's path": (lambda _: zipped("../../own", "x"), "outside its folder"),
    "a link out": (lambda own: tar(("a", link(str(own)))), "nothing inside it"),
    "a zip's link": (lambda own: zipped("a", str(own), stat.S_IFLNK), "nothing inside it"),
    "a file behind a link": (lambda _: tar(("a", link("../..")), ("a/own", b"x")), "damaged"),
    "a hard link out": (lambda own: tar(("a", link(str(own), tarfile.LNKTYPE))), "damaged"),
    "a pipe": (lambda _: tar(("a", {"type": tarfile.FIFOTYPE})), "a device or a pipe"),
    "a huge file": (lambda _: huge(), "more than [\\d,]+ MB"),
    "a cut": (lambda _: tar(("a", bytes(range(256)) * 4000))[:-200], "damaged"),
    "a login page": (lambda _: b"<html>", "neither a zip nor a tar"),
}


def huge():
    member = tarfile.TarInfo("a")
    member.size = 5 * 10**9
    return member.tobuf()


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_a_bad_archive_is_refused(server, fetch, tmp_path, case):
    (own := tmp_path / "own").write_text("mine")
    make, message = BAD_ARCHIVES[case]
    with pytest.raises(DownloadFailed, match=message):
        fetch(server.offer("a.tgz", make(own), unpack=True))
    assert own.read_text() == "mine"


def test_the_limit_also_holds_where_no_size_is_declared(tmp_path):
    (file := tmp_path / "a.gz").write_bytes(gzip.compress(bytes(10**7)))
    with pytest.raises(UnpackingFailed, match="more than 2 MB"):
        Unpacker(2 * 10**6).decompress(file, tmp_path / "a")
    assert (tmp_path / "a").stat().st_size <= 2 * 10**6

    file.write_bytes(tar(*((str(number), b"") for number in range(300))))
    with pytest.raises(UnpackingFailed, match="more than 1 MB"):
        Unpacker(10**6).unpack(file, tmp_path / "empty files")


def test_a_download_that_cannot_fit_is_refused_at_its_start(server, fetch, tmp_path):
    size = ("Content-Length", shutil.disk_usage(tmp_path).total)
    with pytest.raises(DownloadFailed, match="has room for"):
        fetch(server.offer("a", bytes(2**21), size))


def test_a_redirection_is_followed_but_not_to_a_local_file(server, fetch, tmp_path):
    (own := tmp_path / "own").write_bytes(b"x")
    keys = server.offer("a", b"x") | {"url": f"{server.url}/moved"}
    server.replies["/moved"] = (302, b"", ("Location", "/a"))
    assert fetch(keys).read_text() == "x"

    shutil.rmtree(tmp_path / "entry")
    server.replies["/moved"] = (302, b"", ("Location", own.as_uri()))
    with pytest.raises(DownloadFailed, match="the download failed"):
        fetch(keys)


@pytest.mark.parametrize("trusted", [True, False])
def test_only_a_trusted_run_uses_netrc(server, fetch, tmp_path, monkeypatch, trusted):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password MADEUP")
    monkeypatch.setitem(os.environ, "NETRC", str(netrc))
    server.replies["/moved"] = (302, b"", ("Location", "/a"))
    fetch(server.offer("a", b"x") | {"url": f"{server.url}/moved"}, trusted)
    assert ["Authorization" in headers for _, headers in server.requests] == [trusted] * 2


def test_a_stranger_gets_no_variable_and_learns_no_checksum(server, fetch, tmp_path):
    keys = server.offer("a", b"x")
    for edit in ({"url": keys["url"] + "?q=${LAB}"}, {"sha256": None}, {"sha256": "0" * 64}):
        with pytest.raises(DownloadFailed) as failure:
            fetch(keys | edit, trusted=False, env={"LAB": "MADEUP"})
        assert keys["sha256"] not in str(failure.value)
        shutil.rmtree(tmp_path / "entry", ignore_errors=True)
    assert [path for path, _ in server.requests] == ["/a"]


def test_the_proxy_is_asked(server, fetch, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    keys = server.offer("a", b"x")
    # A proxy is asked for the whole URL.
    server.replies = {keys["url"]: server.replies["/a"]}
    assert fetch(keys, trusted=False, env={"HTTP_PROXY": server.url}).read_text() == "x"
