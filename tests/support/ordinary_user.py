"""Running a command as a user who is not root, even if the tests run as root."""

import os
import sys
from pathlib import Path

from tests.support.tools import ROOT, program

_NOBODY = 65534


def as_ordinary_user(folder):
    """The words before a command. The folder becomes that user's."""
    if os.getuid():
        return []
    for path in (folder, *folder.rglob("*")):
        os.chown(path, _NOBODY, _NOBODY, follow_symlinks=False)
    # Python may lie in root's home folder, so the user gets a view with the way to it open.
    words, opened = [program("bwrap"), "--dev-bind", "/", "/", "--cap-add", "ALL"], set()
    for path in sorted({Path(sys.base_prefix), Path(sys.prefix), ROOT, folder}):
        if closed := [each for each in path.parents if not each.stat().st_mode & 1]:
            words += [] if closed[-1] in opened else ["--tmpfs", closed[-1]]
            opened.add(closed[-1])
            words += ["--dir", path, "--bind", path, path]
    ids = [f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups", "--inh-caps=-all"]
    return [*map(str, words), "setpriv", *ids]
