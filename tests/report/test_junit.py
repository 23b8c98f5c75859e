from xml.etree import ElementTree

import pytest

from benchwarden.report.junit import MAX_VALUES, junit
from benchwarden.result.state import State
from tests.support.pages import failed_sample, result, value


def suite(*arguments, **fields):
    return ElementTree.fromstring(junit(result(*arguments, **fields)).encode())[0]


def red(found):
    return int(found.get("failures")) + int(found.get("errors"))


@pytest.mark.parametrize("state", State)
def test_it_is_red_exactly_when_the_command_is(state):
    assert bool(red(suite(state=state))) == bool(state.exit_code)


def test_what_a_passing_test_allows_is_not_red():
    values = [value("a", 0.1, at_least=0.5, outcome="excused"), value("b", 0.9, at_least=0.5)]
    found = suite(values, failed_samples=[failed_sample("a")])
    assert (red(found), found.get("tests"), found.get("skipped")) == (0, "4", "2")


def test_a_miss_among_very_many_values_is_named():
    values = [value(f"t{n}", n, at_most=MAX_VALUES) for n in range(MAX_VALUES + 2)]
    found = suite(values, state="failed")
    assert found[1].get("name") == "t5001 (default): pnear"
    assert found[1].find("failure").get("message") == "missed: 5001, cutoff ≤ 5000"
    assert found[-1].get("name") == "2 more values"


def test_any_name_and_log_leave_it_well_formed():
    sample = failed_sample('<a>&"\x00\uffff', log="\x1b[31m]]>\x08")
    case = suite(state="script failed", failed_samples=[sample])[1]
    assert case.get("name").startswith('<a>&"\ufffd\ufffd')
    assert case.find("error").text.endswith("\n]]>\ufffd")
