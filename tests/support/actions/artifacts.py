"""What the stand-ins for GitHub's artifact actions do. Standard library only."""

import base64
import json
import os
import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.request import ProxyHandler, build_opener


def upload(name, path, archive="true", days="", overwrite="", env=os.environ):
    path = Path(path)
    files = {file.relative_to(path): file for file in path.rglob("*") if file.is_file()}
    if archive == "false":
        name, files = path.name, {path.name: path}
    assert files, f"no files in {path}"
    assert not any(re.search(r'[":<>|*?\r\n]', str(each)) for each in [name, *files])
    content = {
        str(key): base64.b64encode(file.read_bytes()).decode() for key, file in files.items()
    }
    body = {"name": name, "files": content, "days": days, "overwrite": overwrite == "true"}
    return _ask(env, body=json.dumps(body).encode())["url"]


def download(pattern, path, env=os.environ, run=""):
    matching = {name: files for name, files in _ask(env, run).items() if fnmatchcase(name, pattern)}
    for name, files in matching.items():
        for file, content in files.items():
            # Like the real action, it gives a lone artifact no folder of its own.
            target = Path(path, name if len(matching) > 1 else "", file)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(base64.b64decode(content))
    return len(matching)


def _ask(env, run="", body=None):
    url = f"{env['GITHUB_SERVER_URL']}/artifacts?run={run or env['GITHUB_RUN_ID']}"
    assert url.startswith("http://127.0.0.1:"), url
    with build_opener(ProxyHandler({})).open(url, body) as answer:
        return json.load(answer)


if __name__ == "__main__":
    print({"upload": upload, "download": download}[sys.argv[1]](*sys.argv[2:]))
