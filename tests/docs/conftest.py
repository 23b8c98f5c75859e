"""The project that the manual speaks of, and what some of its sections take for granted."""

import shutil

import pytest

from benchwarden_app.store.database import Database
from tests.docs.reader import Reader
from tests.support.examples import EXAMPLES
from tests.support.github.server import TOKEN, FakeGitHub
from tests.support.postgres import running_postgres
from tests.support.slurm import running_slurm, use_slurm
from tests.support.tools import program

# The seed moves only a score that has no weight, so no verdict is left to chance.
FOLD = "echo total_score rms; echo -10 {rms}; echo -9 4; echo $((1000 + $2 % 1000)) 9"
FOLDING = """
    targets: [1abc, 2xyz]
    samples: 8
    command: bash {source}/fold {target} {seed}
    metrics:
      pnear: {measure: pnear, score: total_score, rmsd: rms}
"""


@pytest.fixture
def reader(project, tmp_path):
    """On a branch that has made the test `folding` worse than on `main`, which is `v2.1`."""
    project.env.pop("DATABASE_URL", None)
    project.env["BENCHWARDEN_DATA"] = str(tmp_path / "app")
    project.git("config", "user.name", "Ada")
    project.git("config", "user.email", "ada@example.org")
    project.write(".gitignore", "benchwarden-*/\n/old/\n/new/\n")
    project.write("fold", FOLD.format(rms=0.5))
    project.add_test(FOLDING, name="folding")
    project.commit()
    project.git("tag", "v2.1")
    project.git("switch", "--quiet", "--create", "faster")
    project.write("fold", FOLD.format(rms=3))
    project.commit("Fold faster")
    project.commit()
    return Reader(project)


@pytest.fixture
def origin(reader, project, tmp_path):
    project.git("init", "--quiet", "--bare", tmp_path / "origin")
    project.git("remote", "add", "origin", tmp_path / "origin")
    project.git("push", "--quiet", "--set-upstream", "origin", "faster")


@pytest.fixture
def results(reader, project):
    assert project.benchwarden("run").returncode == 0


@pytest.fixture
def variants(reader, project):
    project.add_test(f"{FOLDING}    variants: [old, new]\n", name="folding")


@pytest.fixture
def predictor(reader, project):
    table = "predicted,IC50 (nM),flagged\n6.9,100,0\n5,10,0"
    project.write("predict", f"#!/bin/sh\necho '{table}'").chmod(0o755)


@pytest.fixture
def search(reader, project):
    table = r"energy distance gap\n-44.3 0 0\n"
    project.write("search.py", f"import sys\nopen(sys.argv[-1], 'w').write('{table}')")


@pytest.fixture
def own_model(reader, project):
    shutil.copytree(EXAMPLES / "model", project.root, dirs_exist_ok=True)


@pytest.fixture
def rscript():
    program("Rscript")


@pytest.fixture
def cluster(reader, project):
    with running_slurm() as slurm:
        use_slurm(project, slurm)
        yield


@pytest.fixture
def github(reader, project):
    with FakeGitHub() as github:
        github.repo.push(project.git("rev-parse", "HEAD"))
        project.env |= {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": TOKEN}
        reader.fills_in["OWNER/NAME"] = github.repo.name
        yield


@pytest.fixture
def databases(reader, project, tmp_path):
    project.env["DATABASE_URL"] = f"sqlite:///{tmp_path}/app.db"
    Database(project.env["DATABASE_URL"]).migrate()
    with running_postgres() as server:
        reader.fills_in["postgresql://USER:PASSWORD@HOST/NAME"] = server.new_database()
        yield
