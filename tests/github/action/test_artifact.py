import json

import pytest

from benchwarden.github.action.artifact import JOB_FILE, JobRecord, pack


def test_the_archive_has_no_page_no_links_and_no_name_that_an_upload_refuses(project, tmp_path):
    for name in ("index.html", "t/index.html", "t/kept/C:N?.pdb"):
        project.write(f"results/{name}", name)
    (project.root / "results/t/link").symlink_to(project.write("private", "text"))
    archive = tmp_path / "archive"

    pack(
        JobRecord(name="j", attempt=1, platform="", patterns=["*"]),
        project.root / "results",
        archive,
    )

    files = {str(file.relative_to(archive)) for file in archive.rglob("*") if file.is_file()}
    assert files == {JOB_FILE, "results/t/index.html", "results/t/kept/C%3AN%3F.pdb"}


@pytest.mark.parametrize(
    ("code", "cause"), [(None, None), (2, "commit"), (3, "platform"), (75, "already running")]
)
def test_the_exit_code_of_the_first_release_is_read_as_a_cause(code, cause):
    written = {"name": "j", "attempt": 1, "platform": "", "patterns": ["*"], "exit_code": code}

    assert JobRecord.model_validate_json(json.dumps(written)).cause == cause
