import json

from tests.support.environments import Lab


def test_jobs_run_in_their_commits_environment(lab):
    settings = json.loads((lab.project.root / "benchwarden.yml").read_text())
    conda = Lab(lab.project, "conda")
    lab.project.write("benchwarden.yml", json.dumps(settings | {"environment": conda.file}))
    base = conda.declare(1)
    conda.declare(9)

    lab.run("--base", base, code=1)

    assert "solver 1 → 9" in lab.project.result()["reason"]
