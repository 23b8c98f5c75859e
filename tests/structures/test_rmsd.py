"""The RMSD, against libraries that share no code with ours, and against trying every order."""

import io
import json
from itertools import permutations

import numpy as np
import pytest
from Bio.PDB import PDBParser, Superimposer
from scipy.spatial.transform import Rotation
from spyrmsd.molecule import Molecule
from spyrmsd.rmsd import rmsdwrapper

from tests.support.examples import EXAMPLES
from tests.support.structures import COMPLEXES, fold, overlaid, pdb_chain, turned, xyz

gemmi = pytest.importorskip("gemmi")
Chem = pytest.importorskip("rdkit.Chem.AllChem")

NAMES, POINTS = fold(60)
NATIVE = pdb_chain(NAMES, POINTS)


def test_a_backbones_rmsd_and_superposition_are_biopythons(tmp_path):
    points = POINTS + np.random.default_rng(2).normal(scale=0.3, size=POINTS.shape)
    points[20:25] += [0, 0, 6]
    model = pdb_chain(NAMES, turned(points))
    fixed, moving = (
        list(PDBParser(QUIET=True).get_structure("", io.StringIO(each)).get_atoms())
        for each in (NATIVE, model)
    )
    before = np.array([[*atom.coord, 1] for atom in moving])
    (theirs := Superimposer()).set_atoms(fixed, moving)
    theirs.apply(moving)
    as_cif = gemmi.read_pdb_string(NATIVE).make_mmcif_document().as_string()

    found = overlaid(tmp_path, model, as_cif, "pdb cif").overlay

    assert found.rmsd == pytest.approx(theirs.rms, abs=1e-4)
    assert found.moved_residues == ["21–25"]
    after = np.array([atom.coord for atom in moving])
    assert np.array(found.model.points) == pytest.approx(after, abs=1e-3)
    assert before @ np.reshape(found.matrix, (4, 4))[:3].T == pytest.approx(after, abs=1e-3)


@pytest.mark.parametrize("align", [False, True])
def test_a_symmetric_ligands_rmsd_is_spyrmsds_in_any_order_of_atoms(tmp_path, align):
    ligand = Chem.AddHs(Chem.MolFromSmiles("CC(C)(C)c1ccc(cc1)C(CC(=O)[O-])C(F)(F)F"))
    Chem.EmbedMultipleConfs(ligand, 2, randomSeed=1)
    order = np.random.default_rng(1).permutation(ligand.GetNumAtoms()).tolist()
    crystal = Chem.Mol(ligand, confId=0)
    pose = Chem.RenumberAtoms(Chem.Mol(ligand, confId=1), order)
    both = [Molecule.from_rdkit(each) for each in (crystal, pose)]
    [expected] = rmsdwrapper(*both, symmetry=True, minimize=align, strip=True)

    for suffix, write in {"sdf": Chem.MolToMolBlock, "pdb": Chem.MolToPDBBlock}.items():
        files = write(pose), Chem.MolToXYZBlock(crystal)
        found = overlaid(tmp_path, *files, f"{suffix} xyz", align=align).overlay

        assert (found.kind, found.rmsd) == ("molecule", pytest.approx(expected, abs=1e-3))


@pytest.mark.parametrize("target", ["1ia1", "1of6", "1s3v", "1uou"])
def test_an_equivalent_order_of_a_crystal_ligand_is_the_same_pose(tmp_path, target):
    crystal = (COMPLEXES / target / "ligand.pdbqt").read_text()
    heavy = [e for e in crystal.splitlines() if e.startswith("ATOM") and e.split()[-1] != "HD"]
    order = json.loads((COMPLEXES / target / "ref.json").read_text())["symmetry"][-1]
    pose = [a[:30] + heavy[at][30:54] + a[54:] for a, at in zip(heavy, order, strict=True)]

    found = overlaid(tmp_path, "\n".join(pose), crystal, "pdbqt pdbqt", align=False).overlay

    assert (found.rmsd, len(found.partners)) == (0, len(heavy))


def test_without_superposition_a_shift_counts(tmp_path):
    shifted = pdb_chain(NAMES, POINTS + np.array([3, 4, 0]))

    assert overlaid(tmp_path, shifted, NATIVE).overlay.rmsd < 1e-3
    assert overlaid(tmp_path, shifted, NATIVE, align=False).overlay.rmsd == pytest.approx(5, 1e-3)


def test_a_mirror_image_is_not_superposed(tmp_path):
    assert overlaid(tmp_path, pdb_chain(NAMES, -POINTS), NATIVE).overlay.rmsd > 2


def test_residues_are_paired_across_renumbering_and_a_missing_loop(tmp_path):
    names = [*NAMES[:29], "GLY", "GLY", "GLY", *NAMES[32:]]
    seen = [*range(3, 30), *range(36, 60)]
    names[35] = "GLY"  # so that the sequence cannot tell where the gap starts
    crystal = pdb_chain([names[at] for at in seen], POINTS[seen], "B", [at + 100 for at in seen])

    found = overlaid(tmp_path, pdb_chain(names, turned(POINTS)), crystal).overlay

    assert found.rmsd < 1e-3
    assert list(found.partners) == seen
    assert (26, 27) not in found.reference.bonds


@pytest.mark.parametrize("ids", ["ABC", "   "])
def test_the_copies_in_an_oligomer_may_trade_names(tmp_path, ids):
    copies = [turned(POINTS, seed) + 30 * seed for seed in range(3)]
    crystal = "".join(pdb_chain(NAMES, each, "XYZ"[at]) for at, each in enumerate(copies))
    model = "".join(pdb_chain(NAMES, turned(copies[(at + 1) % 3]), ids[at]) for at in range(3))

    found = overlaid(tmp_path, model, crystal).overlay

    assert (len(found.partners), found.rmsd < 1e-3) == (180, True)


def test_a_design_is_paired_by_position_and_another_protein_not_at_all(tmp_path):
    design = pdb_chain(fold(60, seed=2)[0], POINTS)

    assert overlaid(tmp_path, design, NATIVE).overlay.rmsd < 1e-3
    assert (
        "no chain has the sequence" in overlaid(tmp_path, pdb_chain(*fold(40, 3)), NATIVE).problem
    )


@pytest.mark.parametrize("target", ["LJ11", "LJ13", "LJ19"])
def test_a_cluster_in_another_order_and_place_is_the_same(tmp_path, target):
    minimum = EXAMPLES / "lj" / "minima" / f"{target}.xyz"
    points = np.loadtxt(minimum, skiprows=2, usecols=(1, 2, 3))
    model = xyz(turned(np.random.default_rng(1).permutation(points)))

    found = overlaid(tmp_path, model, minimum.read_text(), "xyz xyz").overlay

    assert (found.kind, found.unit, found.moved, found.rmsd < 1e-6) == ("cluster", "", [], True)


@pytest.mark.parametrize("seed", range(3))
def test_unlike_clusters_get_the_least_rmsd_of_all_orders_of_like_atoms(tmp_path, seed):
    a, b = (e - e.mean(axis=0) for e in np.random.default_rng(seed).normal(size=(2, 6, 3)))
    orders = ([*gold, *silver] for gold in permutations(range(4)) for silver in ((4, 5), (5, 4)))
    least = min(Rotation.align_vectors(b, a[order])[1] for order in orders) / np.sqrt(6)
    elements = ["Au"] * 4 + ["Ag"] * 2

    found = overlaid(tmp_path, xyz(a, elements), xyz(b, elements), "xyz xyz").overlay

    assert found.rmsd == pytest.approx(least)


def test_an_isomer_or_another_ligand_gets_no_rmsd(tmp_path):
    def embedded(smiles):
        Chem.EmbedMolecule(molecule := Chem.AddHs(Chem.MolFromSmiles(smiles)), randomSeed=1)
        return Chem.MolToMolBlock(molecule)

    def problem(smiles):
        return overlaid(tmp_path, embedded(smiles), embedded("CCO"), "sdf sdf").problem

    assert problem("COC").endswith("its atoms are bonded otherwise than the reference's")
    assert problem("CCN").endswith("its heavy atoms are C2 N1, and the reference's are C2 O1")


def test_a_mismatch_says_which_of_the_references_models_was_used(tmp_path):
    frames = xyz(POINTS[:2], ["Ar"] * 2) + xyz(POINTS[:3], ["Ar"] * 3)

    found = overlaid(tmp_path, xyz(POINTS[:3], ["Ar"] * 3), frames, "xyz xyz")

    assert "cannot be matched with the first of the reference's 2 models" in found.problem
