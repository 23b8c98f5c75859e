import pytest

from tests.support.models import ID, Model, run_command
from tests.support.tools import library


@pytest.fixture(autouse=True)
def h5py():
    return library("h5py")


@pytest.fixture(scope="session")
def shared_state(tmp_path_factory):
    """So that the example's environment is built once."""
    return tmp_path_factory.mktemp("state") / "with a space"


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path / "my models" / ID)


@pytest.fixture
def command(tmp_path, shared_state, capsys):
    """`benchwarden test-model`, with sources that lead nowhere unless the test sets them."""
    nowhere = ["--owner", tmp_path / "nowhere", "--bucket", f"file://{tmp_path}/nowhere"]

    def command(*arguments):
        given = [*nowhere, "--state", shared_state, *arguments]
        return run_command(given, tmp_path / "reports", capsys)

    return command


@pytest.fixture
def check(command, model):
    return lambda *arguments: command(ID, "--from_dir", model.folder, *arguments)
