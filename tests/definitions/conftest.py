import pytest

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project


@pytest.fixture
def load(project):
    def load(definition=None, cutoffs=None, **files):
        project.add_test(definition, files={n.replace("_", "."): t for n, t in files.items()})
        folder = project.root / "scientific" / "t"
        if cutoffs is not None:
            data = cutoffs if isinstance(cutoffs, bytes) else cutoffs.encode()
            (folder / "cutoffs").write_bytes(data)
        return load_definition(load_project(project.root), "t", folder)

    return load
