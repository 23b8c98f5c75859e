"""A result may be published, so it names people and holds no mail address."""

from benchwarden.github.checks import check_of
from benchwarden.github.outcome import Report
from benchwarden.result.model import FailedStep
from tests.support.pages import result

OBSERVERS = '@olga, pi@example.org\nlead: "Lovelace, Ada" <ada@example.org>, Bo <bo@example.org>'
README = "## Author\n\nAda <ada@example.org>, [Bo](mailto:bo@example.org), pi\\@example.org\n"


def assert_no_address(project):
    for name in ("result.json", "index.html", "summary.md", "junit.xml", "../index.html"):
        assert "example.org" not in (project.out / "t" / name).read_text(), name


def test_observers_a_readme_and_a_log_leak_no_address(project):
    files = {"observers": OBSERVERS, "readme.md": README}
    definition = "targets: [CO@Pt.fcc]\nsamples: 1\ncommand: echo Write to pi@example.org; false"
    project.add_test(definition, files=files)

    project.run()

    assert_no_address(project)
    found = project.result()
    assert found["definition"]["observers"] == ["@olga", "[mail address]", "Lovelace, Ada", "Bo"]
    [failed] = found["failed_samples"]
    assert (failed["target"], failed["log"]) == ("CO@Pt.fcc", "Write to [mail address]")
    assert "mailto" not in (project.out / "t/index.html").read_text()


def test_a_mistake_in_the_observers_file_leaks_no_address(project):
    project.add_test("samples: 1\ncommand: echo x; echo 1", files={"observers": "(pi@example.org)"})

    project.run()

    assert_no_address(project)
    assert "neither a mail address" in project.result()["warnings"][0]


def test_a_commits_subject_leaks_no_address(project):
    project.add_test("deterministic: true\nbuild: test ! -e broken\ncommand: echo x; echo 1")
    good = project.commit()
    project.write("broken", "")
    project.commit("Apply the patch of ada@example.org")

    project.benchwarden("bisect", "t", "--good", good, "--out", project.out)

    assert_no_address(project)
    assert project.result()["bisection"]["commits"][-1]["subject"].endswith("of [mail address]")


def test_the_check_of_a_stored_result_with_addresses_has_none():
    step = FailedStep(name="build", command="make", reason="failed", log="Ask pi@example.org")
    stored = result(state="build failed", reason="Ask pi@example.org", failed_step=step)

    check = check_of(Report(stored))

    assert "example.org" not in check.title + check.summary
