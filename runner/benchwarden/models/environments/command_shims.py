"""Shims for the commands that a recipe expects in a container, such as apt, sudo and conda."""

import re
import shlex
from pathlib import Path

CONDAS = ("conda", "mamba", "micromamba")
SYSTEM_INSTALLERS = ("apt", "apt-get", "apt-key", "add-apt-repository", "yum", "dnf", "apk")
CONDA_PROFILE = "etc/profile.d/conda.sh"

_REMOVAL = re.compile(r"(?<![\w.-])(rm)(\s[^;&|()<>\n]*)")
# This matches an absolute path, unless it is one that moves to the model's private folders.
_OUTSIDE = r"""/(?!(?:tmp|var/tmp|root)(?![^\s/"']))"""
_SYSTEM_PATH = re.compile(rf"""\s(?:"{_OUTSIDE}[^"]*"|'{_OUTSIDE}[^']*'|{_OUTSIDE})[^\s"']*""")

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
# conda looks for a name among the user's environments too, so the name becomes a path.
_BY_PATH = """\
[[ $1 == clean ]] && exit
words=()
while (($#)); do
    case $1 in
        -n | --name) name=$2; shift 2 ;;
        --name=* | -n?*) name=${1#--name=}; name=${name#-n}; shift ;;
        *) words+=("$1"); shift; continue ;;
    esac
    [[ $name == base || $name == root ]] && folder=prefix || folder=envs/$name
    words+=(-p "$CONDA_PREFIX_1/$folder")
    break
done
"""


def write_shims(home: Path, conda: str | None) -> None:
    """`home` looks like a conda installation, so that further environments land in its `envs`."""
    tools = dict.fromkeys(SYSTEM_INSTALLERS, 'echo "Left out: ${0##*/} $*"')
    tools["sudo"] = 'while [[ $1 == -* ]]; do shift; done; exec env "$@"'
    (home / "tools").mkdir(parents=True)
    if conda:
        tools |= dict.fromkeys(CONDAS, f'{_BY_PATH}exec {shlex.quote(conda)} "${{words[@]}}" "$@"')
        (home / "envs").mkdir()
        (home / CONDA_PROFILE).parent.mkdir(parents=True)
        (home / CONDA_PROFILE).write_text(_ACTIVATE)
    for name, line in tools.items():
        (home / "tools" / name).write_text(f"#!/usr/bin/env bash\n{line}\n")
        (home / "tools" / name).chmod(0o755)


def without_system_removals(line: str) -> str:
    """Dockerfiles remove system files to keep the image small, which would fail here."""

    def spare(removal: re.Match[str]) -> str:
        kept, spared = _SYSTEM_PATH.subn("", removal[2])
        return f"{removal[1]} -f{kept}" if spared else removal[0]

    return _REMOVAL.sub(spare, line)
