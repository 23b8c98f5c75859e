import pytest

from benchwarden.definitions.catalog import select_tests
from benchwarden.definitions.project import load_project
from benchwarden.errors import UserError

METRIC = "command: x\nmetrics:\n  m: "


def test_names_and_parameters_stay_as_typed(load):
    test = load("targets: {1e10: {n: 010}, 0123: {n: 1.50}, no: {n: [a, b]}}\ncommand: x {n}")
    assert test.targets == {"1e10": {"n": "010"}, "0123": {"n": "1.50"}, "no": {"n": ["a", "b"]}}


def test_anchors_and_merges_work(load):
    test = load("targets:\n  a: &a {x: 1, y: 2}\n  b: {<<: *a, y: 3}\ncommand: x")
    assert test.targets["b"] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    "table",
    ["1e10\n0123\n", "target\n1e10\n0123", "# ids\n1e10  # hard\n\n0123\r\n", 'name\n"1e10"\n0123'],
)
def test_a_list_of_targets_loses_no_name_to_a_header(load, table):
    assert list(load("targets: ids.txt\ncommand: x", ids_txt=table).targets) == ["1e10", "0123"]


@pytest.mark.parametrize(
    "table", ["pdb,ic50\n1e10,2.5\n", "ic50;Target\n2,5;1e10\n", "pdb ic50\n1e10 2.5\n"]
)
def test_a_table_of_targets_gives_parameters(load, table):
    assert load("targets: t.csv\ncommand: x", t_csv=table).targets == {"1e10": {"ic50": "2.5"}}


@pytest.mark.parametrize(
    ("time", "seconds"), [("90s", 90), ("10m", 600), ("1h 30min", 5400), ("1-00:00:30", 86430)]
)
def test_times_are_read_in_their_usual_forms(load, time, seconds):
    assert load(f"command: x\nresources: {{time: '{time}'}}").keys.resources.time == seconds


def test_scripts_are_in_numeric_order_and_inputs_are_no_scripts(load, project):
    names = ["10.last.sh", "2.analyze.py", "1b.rescore.sh", "1.submit.py", "4.extra.R"]
    project.add_test(files=dict.fromkeys([*names, "1abc.pdb", "3.5.sh", "2.notes.txt"], "\n"))
    found = [script.name for script in load().scripts]
    assert found == ["1.submit.py", "1b.rescore.sh", "2.analyze.py", "4.extra.R", "10.last.sh"]


def test_a_script_in_another_language_is_not_passed_over(load, project):
    project.add_test(files={"2.analyze.pl": "\n"})
    with pytest.raises(UserError, match=r"call it from a numbered \.sh"):
        load("command: x")


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("command: x\nsampels: 3", 2, "Did you mean 'samples'?"),
        ("command: x\nresources:\n  cpu: 3", 3, "Did you mean 'cpus'?"),
        ("command: x\nsamples: many", 2, "whole number, not 'many'"),
        ("command: x\nsamples: 0", 2, "greater than 0"),
        ("command: x\nsamples: 3\nsamples: 4", 3, "already given on line 2"),
        ("samples: 3\ncommand: {source}/run {target}", 2, "command: '{source}/run {target}'"),
        ("command: {source}", 1, "command: '{source}'"),
        ("command: x\ninstall: [{source}]", 2, '["{source}"]'),
        ("command: echo a: b", 1, "in quotes"),
        ("command: x\nresources:\n\tcpus: 1", 3, "not tabs"),
        ("targets: [a, b\ncommand: x", 1, "Close the bracket"),
        ("command: x\nresources: {time: 10}", 2, "with its unit"),
        ("command: x\nresources: {memory: 2}", 2, "with its unit"),
        ("command: x\nresources: {memory: " + "9" * 400 + "G}", 2, "must be a size"),
        ("command: x\nresources: {time: " + "9" * 400 + ":00:00}", 2, "must be a time"),
        ("command: x\ntargets: [a, b, a]", 2, "already listed"),
        ("command: x\ntargets: [ALL]", 2, "own meaning"),
        ("command: x\ntargets: []", 2, "names nothing"),
        ("command: x\ntargets:", 2, "names nothing"),
        ("command: x\ntargets: a, b", 2, "[a, b]"),
        ("command: x\ntargets: " + "a, " * 100, 2, "[a, b]"),
        (METRIC + "{measure: pnear, reference: inf}", 3, "a finite number"),
        ("command: x\ntargets: {a: {step: 0,5}}", 2, "decimals with a point"),
        ("command: x {trget}", 1, "Did you mean {target}?"),
        ("command: x {data.pdb}", 1, "Declare it"),
        ("targets: {a: {n: 1}, b: {}}\ncommand: x {n}", 2, "'b' has none"),
        ("targets: {a: {seed: 1}}\ncommand: x {seed}", 2, "built in"),
        ("targets: {a: {n: 1}}\nvariants: {v: {n: 1}}\ncommand: x", 2, "targets and variants"),
        ("samples: 3", None, "nothing to run"),
        ("- a\n- b", None, "must be a mapping"),
        ("command: x\nallowed_misses: 100%", 2, "could never fail"),
        ("command: x\nplatforms: @gpu", 2, "Put a handle in quotes"),
        ("command: x\nkeep: ../*", 2, "inside its folder"),
        ("command: x\nenv: [GITHUB_TOKEN]", 2, "kept from the code under test"),
        ("command: x\nexpected_failures: known", 2, "no file 'known'"),
        ("command: x\ncolumns: {a: b + 1, b: a + 1}", 2, "made from each other"),
        ("command: x\ncolumns:\n  a: __import__('os')", 3, "column 'a'"),
        (METRIC + "{measure: pnaer}", 3, "Did you mean 'pnear'?"),
        (METRIC + "\n    measure: pnear\n    lamda: 4", 5, "Did you mean 'lambda'?"),
        (METRIC + "{measure: pnear, beter: lower}", 3, "Did you mean 'better'?"),
        (METRIC + "{column: x}", 3, "which 'measure'"),
        (METRIC + "{measure: pnear, by: group}", 3, "needs `over"),
        (METRIC + "{measure: mean, column: x, over: targets}", 3, "the other metrics"),
        (METRIC + "{measure: pnear, reference: exp}", 3, "'exp' is not a parameter"),
        (METRIC + "{measure: own.py:f}", 3, "no file 'own.py'"),
        ("command: x\ntargets: " + "[" * 50 + "]" * 50, 2, "levels deep"),
        ("command: x\ntargets: &a [*a]", 2, "aliases"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_fix(load, text, line, said):
    with pytest.raises(UserError) as refusal:
        load(text)
    assert said in refusal.value.problem
    assert (refusal.value.file.name, refusal.value.line) == ("test.yml", line)


def test_a_test_may_have_its_own_build(load, project):
    project.write("benchwarden.yml", "build: make\ninstall: ['{source}']")
    assert load("command: x").inherited == ["make", ["{source}"], None]
    assert load("command: x\nbuild: ninja\ninstall: []").inherited == ["ninja", [], None]


def test_labels_and_platforms_come_from_the_trusted_settings(project):
    project.write("benchwarden.yml", "build: make\nlabels: {a: x}\nplatforms: {mine: {}}")
    trusted = project.write("trusted.yml", "build: old\nplatforms: {hpc: {runs_on: big}}")
    loaded = load_project(project.root, trusted)
    assert loaded.settings.build == "make"
    assert loaded.labels == {"scientific tests": ["*"]}
    assert {name: each.runs_on for name, each in loaded.platforms.items()} == {"hpc": ["big"]}


def test_tests_are_chosen_by_name_suite_pattern_or_path(project):
    for name in ("lj", "docking/vina", "docking/gold"):
        project.add_test("command: x", name=name)

    def select(*wanted):
        return sorted(select_tests(load_project(project.root), wanted))

    assert select() == select("*") == ["docking/gold", "docking/vina", "lj"]
    assert select("docking") == select("docking/*") == ["docking/gold", "docking/vina"]
    assert select("lj", str(project.root / "scientific/docking/vina")) == ["docking/vina", "lj"]
    with pytest.raises(UserError, match="Did you mean 'docking/vina'"):
        select("lj", "vina")


@pytest.mark.parametrize(
    "names",
    [
        ["2,4-dinitrophenol", "benzene", "phenol"],
        ["ala dipeptide", "gly dimer"],
        ["1abc A", "2xyz B"],
    ],
)
def test_names_that_look_like_a_table_need_a_header_and_none_is_lost(load, names):
    with pytest.raises(UserError, match="'target' alone"):
        load("targets: t.txt\ncommand: x", t_txt="\n".join(names))
    headed = load("targets: t.txt\ncommand: x", t_txt="\n".join(["target", *names]))
    assert list(headed.targets) == names


@pytest.mark.parametrize("title", ["", "Targets\n"])
def test_a_header_is_known_by_a_parameter_that_the_test_uses(load, title):
    test = load("targets: t.txt\ncommand: x {chain}", t_txt=f"{title}pdb,chain\n1abc,A\n")
    assert test.targets == {"1abc": {"chain": "A"}}


def test_a_custom_measure_may_be_given_infinity(load):
    test = load(METRIC + "{measure: own.py:f, up_to: inf}", own_py="def f(columns, up_to): pass")
    assert test.metrics["m"].info().options["up_to"] == "inf"


def test_only_the_documents_themselves_have_no_part_in_the_samples(load):
    test = load("command: x")
    files = ["README.md", "citation", "cutoffs", "cutoffs.old", "citation_counts.csv", "test.yml"]
    assert list(filter(test.shapes_samples, files)) == ["citation_counts.csv", "test.yml"]
