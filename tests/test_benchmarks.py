"""The benchmarks and the trial are too slow for CI, so a rename could break them unnoticed."""

import ast
import re
from importlib import import_module
from inspect import ismodule

from tests.support.tools import ROOT

FILES = [*ROOT.glob("tests/benchmarks/**/*.py"), *ROOT.glob("tests/trial/*.py")]


def test_the_benchmarks_and_the_trial_import_and_use_names_that_exist():
    for file in FILES:
        names = vars(import_module(".".join(file.relative_to(ROOT).with_suffix("").parts)))
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Attribute(ast.Name(owner), name) if ismodule(names.get(owner)):
                    assert hasattr(names[owner], name), f"{file.name} uses {owner}.{name}"


def test_make_lists_only_benchmarks_that_exist():
    listed = re.search(r"BENCHMARKS :=((?:.*\\\n)*.*)", (ROOT / "Makefile").read_text())[1]

    assert set(re.findall(r"\w+", listed)) <= {
        file.parent.name if file.stem == "__main__" else file.stem for file in FILES
    }
