"""What `new` leaves out of a text must hide no result, and nothing of the call may stay."""

import pytest

from benchwarden.cli.scaffold.outputs import Calls
from benchwarden.cli.scaffold.written_files import written_files
from benchwarden.differences.compare import compare_files

FIRST = {"day": "2031-03-03", "date": "Mon Mar  3", "clock": "05:01:02", "took": "0.53"}
LATER = {"day": "2031-04-15", "date": "Tue Apr 15", "clock": "17:30:00", "took": "11.2"}


@pytest.mark.parametrize(
    "text",
    [
        "# written {day}\ndate,flow\n2020-01-01,1.5\n2020-01-02,{result}\n",
        "# written {clock}\nwhen,flow\n01:00:00,1.5\n02:00:00,{result}\n",
        "Time 1.0 has an energy of {result}\nn is 4\nTime: {took}\n",
        "a grid of 64\n{day} {clock},123 INFO energy = {result}\n{day} {clock},124 CPU time 1\n",
        "a grid of 64\n{date} {clock} UTC 2031: the energy is {result}\n",
        "a grid of 64\nThe final energy is {result}, elapsed {took} s\n",
    ],
)
def test_a_result_beside_a_time_is_still_compared(tmp_path, text):
    def call(name, facts, result="1.2345"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "log").write_text(text.format(**facts, result=result))
        return tmp_path / name

    calls = [call("first", FIRST), call("second", FIRST | {"took": "0.54"})]
    rule = written_files(Calls({"a": calls}), tmp_path).rules["log"]

    def outcome(folder):
        return compare_files(calls[0] / "log", folder / "log", "log", rule).outcome

    assert outcome(call("later", LATER)) == "same"
    assert outcome(call("changed", FIRST, "1.2346")) == "changed"
