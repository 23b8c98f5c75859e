import pytest

from benchwarden.execution.git import GitError, find_commit, git, run_git


def test_a_hooks_variables_do_not_select_another_repository(project, tmp_path, monkeypatch):
    commit = project.commit()
    run_git(tmp_path, "init", "--bare", "other.git")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other.git"))

    assert find_commit(project.root, "HEAD") == commit


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_failure_is_an_error_with_its_reason_or_an_empty_answer(
    tmp_path, monkeypatch, is_installed
):
    if not is_installed:
        monkeypatch.setenv("PATH", "")

    assert git(tmp_path, "no-such-command") == b""
    with pytest.raises(GitError, match="no-such-command" if is_installed else "git was not found"):
        run_git(tmp_path, "no-such-command")
