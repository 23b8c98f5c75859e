"""Commands that a recipe expects of a container, in forms that leave this machine as it is."""

import re
import shlex
from pathlib import Path

CONDAS = ("conda", "mamba", "micromamba")
SYSTEM_INSTALLERS = ("apt", "apt-get", "apt-key", "add-apt-repository", "yum", "dnf", "apk")
CONDA_PROFILE = "etc/profile.d/conda.sh"

_REMOVAL = re.compile(r"(?<![\w.-])(rm)(\s[^;&|()<>\n]*)")
# An absolute path or one in the home folder, but not one thing in /tmp that is named.
_OUTSIDE = r"""(?!/tmp/\w[^\s*?"']*(?![^\s"']))(?:/|~|\$\{?HOME\b)"""
_OF_THE_MACHINE = re.compile(rf"""\s(?:"{_OUTSIDE}[^"]*"|'{_OUTSIDE}[^']*'|{_OUTSIDE})[^\s"']*""")

_ACTIVATE = """\
conda() {
    case $1 in
        activate)
            if [[ -d $CONDA_ENVS_DIRS/$2/bin ]]; then
                export CONDA_PREFIX=$CONDA_ENVS_DIRS/$2 PATH=$CONDA_ENVS_DIRS/$2/bin:$PATH
            fi ;;
        deactivate)
            export CONDA_PREFIX=$CONDA_PREFIX_1/prefix PATH=$CONDA_PREFIX_1/prefix/bin:$PATH ;;
        *) command conda "$@" ;;
    esac
}
export -f conda
"""


def write_stand_ins(home: Path, conda: str | None) -> None:
    """`home` looks like a conda installation, so that further environments land in its `envs`."""
    tools = dict.fromkeys(SYSTEM_INSTALLERS, 'echo "Left out: ${0##*/} $*"')
    tools["sudo"] = 'while [[ $1 == -* ]]; do shift; done; exec env "$@"'
    (home / "tools").mkdir(parents=True)
    if conda:
        tools |= dict.fromkeys(CONDAS, f'exec {shlex.quote(conda)} "$@"')
        (home / "envs").mkdir()
        (home / CONDA_PROFILE).parent.mkdir(parents=True)
        (home / CONDA_PROFILE).write_text(_ACTIVATE)
    for name, line in tools.items():
        (home / "tools" / name).write_text(f"#!/usr/bin/env bash\n{line}\n")
        (home / "tools" / name).chmod(0o755)


def without_tidying(line: str) -> str:
    """Dockerfiles clear /tmp and caches to keep the image small. Here those are the user's."""

    def spare(removal: re.Match[str]) -> str:
        kept, spared = _OF_THE_MACHINE.subn("", removal[2])
        return f"{removal[1]} -f{kept}" if spared else removal[0]

    return _REMOVAL.sub(spare, line)
