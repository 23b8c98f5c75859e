"""Reads one model of a PDB, mmCIF, PDBQT, SDF or XYZ file. The file's name tells the format."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path
from string import digits

import gemmi
import numpy as np

from benchwarden.compression import decompressed
from benchwarden.errors import UserError
from benchwarden.structures.formats import MAX_BYTES, SUFFIXES, format_of
from benchwarden.structures.structure import Bond, PolymerChain, Structure, StructureError
from benchwarden.tables.text import decode, read_bytes
from benchwarden.words import listing

Reader = Callable[[], Structure]
"""It parses one model, so that a long trajectory costs only its splitting."""

_FEWEST_RESIDUES = 4
"""A shorter peptide is taken for a ligand."""
_FARTHEST = 1e6
_LONGEST_LABEL = 6
_COORDINATE = re.compile(r" *[-+]?\d*\.\d+ *")
_AUTODOCK_ELEMENTS = {"A": "C", "NA": "N", "NS": "N", "OA": "O", "OS": "O", "SA": "S"}
_AUTODOCK_ELEMENTS |= {"HD": "H", "HS": "H"} | {f"CG{n}": "C" for n in range(10)}
_WITH_CHARGE_AND_TYPE = re.compile(r"(?m)^(?:ATOM  |HETATM).{65}\d\.\d{3} [A-Z]")
_AUTODOCK_DUMMY = re.compile(r"G\d|W")
"""The points that close a macrocycle, and the waters of hydrated docking."""


def models_in(file: Path, name: str) -> list[Reader]:
    if not (kind := format_of(name)):
        raise StructureError(f"its name must end in one of {listing(SUFFIXES, limit=20)}")
    try:
        text = decode(decompressed(read_bytes(file, MAX_BYTES), name), name)
    except UserError as error:
        raise StructureError(error.problem) from None
    split = {"pdb": _pdb, "pdbqt": _pdbqt, "cif": _mmcif, "sdf": _sdf, "xyz": _xyz}[kind]
    if not (models := list(split(text))):
        raise StructureError("it has no atoms")
    return models


def _pdb_models(text: str) -> Iterator[list[str]]:
    """VMD and CP2K end each frame with END, after which gemmi reads no further."""
    for block in re.split(r"(?m)^(?:END|ENDMDL|MODEL)\b.*$", text):
        if re.search(r"(?m)^(?:ATOM|HETATM)", block):
            yield re.findall(r"(?m)^(?:ATOM|HETATM|TER\b).*$", block)


def _pdb(text: str) -> Iterator[Reader]:
    if _WITH_CHARGE_AND_TYPE.search(text):  # poses are often renamed, for viewers
        return _pdbqt(text)
    return (partial(_from_pdb, lines) for lines in _pdb_models(text))


def _from_pdb(lines: Sequence[str]) -> Structure:
    # gemmi would read the stars of an overflow, or numbers out of their columns, as zero.
    for number, line in enumerate((each for each in lines if not each.startswith("TER")), 1):
        if not all(_COORDINATE.fullmatch(line[at : at + 8]) for at in (30, 38, 46)):
            raise StructureError(f"atom {number} lacks its three coordinates in columns 31 to 54")
    # Old entries have a line number where the element and the charge now stand.
    width = 72 if re.search(r"\d", lines[0][76:78]) else 78
    # Without names, only TER tells the chains apart. With names, it may mark a gap in one.
    is_unnamed = not lines[0][21:22].strip()
    text = "\n".join(_with_ends_of_chains(lines) if is_unnamed else lines)
    found = gemmi.read_pdb_string(text, width, split_chain_on_ter=is_unnamed)
    if not is_unnamed:
        found.merge_chain_parts()
    return _from_gemmi(found[0])


def _with_ends_of_chains(lines: Sequence[str]) -> Iterator[str]:
    """GROMACS may write no TER, and only start the residues' numbers again."""
    last = ""
    for line in lines:
        if not line.startswith("TER"):
            if line[22:26] < last and "-" not in last:
                yield "TER"
            last = line[22:26]
        yield line


def _pdbqt(text: str) -> Iterator[Reader]:
    # The receptor's flexible side chains follow the ligand in each pose.
    text = re.sub(r"(?ms)^BEGIN_RES.*?(?:^END_RES|\Z)", "", text)
    is_ligand = bool(re.search(r"(?m)^ROOT\b", text))
    return (partial(_from_pdbqt, lines, is_ligand) for lines in _pdb_models(text))


def _from_pdbqt(lines: Sequence[str], is_ligand: bool) -> Structure:
    """PDBQT is PDB with AutoDock's atom type in the place of the element."""
    typed = ((line, line.split()[-1]) for line in lines if not line.startswith("TER"))
    atoms = [
        f"{line[:54]:76}{_AUTODOCK_ELEMENTS.get(kind, kind):>2}"
        for line, kind in typed
        if not _AUTODOCK_DUMMY.fullmatch(kind)
    ]
    return replace(_from_pdb(atoms), chains=()) if is_ligand else _from_pdb(atoms)


def _mmcif(text: str) -> Iterator[Reader]:
    for block in gemmi.cif.read_string(text):
        found = gemmi.make_structure_from_block(block)
        found.merge_chain_parts()
        yield from (partial(_from_gemmi, model) for model in found)


def _from_gemmi(model: gemmi.Model) -> Structure:
    residues = [residue for chain in model for residue in chain]
    solute = [each for each in residues if not each.is_water()] or residues
    atoms = [atom for residue in solute for atom in _first_location(residue)]
    found = _structure([atom.element.name for atom in atoms], [atom.pos.tolist() for atom in atoms])
    chains = (each for each in map(_polymer, model) if len(each.letters) >= _FEWEST_RESIDUES)
    return replace(found, chains=list(chains))


def _first_location(residue: gemmi.Residue) -> list[gemmi.Atom]:
    first = next((atom.altloc for atom in residue if atom.has_altloc()), None)
    return [atom for atom in residue if not atom.has_altloc() or atom.altloc == first]


def _polymer(chain: gemmi.Chain) -> PolymerChain:
    letters, numbers, points = "", [], []
    for residue in chain.first_conformer():
        known = gemmi.find_tabulated_residue(residue.name)
        atom = residue.find_atom("CA", "*") or residue.find_atom("C4'", "*")
        # Calcium is called CA too, and a cofactor may have a ribose.
        is_monomer = residue.het_flag != "H" or known.is_amino_acid() or known.is_nucleic_acid()
        if atom and is_monomer and residue.name != "CA":
            letters += known.one_letter_code.upper().strip() or "X"
            numbers.append((residue.seqid.num or 0, residue.seqid.icode.strip()))
            points.append(atom.pos.tolist())
    return PolymerChain(chain.name, letters, numbers, np.array(points))


def _sdf(text: str) -> Iterator[Reader]:
    records = re.split(r"(?m)^\$\$\$\$.*\n?", text)
    return (partial(_from_molfile, each) for each in records if each.strip())


def _from_molfile(text: str) -> Structure:
    from rdkit import Chem, rdBase

    rdBase.LogToPythonStderr()
    with redirect_stderr(io.StringIO()) as log:
        # Valences and charges do not matter here, and docking programs often get them wrong.
        molecule = Chem.MolFromMolBlock(text, sanitize=False, removeHs=False)
    if not molecule:
        said = re.sub(r"\[[\d:]+\] ", "", log.getvalue()).strip().partition("\n")[0]
        raise StructureError(said or "it is no molfile")
    atoms = map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms()))
    bonds = map(molecule.GetBondWithIdx, range(molecule.GetNumBonds()))
    return _structure(
        [gemmi.Element(atom.GetAtomicNum()).name for atom in atoms],
        molecule.GetConformer().GetPositions().tolist(),
        [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds] or None,
    )


def _xyz(text: str) -> Iterator[Reader]:
    """RDKit's reader takes neither several frames nor the further columns of extended XYZ."""
    lines, at = text.rstrip().split("\n"), 0
    while at < len(lines):
        if not (count := lines[at].strip()):
            at += 1
            continue
        if not count.isdecimal():
            raise StructureError(f"line {at + 1} should be the number of atoms")
        start, at = at + 2, at + 2 + int(count)
        if at > len(lines):
            raise StructureError(f"it ends before the {count} atoms of line {start - 1}")
        yield partial(_from_xyz, lines[start:at], start + 1)


def _from_xyz(lines: Sequence[str], first: int) -> Structure:
    labels, points = [], []
    for number, line in enumerate(lines, first):
        try:
            label, x, y, z, *_ = line.split()
            points.append([float(each.upper().replace("D", "E")) for each in (x, y, z)])
        except ValueError:
            raise StructureError(f"line {number} should be an element and three numbers") from None
        labels.append(label[:_LONGEST_LABEL])
    # LAMMPS writes types from 1, which are no atomic numbers.
    are_types = set(labels) == {str(each + 1) for each in range(len(set(labels)))}
    elements = labels if are_types else list(map(_element, labels))
    found = _structure(elements, points)
    # Carbon alone is a cluster, as a fullerene is. And only a molecule is surely in ångströms.
    is_molecule = found.is_molecule and len(set(elements)) > 1
    return replace(found, is_molecule=is_molecule, unit=found.unit if is_molecule else "")


def _element(label: str) -> str:
    """The element of `AR`, `Ar12` or `18`. A bead with another name keeps that."""
    found = gemmi.Element(int(label)) if label.isdecimal() else gemmi.Element(label.rstrip(digits))
    return found.name if found.atomic_number else label


def _structure(
    elements: Sequence[str],
    positions: Sequence[Sequence[float]],
    bonds: Sequence[Bond] | None = None,
) -> Structure:
    """Hydrogens are left out, since programs add, merge and drop them as they like."""
    if not elements:
        raise StructureError("it has no atoms")
    heavy = [at for at, each in enumerate(elements) if each not in ("H", "D")]
    place = {old: new for new, old in enumerate(heavy or range(len(elements)))}
    points = np.array([positions[at] for at in place])
    if not (np.abs(points) < _FARTHEST).all():
        raise StructureError("a coordinate is not a number, or is over a million")
    names = [elements[at] for at in place]
    kept = bonds and [(place[a], place[b]) for a, b in bonds if a in place and b in place]
    return Structure(names, points, kept, is_molecule="C" in names)
