import ast

import numpy as np
import pytest

from benchwarden.report.html.page import framed
from benchwarden.result.structures import BestStructure
from benchwarden.structures.pymol_script import ScriptedModel, pymol_script
from tests.support.pages import RUN, Page, evidence, report, result
from tests.support.structures import fold, overlaid, pdb_chain

ODD = "<script>'\"\n{0}$x"
COMPARED = RUN.model_copy(update={"base": "b" * 40})


@pytest.fixture(scope="module")
def overlays(tmp_path_factory):
    """A protein of 1,500 residues as it should be, and with a loop out of place."""
    names, points = fold(1500)
    moved = points + np.outer(np.arange(1500) // 10 == 4, [0, 0, 9])
    folder, native = tmp_path_factory.mktemp("folds"), pdb_chain(names, points)
    return [overlaid(folder, pdb_chain(names, each), native).overlay for each in (points, moved)]


def compared(overlays, targets, harmed):
    found = {}
    for target in targets:
        for side in ("base", "head"):
            overlay = overlays[side == "head" and target == harmed]
            origin = {"variant": "default", "among": 8, "sample": 3, "seed": 1, "unit": "Å"}
            origin["paired"] = len(overlay.partners)
            found[BestStructure(target=target, side=side, rmsd=overlay.rmsd, **origin)] = overlay
    return result(structures=list(found), run=COMPARED), found


def test_of_many_targets_the_one_that_moved_is_drawn_first_and_the_page_stays_small(
    tmp_path, overlays
):
    shown, drawn = compared(overlays, [*map(str, range(300)), ODD], harmed=ODD)

    page = report(tmp_path, shown, evidence(tmp_path, overlays=drawn))

    texts = page.plots()[0]
    assert any("<script>" in each for each in texts if each)
    assert {"Base: RMSD 0.00 Å", "Head: RMSD 0.73 Å", "41–50"} <= set(texts)
    assert len(list(tmp_path.glob("out/plots/*structure.svg"))) == len(page.plots()) >= 2
    assert "the first 200 of 301" in page.text
    assert (page.all("script"), page.size < 3_000_000) == ([], True)


def test_a_result_alone_gives_a_table(overlays):
    page = Page(framed(None, compared(overlays, [ODD], harmed=ODD)[0]))

    assert "0.00 Å over 1,500 0.73 Å over 1,500" in page.text
    assert page.all("script") == []


def test_the_page_claims_equally_many_samples_only_if_it_is_so(overlays):
    even, _ = compared(overlays, ["a"], harmed="a")
    base, head = even.structures
    uneven = even.model_copy(update={"structures": [base, head.model_copy(update={"among": 7})]})

    said = ["equally many samples" in Page(framed(None, each)).text for each in (even, uneven)]
    assert said == [True, False]


def test_names_are_only_data_in_the_script_for_pymol(overlays):
    models = [ScriptedModel(f"head-{ODD}", f"{ODD}{at}.pdb", overlays[0]) for at in range(2)]

    body = ast.parse(pymol_script(f"/{ODD}.cif", models)).body

    given = {e.targets[0].id: e.value for e in body[:8] if isinstance(e, ast.Assign)}
    assert ast.literal_eval(given["REFERENCE"]) == (f"/{ODD}.cif", "cif", "cartoon")
    names, files, *_ = zip(*ast.literal_eval(given["MODELS"]), strict=True)
    assert files == (f"{ODD}0.pdb", f"{ODD}1.pdb")
    assert len({name for name in names if name.isidentifier()}) == 2
