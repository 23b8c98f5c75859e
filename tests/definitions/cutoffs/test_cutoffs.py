import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwarden.definitions.cutoffs.table import read_cutoffs
from benchwarden.definitions.project import load_project
from benchwarden.definitions.validation.advice import verdict_warnings
from benchwarden.errors import UserError

TEST = """
    targets: [1abc, 1e10]
    command: "true"
    metrics:
      pnear: {measure: pnear}
      top_rmsd: {measure: mean, column: rmsd, top: 1, better: lower}
"""
VARIANTS = TEST + "    variants: [ref, beta]\n"
POOLED = TEST + "      overall: {measure: mean, column: pnear, over: targets, better: higher}\n"


def cutoff(test, metric, target, variant="default"):
    limit = test.limits().of(test.metrics[metric], variant, target, None)
    return limit and (limit.bounds.at_least, limit.bounds.at_most)


@pytest.mark.parametrize(
    "text",
    [
        "target pnear top_rmsd\n1abc 0.5 2.0\n1e10 0.25 3.5\n",
        "#pdb\tpnear\ttop_rmsd   #==> EDIT HERE\n1abc\t0.5\t\t2.0\n#2old\t0.9\t1.0\n"
        "1e10  0.25 3.5  # loosened for the new weights",
        "#pdb\t#pnear\t#top_rmsd\n1abc\t0.5\t2.0\n1e10\t0.25\t3.5\n\n",
        "target min_pnear max_top_rmsd\n1abc 0.5 2.0\n1e10 0.25 3.5\n",
        "top_rmsd target pnear\n2.0 1abc 0.5\n3.5 1e10 0.25\n",
        "# made from runs\n# pdb pnear top_rmsd\n#2old 0.9 1\n# see the readme\n"
        "1abc .5 2\n1e10 .25 3.5",
        "Target,PNear,Top_RMSD\r\n1abc, 0.5, 2.0\r\n,,\r\n1e10,0.25,3.5\r\n",
        "\ufeffCutoffs;;\r\n\r\ntarget;pnear;top_rmsd\r\n1abc;0,5;2,0\r\n1e10;0,25;3,5\r\n",
        "Cutoffs 2026\ntarget pnear top_rmsd\n1abc 0.5 2.0\n1e10 0.25 3.5\n",
        "target\tpnear\ttop_rmsd\n1abc\t0,5\t2,0\n1e10\t0,25\t3,5\n",
        "| target | pnear | top_rmsd |\n|---|---|---|\n| 1abc | 0.5 | 2 |\n| 1e10 | 0.25 | 3.5 |",
        "target pnear top_rmsd source\n1abc 0.5 2.0 paper\n1e10 0.25 3.5 guess\n",
        "top_rmsd Targets pnear\n2.0 1abc 0.5\n3.5 1e10 0.25\n",
        "target pnear top_rmsd\n* 0.25 3.5\n1abc 0.5 2.0\n",
        "target pnear top_rmsd\n1abc 0.5 2.0\n1e10 0.25 3.5\n".encode("utf-16"),
    ],
)
def test_every_real_form_means_the_same(load, text):
    test = load(TEST, text)
    assert [cutoff(test, m, t) for t in ("1abc", "1e10") for m in ("pnear", "top_rmsd")] == [
        (0.5, None),
        (None, 2.0),
        (0.25, None),
        (None, 3.5),
    ]


def test_without_a_key_column_one_row_holds_for_all(load):
    test = load(POOLED, "#pnear top_rmsd overall\n0.5 2.0 0.7\n")
    assert cutoff(test, "pnear", "1e10") == (0.5, None)
    assert cutoff(test, "top_rmsd", "1abc") == (None, 2.0)
    assert cutoff(test, "overall", "ALL") == (0.7, None)


def test_rows_may_be_variants(load):
    test = load(VARIANTS, "#sfxn pnear\nref 0.5\nbeta 0.7\n")
    assert cutoff(test, "pnear", "1abc", "beta") == (0.7, None)


def test_the_most_specific_row_wins_whole(load):
    test = load(VARIANTS, "target variant pnear\n* * 0.1\n* beta 0.2\n1abc * 0.3\n1abc ref -\n")
    cells = [("1e10", "ref"), ("1e10", "beta"), ("1abc", "beta"), ("1abc", "ref")]
    found = [cutoff(test, "pnear", *cell) for cell in cells]
    assert found == [(0.1, None), (0.2, None), (0.3, None), None]


def test_a_metric_can_be_bounded_on_both_sides(load):
    test = load(TEST, "target min_pnear max_pnear\n* 0.2 0.8\n")
    assert cutoff(test, "pnear", "1abc") == (0.2, 0.8)


def test_a_metric_named_like_a_bound_is_itself(load):
    metric = "      min_pnear: {measure: min, column: x, better: lower}\n"
    test = load(TEST + metric, "target min_pnear\n* 3\n")
    assert cutoff(test, "min_pnear", "1abc") == (None, 3)
    assert cutoff(test, "pnear", "1abc") is None


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("target pnear top_rmsd\n1abc 0.5 2.0\n1abc 0.25 3.5\n", 3, "on line 2 too"),
        ("1abc 0.5 2.0\n1e10 0.25 3.5\n", 1, "no names"),
        ("target pnear top_rmsd\n1abc 0.5\n", 2, "2 cells under the 3 names"),
        ("target pnear\n1abc 0.5 2.0\n", 2, "3 cells under the 2 names"),
        ("target pnear pnear\n1abc 0.5 2.0\n", 1, "twice"),
        ("target pnear min_pnear\n1abc 0.5 2.0\n", 1, "the same cutoff"),
        ("target pnear\n1abc 0.5\n1e10 high\n", 3, "'high' under 'pnear'"),
        ("target pnear\n1abc 0.5\n1e10 nan\n", 3, "'nan' under 'pnear'"),
        ("target,pnear\n1abc,0.5\n1e10,\n", 3, "- for no cutoff"),
        ("target top_rmsd\n1abc 1,234\n", 2, "not a plain number"),
        ("target pnear\n1abc 50%\n", 2, "needs a 'reference'"),
        ("target min_pnear max_pnear\n1abc 0.8 0.2\n", 2, "Swap them"),
        ("target pnaer top_rmsd\n1abc 0.5 2\n", 1, "Did you mean 'pnear'?"),
        ("target pnear max_time\n1abc 0.5 2\n", 1, "'max_time' is no metric"),
        ("target pnear\n1abd 0.5\n", 2, "Did you mean '1abc'?"),
        ("target variant pnear\n1abc beta 0.5\n", 2, "'beta' is not a variant"),
        ("target pnear\nALL 0.5\n", 2, "judges nothing"),
        ("target pnear overall\n* 0.5 0.7\n", 2, "'overall' is measured for ALL"),
        ("# nothing yet\n", None, "no row"),
    ],
)
def test_a_cutoff_that_could_be_misread_or_judge_nothing_is_refused(load, text, line, said):
    with pytest.raises(UserError) as refusal:
        load(POOLED, text)
    assert said in refusal.value.problem
    assert (refusal.value.file.name, refusal.value.line) == ("cutoffs", line)


def test_a_cutoff_needs_a_direction(load):
    with pytest.raises(UserError, match="min_m or max_m"):
        load("command: x\nmetrics: {m: {measure: mean, column: x}}", "m\n1\n")


@given(st.text(alphabet="ab1.,;|#\"'*-% \t\n\\", max_size=60))
def test_any_text_is_read_or_refused_clearly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "cutoffs"
    path.write_text(text)
    try:
        cutoffs = read_cutoffs(path, ["a"], ["b"], ["default"])
    except UserError as refusal:
        assert refusal.file == path
    else:
        assert cutoffs.rows


@pytest.mark.parametrize("row", ["{} 0.5", "{}\t0,5", '"{}" 0.5  # a, b', '"{}",0.5'])
@pytest.mark.parametrize("name", ["2,4-dinitrophenol", "sp|P69905", "ala dipeptide", "cmpd #3"])
def test_a_targets_name_may_hold_what_separates_cells(load, name, row):
    test = load(TEST.replace("1abc", f"'{name}'"), f"target pnear\n{row.format(name)}\n")
    assert cutoff(test, "pnear", name) == (0.5, None)


def test_the_reference_itself_is_no_cutoff(load):
    with pytest.raises(UserError, match="distance from its reference"):
        load("command: x\nmetrics: {m: {measure: min, column: x, reference: -32.7}}", "m\n-32.7")


def test_a_typo_in_a_targets_name_is_pointed_out_though_a_script_could_give_it(load, project):
    project.add_test(files={"3.plot.py": ""})
    found = verdict_warnings(
        load(TEST, "target pnear\n* 0.1\n1abd 0.5"), load_project(project.root)
    )
    assert "Did you mean '1abc'?" in next(found).error.problem
