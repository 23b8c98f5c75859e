"""Each file of a test means the same however it was saved, or is refused with the cause."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.definitions.catalog import matches
from benchwarden.definitions.files.observers import Observer, parse_observers
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.definitions.validation.advice import maintenance_gaps, verdict_warnings
from benchwarden.errors import UserError
from tests.support.saved_files import NAMES, NUMBERS, TRAPS, anything, decomposed, exported, saved

EXAMPLES = 60
METRICS = "metrics: {pnear: {measure: pnear}, écart: {measure: min, column: x, better: lower}}\n"


def loaded(files):
    """The test, after all that `check` does with it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in files.items():
            (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        project = load_project(folder)
        test = load_definition(project, "t", folder)
        list(verdict_warnings(test, project)), list(maintenance_gaps(folder, []))
        return test


def listing(names):
    return f"command: x\ntargets: [{', '.join(names)}]\n"


@settings(max_examples=EXAMPLES)
@given(st.data(), NAMES, st.sampled_from(TRAPS), st.sampled_from([" {{n: {}}}", "\n    n: {}"]))
def test_yaml_keeps_names_and_values_as_typed(data, names, value, form):
    text = "command: x {n}\ntargets:\n" + "".join(f"  {n}:{form.format(value)}\n" for n in names)
    test = loaded({"test.yml": data.draw(saved(f"{text}data: {{d: {{version: {value}}}}}"))})
    assert test.targets == {name: {"n": value} for name in names}
    assert test.keys.data["d"].version == value


@settings(max_examples=2 * EXAMPLES)
@given(st.data(), NAMES, st.sampled_from([str, decomposed]))
def test_cutoffs_from_any_spreadsheet_are_the_same(data, names, spell):
    rows = [[name, data.draw(NUMBERS), data.draw(NUMBERS)] for name in names]
    text = spell(data.draw(exported(["target", "pnear", "écart"], rows)))
    test = loaded({"test.yml": listing(names) + METRICS, "cutoffs": data.draw(saved(text))})
    for name, least, most in rows:
        pnear, gap = (test.limits().of(m, "default", name, None) for m in test.metrics.values())
        assert (pnear.bounds.at_least, gap.bounds.at_most) == (least, most)


@settings(max_examples=2 * EXAMPLES)
@given(st.data(), NAMES)
def test_targets_from_any_spreadsheet_are_the_same(data, names):
    rows = [[name, data.draw(NUMBERS)] for name in names]
    table = data.draw(exported(["target", "step"], rows, cases=[str]).flatmap(saved))
    test = loaded({"test.yml": "command: x {step}\ntargets: t.csv", "t.csv": table})
    assert test.targets == {name: {"step": repr(step)} for name, step in rows}


@settings(max_examples=EXAMPLES)
@given(st.data(), NAMES, st.sampled_from(["", "# Ours\n", "Target\n"]))
def test_lists_of_names_from_any_editor_are_the_same(data, names, above):
    text = above + "\n\n".join(names)
    files = {"ids": data.draw(saved(text)), "known": data.draw(saved(decomposed(text)))}
    test = loaded({"test.yml": "command: x\ntargets: ids\nexpected_failures: known"} | files)
    assert (list(test.targets), test.expected_failures) == (names, set(names))


YAML = ["&a ", "*a", "<<: ", "? ", "! ", "!!int ", "|", "~", "---", ": ", "\n  ", "a"]
OF_A_TEST = ["targets: ", "variants: ", "metrics: ", "samples: ", "env: ", "model: ", "keep: "]
PIECES = {
    "test.yml": [*YAML, *OF_A_TEST, "command: x\n", "resources: {time: ", "expected_failures: "],
    "benchwarden.yml": [*YAML, "labels: ", "platforms: ", "env: ", "false_alarm: ", "tests: "],
    "cutoffs": ["target", "variant", "pnear", "min_pnear", "a", "*", "%", "|", "\\", "ALL"],
    "ids": ["target", "a", "ALL", '"a":', "SCORE: "],
    "known": ["target", "a"],
    "observers": ["@a", "a@b.c", "lead", "<", ">"],
    "citation": ["10.1000/", "(", ")", ".", "%"],
    "readme.md": ["## ", "Purpose", "```", "===", "<!--"],
    "2.analyze.py": ["# coding: ", "utf-16", "hex", "record"],
}
SOUND = {
    "test.yml": f"command: x\ntargets: ids\nexpected_failures: known\n{METRICS}",
    "ids": "a",
    "known": "",
}


@pytest.mark.parametrize("file", PIECES)
@settings(max_examples=EXAMPLES)
@given(st.data())
def test_any_bytes_are_read_or_refused_as_the_users_mistake(file, data):
    with suppress(UserError):
        assert loaded(SOUND | {file: data.draw(anything(*PIECES[file]))}).targets


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("metrics:\n  é: {measure: fraction, column: x, below: 0,5}", 2, "splits 0,5 at its comma"),
        ("targets: {a: {box: [0,5, 1,5]}}", 1, "splits 0,5 at its comma"),
        ("targets: [2,4-D, benzene]", 1, "put a name in quotes"),
        ("metrics: {m: {measure: pnear, tolerance:0.3}}", 1, "'tolerance:0.3' has no value"),
        ("metrics: {m: {measure: mean, column: a,b}}", 1, "'b' has no value"),
        ("samples: 1.000", 1, "two ways"),
        ("# é\nbuild: ! grep -q NaN log", 2, "starts with !"),
        ("targets: [“a”]", 1, "curly quotes"),
        ("targets: {a: {model: null}}", 1, "'null' in quotes"),
        ('build: "{source}/make.sh" all', 1, "Put the whole text in quotes"),
        ("build: [ -f x ] || make", 1, "Put the whole text in quotes"),
        ("keep: *.pdb", 1, "starts with * in quotes"),
        ("My test\nsamples: 3", 1, "put # before it"),
        ("```yaml\nsamples: 3", 1, "Remove this line"),
        ("samples: 3\n---\nkeep: a", 2, "Remove this line"),
        ("build: 'a\u2028\u2028\u2028b'\nsamples: x", 5, "whole number"),
    ],
)
def test_what_yaml_would_change_is_refused(load, text, line, said):
    with pytest.raises(UserError) as refusal:
        load(f"{text}\ncommand: x")
    assert said in refusal.value.problem
    assert refusal.value.line == line


def test_what_only_looks_like_a_trap_is_read(load):
    test = load(
        "command:\xa0x\xa0{n}\nvariants: [null, off]\ntargets: {a: {n: [1,2,3], m: !!str 1}}"
    )
    assert (test.keys.command, list(test.variants)) == ("x {n}", ["null", "off"])
    assert test.targets == {"a": {"n": ["1", "2", "3"], "m": "1"}}


@pytest.mark.parametrize("end", ["", " # the small ones"])
def test_a_list_without_spaces_may_go_on_over_lines(load, end):
    test = load(f"command: x\ntargets: [10,20,{end}\n  30,40]")
    assert list(test.targets) == ["10", "20", "30", "40"]


def test_listed_names_that_look_like_a_programs_results_are_names():
    test = loaded({"test.yml": "command: x\ntargets: list", "list": "target\nT = 300\nP = 2\n"})
    assert list(test.targets) == ["T = 300", "P = 2"]


def test_an_address_copied_from_a_link_is_for_every_branch():
    read = parse_observers("mailto:ada@example.org", Path("observers"))
    assert read == [Observer("ada@example.org")]


def test_settings_keep_versions_and_names_as_typed(project):
    project.write("benchwarden.yml", "python: 3.10\nlabels: {on: 0123}\nbranches: {1.10: {}}")
    read = load_project(project.root).settings
    assert (read.python, read.labels, list(read.branches)) == ("3.10", {"on": ["0123"]}, ["1.10"])
    assert matches(decomposed("études/café"), "études")


@pytest.mark.parametrize(
    ("cutoffs", "least"),
    [
        ('target pnear\n"#3" 0.5', 0.5),
        ("target;pnear\n#3;1.234,5", 1234.5),
        ("target;pnear\n#3;1,234\nb;0,5", 1.234),
        ("target;pnear\n#3;1.234\nb;0,5", None),
        ("target;pnear\n#3;1,234\nb;0.5", None),
    ],
)
def test_a_cutoff_is_never_lost_or_a_thousandfold_off(load, cutoffs, least):
    definition = listing(["'#3'", "b"]) + METRICS
    if least is None:
        with pytest.raises(UserError, match="not a plain number"):
            load(definition, cutoffs)
    else:
        test = load(definition, cutoffs)
        assert test.limits().of(test.metrics["pnear"], "default", "#3", 0).bounds.at_least == least


@pytest.mark.parametrize("title", ["Proteins", "Our proteins"])
def test_a_title_above_a_list_is_no_target(load, title):
    with pytest.raises(UserError, match="Put # before a title"):
        load("command: x\ntargets: ids", ids=f"{title}\ntarget\na")


def test_a_typeset_minus_reaches_the_command_as_a_plain_one(load):
    test = load("command: x\ntargets: t", t="target,e,note\na,−3.5,x–y")
    assert test.targets == {"a": {"e": "-3.5", "note": "x–y"}}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("2.analyze.sh", b"true\r\n", "LF line ends"),
        ("2.analyze.sh", b"\xef\xbb\xbftrue\n", "byte order mark"),
        ("2.analyze.R", b"\xef\xbb\xbf1\n", "byte order mark"),
        ("2.analyze.py", "pass".encode("utf-16"), "as UTF-8"),
        ("2.analyze.py", b"# coding: hex\n", "as UTF-8"),
        ("2.analyze.py", b"\n\n# caf\xe9\n", "as UTF-8"),
    ],
)
def test_a_script_that_could_not_start_is_refused_before_the_samples(name, content, said):
    with pytest.raises(UserError, match=said):
        loaded({name: content})
