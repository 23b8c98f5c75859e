import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchwarden.definitions.command import Command


def bash(command):
    return subprocess.check_output(["bash", "-c", command], text=True)


@pytest.mark.parametrize(
    "template",
    [
        "printf %s {x}",
        'printf %s "{x}"',
        "printf %s '{x}'",
        "printf %s $'{x}'",
        'printf %s "$(printf %s {x})"',
        'printf %s "$(printf %s "{x}")"',
        "# it's a comment\nprintf %s {x}",
        ": \\' $((1 << 2)) <<< a\nprintf %s {x}",
        "tr -d '\\n' <<END\n{x}\nEND",
        "tr -d '\\n' <<'END'\n{x}\nEND",
        ": <<END\nit's\nEND\nprintf %s {x}",
    ],
)
@settings(max_examples=15)
@example(value="a b'c\"d$(echo no)`echo no`\\ *;{x}")
@given(value=st.text(alphabet="a '\"$`\\();&#!é", min_size=1, max_size=12))
def test_a_value_reaches_the_program_as_text_wherever_it_stands(template, value):
    assert bash(Command(template).fill({"x": value})) == value


def test_a_list_becomes_several_words():
    assert bash(Command("printf '<%s>' {x}").fill({"x": ["a b", "c"]})) == "<a b><c>"


def test_other_braces_stay_as_typed():
    text = "echo ${target} {a,b} {1..3} {} | awk '{print} {print $1}'"
    assert Command(text).fill({"target": "no"}) == text
    assert not list(Command(text).typos(["target", "output", "sample"]))
