"""Files against their references, in runs without a base."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from tests.support.array_files import hdf5


def test_accept_writes_references_by_variant_and_target_which_then_judge(sim, project):
    sim.edit("command:", "targets: [a, b]\nvariants: [mpi]\ncommand:")
    project.write(".gitignore", "*.log\n")
    assert sim.run() == "inconclusive"
    assert "There is no reference for run.log of target a (mpi)." in sim.said

    assert "Wrote references/mpi/b/run.log" in sim.accept().stdout
    project.commit()
    assert "scientific/t/references/mpi/a/run.log" in project.git("ls-files")
    sim.gives("1.005")
    assert sim.run() == "passed"
    assert sim.result["reason"] == "All 2 files agree with their references."

    sim.gives("0.5")
    assert sim.run() == "failed"
    assert sim.result["reason"].startswith(
        "The file run.log of target a (mpi) differs from its reference: line 2 (Total energy) "
        "changed from 1.0 to 0.5, the only difference among 2 values. `tolerance: 0.51` would "
        "allow it. Also changed: run.log of target b (mpi). If that is intended, run"
    )
    copies = project.out / "t" / "files"
    assert "0.5 eV" in (copies / "head/mpi/a/run.log").read_text()
    assert "1.0 eV" in (copies / "reference/mpi/a/run.log").read_text()


def test_a_pattern_that_matches_nothing_fails_and_cannot_be_accepted(sim):
    sim.edit("run.log: {", '"out/*.nc":\n  run.log: {')
    sim.reference("1.0")

    assert sim.run() == "failed"
    assert "Nothing was compared for out/*.nc: the command wrote no such file." in sim.said
    assert "cannot be accepted" in sim.accept().stdout


def test_a_file_that_is_no_longer_written_fails_until_accept_removes_its_reference(sim):
    sim.edit("run.log: {", '"*.log": {')
    shutil.copy(sim.reference("1.0"), old := sim.test / "references" / "old.log")
    edited = sim.project.write("scientific/t/references/edited.log", "1\n")
    sim.project.commit()
    for mine in (edited, own := old.with_name("own.log")):
        mine.write_text("worked out by hand\n")

    assert sim.run() == "failed"
    assert "The file old.log is no longer written." in sim.said
    assert "Removed references/old.log" in sim.accept().stdout
    assert not old.exists()
    assert edited.exists() and own.exists()


def test_accept_overwrites_no_reference_of_which_there_is_no_other_copy(sim, project):
    mine = sim.reference("2.0")
    assert sim.run() == "failed"

    def is_refused():
        before, done = mine.read_text(), sim.accept()
        is_untouched = mine.read_text() == before and not (sim.test / "accepted.yml").exists()
        return is_untouched and "would overwrite run.log" in done.stdout

    assert is_refused()
    project.git("add", "-A")
    assert is_refused()
    project.commit()
    sim.reference("3.0")
    assert is_refused()
    project.commit()
    assert "Wrote references/run.log" in sim.accept().stdout

    shutil.rmtree(project.state / "contents")
    sim.gives("4.0")
    sim.run()
    assert "Wrote references/run.log" in sim.accept().stdout


def test_a_committed_file_is_no_output_in_a_copy_of_the_repository(sim, project):
    sim.define("workdir: source\ncommand: 'true'\nfiles: run.log")
    shutil.copy(sim.reference("1.0"), project.root)

    assert sim.run() == "failed"
    assert "the command wrote no such file" in sim.said


def test_an_lfs_pointer_passes_only_the_same_bytes(sim, project):
    sim.define("targets: [1, 2]\ncommand: echo {target} > n.txt\nfiles: n.txt")
    oid = hashlib.sha256(b"1\n").hexdigest()
    for target in "12":
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 2\n"
        project.write(f"scientific/t/references/{target}/n.txt", pointer)

    assert sim.run() == "inconclusive"
    assert [each["target"] for each in sim.result["files"]["checks"]] == ["2"]
    assert "Run `git lfs pull`" in sim.said


def test_references_can_be_data_which_is_neither_published_nor_written(sim, project, tmp_path):
    sim.reference("2.0").parent.rename(tmp_path / "large")
    project.write("benchwarden.yml", f"data: {{large: {tmp_path / 'large'}}}")
    sim.edit("files:", "data: {large: {version: 1}}\nreferences: large\nfiles:")

    assert sim.run() == "failed"
    assert [each.name for each in (project.out / "t" / "files").iterdir()] == ["head"]
    assert "Make a new version of it from" in sim.accept().stdout
    assert "2.0" in (tmp_path / "large" / "run.log").read_text()


def test_no_link_or_secret_brings_anything_into_the_result(sim, project, tmp_path):
    (private := tmp_path / "private.txt").write_text("MADEUP 1\n")
    sim.define(f"""
        env: [MY_TOKEN]
        command: |
          ln -s {private} linked.txt; ln -s {tmp_path} folder; echo 1 > own.txt
          echo "token $MY_TOKEN" > plain.txt
        files: "**/*.txt"
    """)
    project.write("scientific/t/references/plain.txt", "token none\n")
    (sim.test / "references" / "own.txt").symlink_to(private)
    project.commit()

    assert sim.run(env={"MY_TOKEN": "MADEUP-4f9a8c7d2e"}) == "failed"
    outcomes = {each["name"]: each["outcome"] for each in sim.result["files"]["checks"]}
    assert outcomes == {"plain.txt": "changed", "own.txt": "undecided"}
    published = [*project.out.rglob("*"), *(project.state / "contents").iterdir()]
    assert not [each for each in published if each.is_file() and b"MADEUP" in each.read_bytes()]


def test_a_secret_that_is_compressed_fails_the_sample(sim, project):
    sim.define("env: [MY_TOKEN]\ncommand: echo $MY_TOKEN | gzip > a.gz\nfiles: a.gz")

    assert sim.run(env={"MY_TOKEN": "MADEUP-4f9a8c7d2e"}) == "script failed"
    assert "a.gz holds a secret" in sim.said
    assert not list((project.state / "contents").glob("[!.]*"))


@pytest.mark.slow
def test_a_file_that_may_hide_a_secret_is_compared_and_accepted_but_not_published(sim, project):
    hdf5(project.root / "made.h5", {"note": np.array([b"MADEUP-4f9a8c7d2e"] * 9), "e": [1.0]})
    sim.define("""
        env: [MY_TOKEN]
        command: cp {source}/made.h5 a.h5; echo $MY_TOKEN | gzip > b.gz; echo fine | gzip > c.gz
        files: a.h5
        keep: "*"
    """)
    project.commit()

    assert sim.run(env={"MY_TOKEN": "MADEUP-4f9a8c7d2e"}) == "inconclusive"
    made = (
        each for folder in ("files", "kept") for each in (project.out / "t" / folder).rglob("*")
    )
    names = sorted(each.name for each in made if each.is_file())
    assert names == ["a.h5.withheld", "a.h5.withheld", "b.gz.withheld", "c.gz"]
    assert "Wrote references/a.h5" in sim.accept().stdout


def test_accept_takes_only_the_right_content_to_a_place_among_the_references(sim, project):
    sim.run()
    stored = project.out / "t" / "result.json"
    stored.write_text(json.dumps(sim.result).replace('"path": "run.log"', '"path": "../test.yml"'))
    assert "is not a place inside this folder" in sim.accept().stdout

    stored.write_text(json.dumps(sim.result))
    (project.out / "t" / "files" / "head" / "run.log").write_text("edited")
    (project.state / "contents").rename(project.state / "elsewhere")
    assert "the result lacks the file run.log" in sim.accept().stdout
    assert not (sim.test / "accepted.yml").exists()

    (project.state / "elsewhere").rename(project.state / "contents")
    assert sim.accept().returncode == 0
    assert "1.0 eV" in (sim.test / "references" / "run.log").read_text()


def test_files_are_stored_once_survive_a_resume_and_are_pruned_with_their_run(sim, project):
    sim.define("targets: [a, b]\ncommand: echo 1 > n.txt\nfiles: n.txt")
    sim.run("--id", "one")
    (stored,) = (project.state / "contents").glob("[!.]*")
    (theirs := stored.with_name("notes.txt")).write_text("mine")
    shutil.rmtree(project.out)

    assert sim.run("--id", "one") == "inconclusive" and "nothing ran" in sim.said
    assert (project.out / "t" / "files" / "head" / "b" / "n.txt").read_text() == "1\n"
    (ended := project.state / "runs" / "one" / "ended").unlink()
    project.benchwarden("prune", "--older-than", "0.001s")
    assert stored.exists()
    ended.touch()
    project.benchwarden("prune", "--older-than", "0.001s")
    assert theirs.exists() and not stored.exists()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("files: ../x", "must name files inside its folder"),
        ("files: '{target}.npy'", "takes no placeholder"),
        ("files: {x: {skip_lines: '('}}", "no regular expression"),
        ("files: {x: {tolerence: 1}}", "Did you mean 'tolerance'?"),
        ("files: ['*.npy', a.npy]", "Put the narrower entry first"),
        ("files: x\ndeterministic: false", "must be deterministic"),
        ("files: x\nreferences: big", "must name an entry of 'data'"),
        ("  {seed}\nfiles: x", "{seed} differs in every run"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(sim, project, keys, said):
    sim.define(f"command: echo\n{keys}")
    refused = project.run()
    assert refused.returncode == 2 and said in refused.stdout
