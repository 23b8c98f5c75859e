"""The key `structures`, from the samples to the result's folder."""

import json
import re
from itertools import permutations

import pytest

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.errors import UserError
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.records.best_structures import RunningBest
from benchwarden.pipeline.records.sample_output import SampleOutcome
from benchwarden.tables.table import table_of
from tests.support.pages import Page
from tests.support.tools import library

# Two atoms, whose distance is the row's score. Its RMSD from the reference is half of that less 1.
SEARCH = r"""
    echo tag score
    for row in 1 2; do
        score=$(( 3 + (row == 2 ? 0 : 50) + $1 * 7 % $2 ))
        echo model$row $score
        printf '2\n\nAr 0 0 0\nAr %s 0 0\n' $score > model$row.xyz
    done
"""
TEST = """
    targets: [a]
    samples: 12
    command: bash {source}/search.sh {sample} 11
    metrics: {least: {measure: min, column: score, better: lower}}
    structures: {file: "{tag}.xyz", reference: "native/{target}.xyz", score: score}
"""
NATIVE = "2\n\nAr 0 0 0\nAr 2 0 0\n"


@pytest.fixture(autouse=True)
def extra():
    library("gemmi")


def add_search(project, test=TEST):
    project.write("search.sh", SEARCH)
    project.add_test(test, files={"native/a.xyz": NATIVE})
    return project.commit()


def shown(project, *keys):
    return [tuple(each[key] for key in keys) for each in project.result()["structures"]]


def stored(project):
    return sorted(int(e.read_text().split()[-3]) for e in project.state.glob("contents/[0-9a-f]*"))


@pytest.mark.slow
def test_only_the_best_are_kept_and_a_resumed_run_still_has_them(project):
    add_search(project)

    for _ in range(2):
        assert project.run("--id", "x", "--jobs", "1").returncode == 0

        assert shown(project, "sample", "among", "score") == [(11, 12, 3)]
        assert shown(project, "rmsd") == [(pytest.approx(0.5),)]
        # Of 24 files, those of the samples 1, 2, 5, 8 and 11 beat all before them.
        assert stored(project) == [3, 4, 5, 6, 10]
        assert list(project.state.glob("runs/x/tests/t/structures/*")) == []
    folder = project.out / "t" / "structures" / "a"
    assert sorted(e.name for e in folder.iterdir()) == ["best.xyz", "overlay.py", "reference.xyz"]
    assert (folder / "best.xyz").read_text().endswith("Ar 3 0 0\n")
    [texts] = [e for e in Page((project.out / "index.html").read_text()).plots() if "90°" in e]
    assert "RMSD 0.50" in texts


@pytest.mark.slow
def test_a_stored_base_has_its_structures_and_is_cut_to_the_heads_samples(project):
    test = TEST.replace("{sample} 11", "{seed} 997").replace("min,", "mean, tolerance: 900,")
    base = add_search(project, test.replace("samples: 12", "samples: 60"))
    project.run("--rev", base)
    project.write("search.sh", SEARCH.replace("$(( 3 +", "$(( 1 +"))
    project.commit()

    ran = project.run("--base", base)

    assert ran.returncode == 0, ran.stdout
    lanes = project.state / "runs/run-002/tests/t/lanes"
    assert list(lanes.glob("base/journal/*reused*")) and not (lanes / "fresh-base").exists()
    before, after = project.result()["structures"]
    assert (before["side"], before["seed"]) == ("base", after["seed"])
    assert before["among"] == after["among"] < 60
    assert [each["rmsd"] * 2 for each in (before, after)] == pytest.approx(
        [abs(each["score"] - 2) for each in (before, after)]
    )


@pytest.mark.slow
def test_what_cannot_be_drawn_is_a_note_and_the_test_passes(project, tmp_path):
    targets = ["odd '$x\"", "none", "empty", "lost", "link", "private"]
    command = (
        "echo 'score\n1'; case {target} in none);; empty) : > m.xyz;; *) cp {test}/m.xyz .; esac"
    )
    keys = {"file": "m.xyz", "reference": "{test}/{target}.xyz", "score": "score"}
    files = {f"{name}.xyz": NATIVE for name in ("m", targets[0], "none", "empty")}
    project.add_test(json.dumps({"targets": targets, "command": command, "structures": keys}))
    project.add_test(files=files)
    (tmp_path / "elsewhere.xyz").write_text(NATIVE)
    (project.root / "scientific/t/link.xyz").symlink_to(tmp_path / "elsewhere.xyz")
    project.commit()
    private = project.write("scientific/t/private.xyz", NATIVE)

    ran = project.run()

    assert (ran.returncode, project.result()["state"]) == (0, "passed"), ran.stdout
    assert dict(shown(project, "target", "problem")) == {
        targets[0]: None,
        "none": "the best-scoring sample wrote no file m.xyz",
        "empty": "m.xyz cannot be read: it has no atoms",
        "lost": "the reference lost.xyz does not exist",
        "link": "the reference link.xyz is outside the project and the test's `data`",
        "private": None,
    }
    text = Page((project.out / "t" / "index.html").read_text()).text
    assert "Not drawn for lost: the reference lost.xyz does not exist." in text
    folder = project.out / "t" / "structures" / "private"
    assert not (folder / "reference.xyz").exists()
    assert private.as_posix() in (folder / "overlay.py").read_text()


def test_the_same_samples_are_kept_in_whatever_order_they_end(project):
    project.add_test("command: fold\nstructures: {file: m, reference: r, score: s, better: higher}")
    test = load_definition(load_project(project.root), "t", project.root / "scientific" / "t")
    for order in permutations(enumerate([2, 1, 5, 5], 1)):
        best = RunningBest(test)
        for number, score in order:
            record = {"seed": 1, "structures": {"held": str(number), "files": {"m": "0"}}}
            outcome = SampleOutcome(table_of([{"s": 0}, {"s": score}], "rows"))
            best.add(SampleKey("", "v", "t", 1, number), record, outcome, counts=True)

        assert (set(best.kept), best.beaten) == ({"1", "3"}, {"2", "4"})
        assert [best.best(("v", "t"), (1, n)).score for n in (2, 4)] == [2, 5]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("file: m.pdb, reference: '{variant}.pdb', score: e", "{variant} cannot stand in"),
        ("file: '{work}/m.pdb', reference: r.pdb, score: e", "{work} cannot stand in `file`"),
        ("file: ../m.pdb, reference: r.pdb, score: e", "must name files inside its folder"),
        ("file: m.pdb, reference: r.pdb", "name the column that scores them"),
    ],
)
def test_a_mistake_in_the_keys_is_refused_before_anything_runs(project, keys, message):
    project.add_test(f"samples: 2\ncommand: fold\nstructures: {{{keys}}}")

    with pytest.raises(UserError, match=re.escape(message)):
        load_definition(load_project(project.root), "t", project.root / "scientific" / "t")
