import pytest

from tests.support.examples import copy_example, plant_regression


@pytest.mark.slow
def test_the_healthy_model_passes_and_harmful_changes_fail(project):
    """One story, since installing RDKit takes longer than all its runs."""
    folder = copy_example("solubility", project.root / "scientific" / "solubility")

    healthy = project.run()

    assert healthy.returncode == 0, healthy.stdout
    result = project.result("solubility")
    assert result["state"] == "passed"
    assert {each["metric"]: each["value"] for each in result["metrics"]} == pytest.approx(
        {"pearson": 0.900, "mae": 0.691, "within_one_log": 0.764}, abs=0.008
    )
    page = (project.out / "index.html").read_text(encoding="utf-8")
    assert "The worst predictions" in page
    assert "Dotted lines are one log unit" in page

    plant_regression("solubility", folder)

    assert project.run().returncode == 1
    result = project.result("solubility")
    assert result["state"] == "failed"
    assert [each["passed"] for each in result["metrics"]] == [False] * 3

    copy_example("solubility", folder)
    model = folder / "model.py"
    model.write_text(model.read_text().replace("read_molecules())", "read_molecules())[1:]"))

    assert project.run().returncode == 1
    result = project.result("solubility")
    assert "1281 molecules, not 1282" in result["script_failures"][0]
