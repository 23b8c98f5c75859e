"""`workdir: source`: each sample runs in a clean copy of the built repository."""

import subprocess

import pytest

from benchwarden.definitions.workflows import old_outputs
from tests.support.tools import program

LOWER = "workdir: source\nmetrics: {x: {measure: mean, column: x, better: lower}}\n"
SNAKEFILE = """
rule all:
    input: "results/all.csv"
rule fetch:
    output: "data/{name}.raw"
rule clean:
    input: "data/{name}.raw"
    output:
        table="data/{name}.csv",
        plots=report(directory("plots"), caption="about.txt"),
    params: "settings.csv"
"""
MAKEFILE = (
    "OUT = sum.txt\n$(OUT): a.csv\n\tsum\n%.csv: %.raw\n\tcut\nout/%.csv: a.csv ; cut\na.csv: b\n"
)


def test_each_sample_finds_the_repository_as_it_was_built(project):
    project.write("lab/benchwarden.yml", "build: echo 1 > built")
    project.write("lab/in/a", "1\n")
    project.write("lab/gone/b", "")
    project.write("lab/mode", "")
    project.write("beside", "")
    checks = "test ! -e new -a -e gone/b -a -e ../beside -a ! -x mode -a ! in/a -nt built"
    harm = "echo 2 | tee -a built {source}/in/a {test}/c >&2; rm -r gone; mkdir new; chmod +x mode"
    command = f"{checks}; echo x; cat in/a built {{test}}/c; {harm}; echo 3 > new/kept"
    project.write(
        "lab/scientific/t/test.yml", f"{LOWER}samples: 4\nkeep: ['*']\ncommand: {command}"
    )
    project.write("lab/scientific/t/c", "1\n")
    project.commit()
    project.root /= "lab"

    assert project.run("-j", "2").returncode == 0

    assert [row["x"] for row in project.samples()] == ["1"] * 12
    kept = project.out / "t/kept/default/default/1-4"
    names = {str(file.relative_to(kept)) for file in kept.rglob("*") if file.is_file()}
    assert names == {"built", "in/a", "mode", "new/kept", "scientific/t/c"}
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize("ignored", ["*.txt", ""])
def test_make_gets_no_old_outputs_even_if_they_are_committed(project, ignored):
    program("make")
    project.write("Makefile", "out.txt: step.txt\n\tcp $< $@\nstep.txt:\n\tbash p.sh > $@\n")
    project.write(".gitignore", ignored)
    project.add_test(f"{LOWER}deterministic: true\ncommand: make -s && cat out.txt")
    project.write("p.sh", "echo x; echo 1")
    subprocess.run(["make", "-s"], cwd=project.root, check=True)
    base = project.commit()
    project.write("p.sh", "echo x; echo 9")

    assert project.run("--base", base).returncode == 1
    assert "1 to 9" in project.result()["reason"]


@pytest.mark.parametrize(
    ("command", "outputs"),
    [
        ("snakemake -c1", ["data/a.csv", "plots/a.png"]),
        ("make && cp a.csv {output}", ["a.csv", "data/a.csv", "out/a.csv", "sum.txt"]),
        ("bash run.sh", ["data/a.csv", "out/a.csv", "sum.txt"]),
        ("cat sum.txt  # as make left it", []),
    ],
)
def test_old_outputs_are_those_that_the_rules_name(tmp_path, command, outputs):
    texts = {"Snakefile": SNAKEFILE, "Makefile": MAKEFILE, "run.sh": "make -j 2"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    files = ["a.csv", "about.txt", "data/a.csv", "data/a.raw", "out/a.csv", "plots/a.png"]
    files += ["settings.csv", "sum.txt", *texts]

    assert old_outputs(command, tmp_path, files) == outputs


def test_the_command_of_a_failed_sample_can_be_pasted(project, tmp_path):
    project.write("a", "said\n")
    project.add_test(LOWER + "command: cat a {test}/../../a; rm a; exit 7")
    project.run()

    command = project.result()["failed_samples"][0]["command"]
    for _ in range(2):
        env = project.env | {"TMPDIR": str(tmp_path)}
        done = subprocess.run(["bash", "-c", command], env=env, capture_output=True, check=False)
        assert (done.returncode, done.stdout) == (7, b"said\nsaid\n")
