"""The script that opens a target's overlay in PyMOL. Users' names are in it only as data."""

import re
from collections.abc import Sequence
from pprint import pformat
from typing import NamedTuple

from benchwarden.structures.formats import format_of
from benchwarden.structures.overlay import Overlay

SCRIPT_FILE = "overlay.py"

_SCRIPT = '''\
"""Run `pymol overlay.py` to see the best-scoring structures over the reference."""

import bz2
import gzip
import lzma
import os

from pymol import cmd

# The file, its format, and how to show it.
REFERENCE = {reference}
# The object's name, the file, its format, the model in it, and the matrix that superposes it.
MODELS = {models}
COLOURS = ["marine", "orange", "teal", "hotpink", "splitpea", "purple", "yellow", "brown"]


def load(name, file, kind, state):
    # PyMOL's own `load` would expand a $ or a ~ in the path.
    unpack = dict(gz=gzip.open, xz=lzma.open, bz2=bz2.open).get(file.rpartition(".")[2], open)
    with unpack(os.path.join(os.path.dirname(__script__), file), "rb") as content:
        cmd.load_raw(content.read().decode("utf-8-sig", "replace"), kind, "_all", multiplex=0)
    cmd.create(name, "_all", state, 1)
    cmd.delete("_all")


file, kind, style = REFERENCE
load("reference", file, kind, 1)
cmd.color("grey70", "reference")
for at, (name, file, kind, state, matrix) in enumerate(MODELS):
    load(name, file, kind, state)
    cmd.transform_selection(name, matrix, homogenous=1)
    cmd.color(COLOURS[at % len(COLOURS)], name)
cmd.show_as(style, "not hydro and not solvent")
cmd.hide("everything", "hydro or solvent")
if style == "sticks":
    cmd.util.cnc("all")
cmd.set("sphere_scale", 0.15)
cmd.orient("reference")
cmd.zoom("visible")
'''
_STYLES = {"backbone": "cartoon", "molecule": "sticks", "cluster": "spheres"}


class ScriptedModel(NamedTuple):
    label: str
    file: str
    overlay: Overlay


def pymol_script(reference: str, models: Sequence[ScriptedModel]) -> str:
    """The files' paths start at the script's folder, unless they are absolute."""
    rows: dict[str, tuple[object, ...]] = {}
    for label, file, overlay in models:
        name = re.sub(r"\W", "_", label, flags=re.ASCII)
        name += f"_{len(rows) + 1}" if name.lower() in map(str.lower, rows) else ""
        matrix = [round(each, 6) for each in overlay.matrix]
        rows[name] = (name, file, format_of(file), overlay.state, matrix)
    return _SCRIPT.format(
        reference=repr((reference, format_of(reference), _STYLES[models[0].overlay.kind])),
        models=pformat(list(rows.values()), width=100, compact=True),
    )
