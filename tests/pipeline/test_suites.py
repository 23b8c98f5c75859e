"""`read: {format: junit}`."""

import pytest

from benchwarden.tables.builder import TableError
from benchwarden.tables.formats.junit import failed_cases, read_junit

SUITE = (
    "command: cp {source}/report.xml {output}; exit $(cat {source}/code)\nread: {format: junit}\n"
)
ERROR = "deterministic: true\nmetrics: {error: {measure: max, column: error, better: lower}}\n"


def case(name, inner=""):
    return f'<testcase classname="m" name="{name}" time="0.1">{inner}</testcase>'


def report(project, *cases, code=0):
    project.write("report.xml", f"<testsuite>{''.join(cases)}</testsuite>")
    project.write("code", str(code))
    return project.commit()


def verdict(project, *options):
    project.run(*options)
    return project.result()["state"], project.result()["reason"]


@pytest.mark.slow
def test_the_cases_of_pytest_are_judged_by_their_assertions_and_their_properties(project):
    code = """
        def test_sum(record_property):
            record_property("error", 0.25)

        def test_sign():
            assert 2 > 1, "the energy rose"
    """
    run = "{python} -m pytest -q -p no:cacheprovider --junitxml={output} {source}/test_a.py"
    env = "env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1}\n"
    project.add_test(f"command: '{run}'\nread: {{format: junit}}\n{env}{ERROR}")
    project.write("test_a.py", code)
    base = project.commit()
    project.write("test_a.py", code.replace("0.25", "0.5").replace("2 > 1", "1 > 2"))
    project.commit()

    state, reason = verdict(project, "--base", base)

    assert state == "failed"
    assert "test_a.test_sign failed: AssertionError: the energy rose" in reason
    texts = [each["text"] for each in project.result()["findings"]]
    assert any("error" in each and "test_a.test_sum" in each for each in texts)


@pytest.mark.parametrize(
    ("cases", "code", "state", "said"),
    [
        (
            [case("a"), case("b"), case("c", "<skipped/>")],
            0,
            "inconclusive",
            "not list m.a and m.b.",
        ),
        ([case("a", '<failure message="1 != 2"/>')], 0, "failed", "m.a failed: 1 != 2"),
        ([case("a"), case("b", '<error message="no fixture"/>')], 1, "script failed", "no fixture"),
        ([case("a")], 2, "script failed", "exit code 2"),
        ([case("a", "<failure/>")], 139, "script failed", "exit code 139"),
        ([case("a", "<skipped/>")], 0, "script failed", "no case of the suite ran"),
    ],
)
def test_only_a_failed_case_is_a_scientific_failure(project, cases, code, state, said):
    project.add_test(SUITE)
    report(project, *cases, code=code)
    found, reason = verdict(project)
    assert (found, said in reason) == (state, True), reason


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "workdir: source"])
def test_a_case_has_the_same_name_wherever_its_commit_lies(project, more):
    code = """
        import pytest

        @pytest.mark.parametrize("path", [__file__], ids=[__file__])
        def test_file(path):
            pass
    """
    run = "{python} -m pytest -q -p no:cacheprovider --junitxml={output} {source}/test_a.py"
    env = "env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1}\n"
    project.add_test(f"command: '{run}'\nread: {{format: junit}}\n{env}{more}")
    project.write("test_a.py", code)
    base = project.commit()
    project.write("test_a.py", code.replace("pass", "assert path"))

    state, reason = verdict(project, "--base", base)

    assert state == "passed", reason
    assert ",test_a.test_file[test_a.py]," in (project.out / "t" / "samples.csv").read_text()


@pytest.mark.parametrize("rest", [[], [case("b", "<skipped/>")], [case("renamed")]])
def test_a_case_that_vanished_is_not_green_until_it_is_accepted(project, rest):
    project.add_test(SUITE)
    base = report(project, case("a"), case("b"))
    report(project, case("a"), *rest)

    state, reason = verdict(project, "--base", base)
    assert (state, "m.b" in reason) == ("inconclusive", True), reason

    accepted = project.benchwarden("accept", "t", "--result", project.out, "--reason", "It is old")
    assert accepted.returncode == 0, accepted.stdout
    project.commit()
    assert verdict(project, "--base", base)[0] == "accepted"


def test_a_verdict_speaks_of_cases_and_lists_only_those_that_changed(project):
    project.add_test(SUITE)
    base = report(project, case("steady"), case("a"), case("b"), case("c"))

    def said(*cases):
        report(project, case("steady"), *cases)
        return project.run("--base", base).stdout + (project.out / "t" / "summary.md").read_text()

    failed = said(case("a", "<failure/>"), case("b", "<failure/>"), case("c"))
    assert "the case m.a now fails, and 1 other case regressed too" in failed
    gone = said(case("a"))
    assert "Whether the case m.b still passes cannot be told: the head has no such case" in gone
    assert "steady" not in failed + gone and "passed of" not in failed + gone


@pytest.mark.parametrize("more", ["", "deterministic: false\nsamples: 2"])
def test_a_new_case_and_a_mended_one_are_green(project, more):
    project.add_test(SUITE + more)
    base = report(project, case("a", "<failure/>"), code=1)
    report(project, case("a"), case("b"))
    assert verdict(project, "--base", base)[0] == "passed"


def test_without_a_base_the_cutoffs_list_the_cases(project):
    project.add_test(SUITE)
    report(project, case("a"), case("b[1, 2]"))
    state, reason = verdict(project)
    assert (state, "run `benchwarden calibrate t`" in reason) == ("inconclusive", True), reason
    done = project.benchwarden("calibrate", "t")
    assert verdict(project)[0] == "passed", done.stdout

    report(project, case("a"))

    state, reason = verdict(project)
    assert (state, "m.b[1, 2]" in reason) == ("failed", True), reason


@pytest.mark.slow
def test_with_a_list_of_cases_one_can_still_be_added_or_retired(project):
    project.add_test(SUITE)
    report(project, case("a"), case("b"))
    project.benchwarden("calibrate", "t")
    base = project.commit()

    report(project, case("a"), case("b"), case("c"))
    assert verdict(project, "--base", base)[0] == "passed"
    assert verdict(project)[0] == "inconclusive"

    report(project, case("a"))
    project.benchwarden("calibrate", "t")
    assert verdict(project, "--base", base)[0] == "inconclusive"
    project.benchwarden("accept", "t", "--result", project.out, "--reason", "It is old")
    project.commit()
    assert verdict(project, "--base", base)[0] == "accepted"


@pytest.mark.slow
def test_bisect_finds_the_commit_that_broke_a_case(project):
    project.add_test(SUITE)
    good = report(project, case("a"))
    project.commit()
    culprit = report(project, case("a", "<failure/>"), code=1)
    project.commit()

    done = project.benchwarden("bisect", "t", "--good", good, "--bad", "HEAD", "--out", project.out)

    assert culprit[:7] in project.result()["reason"], done.stdout


def test_a_secret_in_a_failures_message_is_masked(project):
    project.add_test(f"{SUITE}env: [API_TOKEN]")
    report(project, case("a", '<failure message="bad key made&amp;&quot;up-4242"/>'))
    project.run(env={"API_TOKEN": 'made&"up-4242'})
    assert "bad key ***API_TOKEN" in project.result()["reason"]


def test_the_report_of_ctest_is_read():
    text = """<?xml version="1.0" encoding="UTF-8"?>
    <testsuite name="Linux-c++" tests="3">
      <testcase name="drift" classname="drift" time="0.5" status="fail">
        <failure message="Failed"/><system-out>step 1
    the drift is 0.3</system-out></testcase>
      <testcase name="off" classname="off" time="0" status="disabled"/>
      <testcase name="sum" classname="sum" time="0.25" status="run"/>
    </testsuite>"""
    table = read_junit(text, "f")
    assert (table.text("case"), table.numbers("case_seconds")) == (["drift", "sum"], [0.5, 0.25])
    assert list(failed_cases(table)) == [("drift", "the drift is 0.3")]


def test_xml_that_declares_entities_is_refused():
    with pytest.raises(TableError, match="not JUnit"):
        read_junit('<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "f")
