"""Structures for tests, as the text of files."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchwarden.structures.server import NamedFile, OverlayRequest, overlay_files
from tests.support.examples import EXAMPLES

# A new Python waits months for their wheels.
pytest.importorskip("gemmi")
pytest.importorskip("rdkit")

COMPLEXES = EXAMPLES / "vina" / "complexes"
_RESIDUES = "ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL"


def turned(points, seed=1):
    return Rotation.random(rng=np.random.default_rng(seed)).apply(points) + np.array([5, -7, 11])


def fold(length, seed=1):
    """The names and the Cα atoms of a chain's residues."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(length, 3))
    points = np.cumsum(3.8 * steps / np.linalg.norm(steps, axis=1, keepdims=True), axis=0)
    return rng.choice(_RESIDUES.split(), length).tolist(), points


def pdb_chain(names, points, chain="A", numbers=None):
    lines = [
        f"ATOM  {number:5}  CA  {name} {chain}{number:4}    {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00"
        "           C\n"
        for number, name, (x, y, z) in zip(numbers or range(1, 9999), names, points, strict=False)
    ]
    return "".join(lines) + "TER\n"


def xyz(points, elements=None):
    atoms = zip(elements or ["Ar"] * len(points), points, strict=True)
    return f"{len(points)}\n\n" + "".join(f"{name} {x} {y} {z}\n" for name, (x, y, z) in atoms)


def overlaid(folder, model, reference, suffixes="pdb pdb", **options):
    """The reply for two files with these texts or bytes."""
    files = []
    for stem, content, end in zip("mr", (model, reference), suffixes.split(), strict=True):
        file = folder / f"{stem}.{end}"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        files.append(NamedFile(file, file.name))
    return overlay_files(OverlayRequest(*files, **options))
