"""What earlier versions stored, as zip archives that are named for their formats."""

import zipfile
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from benchwarden.pipeline.runs.folder import STATE_FORMAT
from benchwarden.pipeline.site.folder import SiteMark
from benchwarden.report.site.entries import SiteEntry
from benchwarden.result.capture import Capture
from benchwarden.result.model import Result
from benchwarden_app import store
from benchwarden_app.backup import ExportManifest

FOLDER = Path(__file__).with_name("archives")
HISTORY = "project.fast-import"
"""In each archive: the repository that was tested."""


def todays():
    """The archive of each kind that holds today's formats."""
    result, capture, site, entry, export = (
        model.model_fields["format"].default
        for model in (Result, Capture, SiteMark, SiteEntry, ExportManifest)
    )
    heads = ScriptDirectory(str(Path(store.__file__).with_name("migrations"))).get_heads()
    names = {
        "results": f"{result}-capture-{capture}",
        "site": f"{site}-entry-{entry}",
        "state": STATE_FORMAT,
        "database": f"{'-'.join(sorted(heads))}-export-{export}",
    }
    return {kind: FOLDER / f"{kind}-{name}.zip" for kind, name in names.items()}


def every(kind):
    """A fixture that gives each archive of the kind in turn, unpacked."""

    @pytest.fixture(params=sorted(FOLDER.glob(f"{kind}-*.zip")), ids=lambda file: file.stem)
    def unpacked(request, tmp_path):
        with zipfile.ZipFile(request.param) as archive:
            archive.extractall(tmp_path / kind)
        return tmp_path / kind

    return unpacked
