import pytest

from benchwarden.execution.steps import StepFailed
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("cc a.c\na.c:3: error: no ';'\na.c:9: error: no x\nmake: Error 1", "a.c:3: error: no ';'"),
        ("error: subprocess-exited-with-error\n ERROR: No cc\nhint: See above", "ERROR: No cc"),
        ("Compiling\nKilled\n", "Killed"),
    ],
)
def test_a_failed_build_is_explained_by_its_first_error(log, said):
    step = FailedStep(name="build", command="make", reason="exit code 2", log=log)
    reason = StepFailed(State.BUILD_FAILED, step).reason
    assert reason == f"The build failed: exit code 2. It said: {said}"
