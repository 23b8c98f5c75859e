from tests.support.environments import Lab


def test_jobs_run_in_their_commits_environment_also_without_the_tool(lab, tmp_path):
    settings = (lab.project.root / "benchwarden.yml").read_text()
    conda = Lab(lab.project, "conda")
    lab.project.write("benchwarden.yml", f"{settings}\nenvironment: environment.yml")
    base = conda.declare(1)
    conda.declare(9)
    lab.shim("sbatch", f'rm -f "{tmp_path}/tools/micromamba"; exec $REAL "$@"')

    lab.run("--base", base, code=1)

    assert "solver 1 → 9" in lab.project.result()["reason"]
