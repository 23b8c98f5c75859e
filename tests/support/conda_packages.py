"""A conda channel in a folder, with packages of a few text files."""

import hashlib
import io
import json
import platform
import tarfile

SUBDIR = "linux-aarch64" if platform.machine() == "aarch64" else "linux-64"


def write_conda_package(channel, name, version, files):
    """`files` has the text of each file, by its path. All are executable."""
    index = {"name": name, "version": str(version), "build": "0", "build_number": 0}
    index |= {"depends": [], "subdir": "noarch", "noarch": "generic"}
    paths = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(text), "sha256": _sha(text)}
        for path, text in ((path, text.encode()) for path, text in files.items())
    ]
    info = {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths_version": 1, "paths": paths}),
        "info/files": "".join(f"{path}\n" for path in files),
    }
    for subdir in ("noarch", SUBDIR):
        (channel / subdir).mkdir(parents=True, exist_ok=True)
        if not (listing := channel / subdir / "repodata.json").exists():
            listing.write_text(json.dumps({"info": {"subdir": subdir}, "packages": {}}))
    archive = channel / "noarch" / f"{name}-{version}-0.tar.bz2"
    with tarfile.open(archive, "w:bz2") as tar:
        for path, text in (info | files).items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(text.encode()), 0o755
            tar.addfile(member, io.BytesIO(text.encode()))
    listing, content = archive.with_name("repodata.json"), archive.read_bytes()
    listed = json.loads(listing.read_text())
    sums = {"sha256": _sha(content), "md5": hashlib.md5(content).hexdigest()}
    listed["packages"][archive.name] = index | sums | {"size": len(content)}
    listing.write_text(json.dumps(listed))


def _sha(content):
    return hashlib.sha256(content).hexdigest()
