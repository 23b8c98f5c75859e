"""Before Python 3.11.5, `(?:ab?c)*+` matches "a", and Debian 12 ships 3.11.2.

A repeat that fails halfway keeps what it consumed. An atomic group, `(?>ab?c)*+`, gives it back.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BRACKET = re.compile(r"\\.|\[(?:\\.|[^]])*]|\((?:\?>)?|\)(?P<possessive>(?:[*+?]|{[\d,]+})\+)?")


def repeats_a_plain_group_possessively(line):
    opened = []
    for found in BRACKET.finditer(line):
        if found[0].startswith("("):
            opened.append(found[0])
        elif found[0].startswith(")"):
            if found["possessive"] and opened[-1:] != ["(?>"]:
                return True
            del opened[-1:]
    return False


@pytest.mark.parametrize(
    ("pattern", "is_unsafe"),
    [
        ("(?:ab?c)*+", True),
        ("(a(?>b)){2,}+", True),
        ("(?>a(?:b|[(]))*+", False),
        (r"(?:a++)*\)++", False),
    ],
)
def test_unsafe_repeats_are_told_from_safe_ones(pattern, is_unsafe):
    assert repeats_a_plain_group_possessively(pattern) == is_unsafe


@pytest.mark.parametrize("folder", ["runner", "app"])
def test_a_group_that_is_repeated_possessively_is_atomic(folder):
    lines = [line for file in ROOT.glob(f"{folder}/**/*.py") for line in lines_of(file)]

    assert lines
    assert list(filter(repeats_a_plain_group_possessively, lines)) == []


def lines_of(file):
    return file.read_text(encoding="utf-8").splitlines()
