import pytest

from tests.support.array_files import hdf5

TOKEN = "MADEUP-7f3a9c21d4e5"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--command", f"echo e = 1 # {TOKEN}"], "--command holds the value of HUB_TOKEN"),
        (["--command", "echo e = 1", "--build", f": {TOKEN}"], "--build holds the value of"),
        (["--command", "echo e = 1 # https://ada:MADEUP@example.org/x"], "holds a password"),
    ],
)
def test_a_secret_in_a_command_is_refused(project, arguments, said):
    ran = project.benchwarden("new", "t", *arguments, env={"HUB_TOKEN": TOKEN})

    assert (ran.returncode, said in ran.stdout, "MADEUP" in ran.stdout) == (2, True, False)
    assert not (project.root / "scientific/t").exists()


@pytest.mark.slow
def test_a_file_that_may_hide_a_secret_is_watched_but_made_no_reference(project):
    hdf5(project.root / "made.h5", {"e": [1.0, 2.0]})
    project.write("benchwarden.yml", "env: [HUB_TOKEN]\n")
    command = "cp {source}/made.h5 out.h5"

    ran = project.benchwarden("new", "t", "--command", command, env={"HUB_TOKEN": TOKEN})

    assert "It compares:  out.h5" in ran.stdout
    assert not (project.root / "scientific/t/references").exists()


def test_the_drafts_name_a_secrets_variable_and_only_observers_has_the_address(project):
    project.git("config", "user.email", "ada@example.org")
    project.write("benchwarden.yml", "env: [HUB_TOKEN]\n")
    command = ': https://ada:$HUB_TOKEN@hub; test -n "$HUB_TOKEN" && echo e = 1'

    ran = project.benchwarden("new", "t", "--command", command, env={"HUB_TOKEN": TOKEN})

    assert ran.returncode == 0, ran.stdout
    drafts = {file.name: file.read_text() for file in (project.root / "scientific/t").iterdir()}
    assert TOKEN not in str(drafts)
    assert [name for name, text in drafts.items() if "ada@example.org" in text] == ["observers"]
