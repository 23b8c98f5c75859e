import gzip
import sys

import numpy as np
import pytest

from tests.support.structures import COMPLEXES, fold, overlaid, pdb_chain, xyz

Chem = pytest.importorskip("rdkit.Chem")

NAMES, POINTS = fold(10)
NATIVE = pdb_chain(NAMES, POINTS)
LIGAND = (COMPLEXES / "1of6" / "ligand.pdbqt").read_text()
WATER = "HETATM  901  O   HOH A 901       1.000   2.000   3.000  1.00  0.00           O\n"
CALCIUM = "HETATM  902 CA    CA A 902       4.000   2.000   3.000  1.00  0.00          CA\n"
SIDE_CHAIN = f"BEGIN_RES ALA A 1\nROOT\n{NATIVE[:77]}C\nENDROOT\nEND_RES ALA A 1\n"


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        (NATIVE.replace("\n", "\r\n").encode("utf-8-sig"), "PDB"),
        (NATIVE.encode("utf-16"), "pdb"),
        (gzip.compress(NATIVE.encode(), mtime=0), "ent.gz"),
        (NATIVE.replace("           C\n", "\n"), "pdb"),
        (NATIVE.replace("           C\n", "      1ABC 123\n"), "pdb"),
        (NATIVE + WATER + CALCIUM + "END\nlabel fa_atr total\npose -1 -2\n", "pdb1"),
    ],
    ids=["Windows", "UTF-16", "gzip", "no elements", "old entry", "with more"],
)
def test_a_protein_is_the_same_however_it_was_saved(tmp_path, content, suffix):
    found = overlaid(tmp_path, content, NATIVE, f"{suffix} pdb", align=False).overlay

    assert (found.rmsd, len(found.model.points)) == (0, 10)


@pytest.mark.parametrize(("content", "suffix"), [(LIGAND, "pdb"), (LIGAND + SIDE_CHAIN, "pdbqt")])
def test_a_pose_may_be_renamed_or_have_flexible_residues(tmp_path, content, suffix):
    found = overlaid(tmp_path, content, LIGAND, f"{suffix} pdbqt", align=False).overlay

    assert (found.rmsd, sorted(found.model.labels.values())) == (0, ["N", "O", "O", "O"])


def test_chains_without_names_or_ends_are_told_apart_by_their_numbers(tmp_path):
    dimer = "".join(pdb_chain(NAMES, POINTS + shift, " ") for shift in (0, 40))

    found = overlaid(tmp_path, dimer.replace("TER\n", ""), dimer).overlay

    assert (len(found.partners), found.rmsd < 1e-6) == (20, True)


@pytest.mark.parametrize("labels", [("1", "2"), ("A", "Q"), ("Ar1", "KR")])
def test_a_mixtures_kinds_of_atoms_all_count_and_stay_apart(tmp_path, labels):
    pair = [[0, 0, 0], [3, 0, 0]]
    files = xyz(pair, labels), xyz(pair[::-1], labels)

    found = overlaid(tmp_path, *files, "xyz xyz", align=False).overlay

    assert (len(found.partners), found.rmsd) == (2, 3)


def as_molfile(points):
    return Chem.MolToMolBlock(Chem.MolFromXYZBlock(xyz(points.round(3)))) + "$$$$\n"


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("pdb", lambda points: f"MODEL        1\n{pdb_chain(NAMES, points)}ENDMDL\n"),
        ("pdb", lambda points: f"{pdb_chain(NAMES, points)}END\n"),
        ("sdf", as_molfile),
        ("xyz", lambda points: xyz(points, ["18"] * 10)),
        (
            "extxyz",
            lambda points: xyz(points).replace("\nAr", " 0.5\nAR1").replace("\n 0.5", "\nx"),
        ),
    ],
)
def test_the_best_rows_model_is_taken(tmp_path, suffix, write):
    frames = "".join(write(POINTS + np.array([shift, 0, 0])) for shift in (1, 2, 3))

    def reply(row, rows):
        files = frames, write(POINTS), f"{suffix} {suffix}"
        return overlaid(tmp_path, *files, align=False, row=row, rows=rows)

    assert reply(1, 3).overlay.rmsd == pytest.approx(2, abs=1e-3)
    assert reply(1, 3).overlay.state == 2
    assert reply(0, 9).overlay.state == 1
    assert "it has 3 models for 1 row" in reply(0, 1).problem


@pytest.mark.parametrize(
    ("content", "suffix", "problem"),
    [
        ("", "pdb", "it has no atoms"),
        ("x", "mol2", "its name must end in one of .pdb"),
        (b"\0\1\2", "pdb", "binary or damaged"),
        ("version https://git-lfs.github.com/spec/v1", "pdb", "Git LFS pointer"),
        ("data_x\nloop_\n_a.b\n_a.c\n1", "cif", "Wrong number of values"),
        ("a\nb\nc\nd\n", "sdf", "Counts line too short"),
        ("3\n\nAr 0 0 0\n", "xyz", "it ends before the 3 atoms of line 1"),
        ("1\n\nAr 0,5 0 0\n", "xyz", "line 3 should be an element and three numbers"),
        ("1\n\nAr nan 0 0\n", "xyz", "a coordinate is not a number"),
        (NATIVE[:30] + "*" * 8 + NATIVE[38:], "pdb", "atom 1 lacks its three coordinates"),
        (NATIVE[:-45], "pdb", "atom 10 lacks its three coordinates"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, content, suffix, problem):
    said = overlaid(tmp_path, content, NATIVE, f"{suffix} pdb").problem

    assert said.startswith(f"m.{suffix} cannot be read: ")
    assert problem in said


def test_without_the_extra_a_note_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gemmi", None)
    monkeypatch.delitem(sys.modules, "benchwarden.structures.read", raising=False)

    assert "install benchwarden's extra `structures`" in overlaid(tmp_path, NATIVE, NATIVE).problem
