"""Reading by the keys of `read`, and the keys that a refusal proposes."""

import re

import pytest

from benchwarden.definitions.reading import read_option
from benchwarden.errors import UserError
from benchwarden.tables import advice as proposals
from benchwarden.tables import patterns
from benchwarden.tables.advice import advice
from benchwarden.tables.builder import TableError
from benchwarden.tables.final_values import final_values
from benchwarden.tables.named_columns import tagged_columns
from benchwarden.tables.read import parse_table

LOG = """\
Solver 2.1, on 4 threads
     total energy  =  -0.15D+01 Ry
 atoms
   1  0.0  0.0  0.0
   2  0.5  0.5  0.5

 iter      e       max force
 ---------------------------
    1    3.0          0.25
    2    1.0          0.01
 ---------------------------
 converged after 2 steps
     total energy  =  -2.5 Ry
!    total energy  =  -3.5 Ry
"""
RECORD = (
    "Case     n     e\n----------------\nLU     100   {}.0\nthe solver ended at noon on Sunday\n\n"
)
ENERGY = r"'^ +total energy\s*=\s*(\S+)'"


def table(text, read=""):
    return parse_table(text.encode(), "f", read_option(read).options)


@pytest.mark.parametrize(
    ("take", "values"), [("first", [-1.5]), ("last", [-2.5]), ("all", [-1.5, -2.5])]
)
def test_a_pattern_takes_values_with_their_unit(take, values):
    found = table(LOG, f"values: {{e: {{pattern: {ENERGY}, take: {take}}}, n: 'after (\\d+)'}}")
    assert (found.numbers("e"), found.numbers("n")) == (values, [2] * len(values))
    assert found.units.keys() == {"e"}


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("e = -1.5", r"([\d.]+)"),
        ("e = 1.5D-03", r"= ([\d.]+)"),
        ("e = 1.5", r"= (\d+)"),
        ("e = 1,5", r"= (\d+)"),
        ("e = 11.5", r"e.*(\d+\.\d+)"),
        ("e = 1.5e-3", r"(\d+)$"),
    ],
)
def test_a_pattern_that_takes_part_of_a_number_is_refused(text, pattern):
    with pytest.raises(TableError, match="only a part of the number"):
        table(text, f"values: {{e: '{pattern}'}}")


def test_a_pattern_that_backtracks_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    for read in ("values: {e: '((?:a|aa)+)$'}", "header: '(a|aa)+$'"):
        with pytest.raises(TableError, match="takes too long"):
            table("a" * 200 + "!\n", read)


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (LOG, "header: 7"),
        (LOG, "header: '^ iter'"),
        (LOG, "header: 'iter +e', columns: [i, e, f]"),
        (LOG.replace("3.0", "9.0") + LOG, "header: '^ iter', table: last"),
        ("0 3\n1 1\n", "columns: [t, e]"),
        ("# t; e\n0,5;3\n1,5;1\n", "columns: [t, e]"),
        ("time,energy\n0,3\n1,1\n", "columns: [t, e]"),
        ("3\n1\n", "columns: e"),
        ("2\n0 3\n\n1 1\n", "header: 1, columns: [t, e]"),
        ("t e\n(s) (eV)\n0 3\n1 1\nTotal 4\n", "header: 1"),
        ("e\tr\na\t3\t0\nb\t1\t0\n", "row_names: true"),
        ("1,e\n5,3\n6,1\n", "format: csv"),
        ("e r\n9 9\n\nA title\ne r\n3 0\n1 0\n\nDone\n", "table: last"),
        ('{"n": 2, "out": {"runs": [{"e": 3}, {"e": 1}]}}', "path: out.runs"),
        ('{"n": 2, "a.b": [{"e": [9]}, {"e": [3, 1]}]}', "path: [a.b, -1, e]"),
        ('{"out": {"e": 3}}\n{"out": {"e": 1}}\n', "path: out"),
        ("[[0, 3], [1, 1]]", "columns: [t, e]"),
        ('@ s0 legend "Potential"\n0 3\n1 1\n', "columns: [t, e]"),
    ],
)
def test_a_declared_table_is_read(text, read):
    assert table(text, read).numbers("e") == [3, 1]


@pytest.mark.parametrize(
    ("text", "read", "message"),
    [
        (LOG, "values: {e: 'enthalpy (.*)'}", "nothing matches"),
        (
            LOG,
            r"values: {a: {pattern: '(Ry)', take: all}, b: {pattern: '(!)', take: all}}",
            "'a' 3",
        ),
        (LOG, "header: step +e", "no line matches"),
        (LOG, "header: 99", "nothing below"),
        (LOG * 2, "header: '^ iter'", "2 tables"),
        (LOG * 2, "header: '^ iter', table: 3", "none is '3'"),
        ("t e\n0 3\n1\n", "header: 1", "line 3: the line has 1 cell"),
        ("t e\n0\n1 1\n", "header: 1", "line 2: the line has 1 cell"),
        ("t e\n0 3\n1 diverged\n", "header: 1", "line 3: .*a word in place"),
        (
            "t e\n0 3\nslow step\nsee the log, page 2\n1 1\n",
            "header: 1",
            "line 3: .*go on in line 5",
        ),
        ("t,e\n0,3\n1,1,1\n", "format: csv", "line 3: the line has 3 cells"),
        ("0 3\n" + "a message in words\n" * 50 + "1 1\n", "columns: [t, e]", "go on in line 52"),
        ("Using 4 threads\n0 3 1\n1 1 1\n", "columns: [t, e, r]", "line 1"),
        ("name,e\nN50,3\n# contigs,1\n", "header: 1", "a row or a comment"),
        ('{"out": {"e": 3}}\n{"other": 1}\n', "path: out", "line 2: .*no key 'out'"),
    ],
)
def test_no_row_is_lost_in_silence(text, read, message):
    with pytest.raises(TableError, match=message):
        table(text, read)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        ("heder: 3", "Did you mean 'header'"),
        ("header: 0", "number from 1"),
        ("header: '(a'", "no regular expression"),
        ("values: {e: 'E(RHF) = (.*)'}", "has 2 groups"),
        ("values: {e: '((?R))'}", "no regular expression"),
        ("values: {e: '(a{9999}){9999}'}", "too large counts"),
        ("values: {e: {pattern: (a), take: mean}}", "'first', 'last' or 'all'"),
        ("values: {e: (a)}, header: 2", "'header' has no effect"),
        ("format: csv, path: a", "'path' has no effect"),
        ("columns: [a, a]", "twice"),
        ("file: 'a**'", "only for whole folders"),
        ("file: ../out", "inside its folder"),
    ],
)
def test_a_mistake_in_the_keys_is_named(read, message):
    with pytest.raises(UserError, match=message):
        read_option(read)


def refusal(text, column, read=""):
    with pytest.raises(TableError) as caught:
        table(text, read).numbers(column)
    return str(caught.value) + advice(
        caught.value, text.encode(), read_option(read).options, [column]
    )


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        (LOG, "e", [3, 1]),
        (LOG * 2, "e", [3, 1]),
        (LOG, "total_energy", [-3.5]),
        ("step 1: loss = 3, lr = 0.1\nstep 2: loss = 1, lr = 0.2\n", "loss", [1]),
        (
            "  time step    e max force\n          1   3.0   0.5\n          2   1.0   0.5\n",
            "e",
            [3, 1],
        ),
        ("e\tr\na\t3\t0\nb\t1\t0\n", "e", [3, 1]),
        ('{"accuracy": 0.9, "losses": [3, 1]}', "losses", [3, 1]),
        ('{"n": 2, "out": {"runs": [{"e": 3}, {"e": 1}]}}', "e", [3, 1]),
        ("N dE\n1 2 3\n 1 F= -.5E+01 E0= -.4E+01\n", "E0", [-4]),
        (RECORD.format(3) + RECORD.format(1), "e", [3, 1]),
        ("Model\nRAS\n{\n    kind  kOmega;\n}\n\ne = 3 s  t = 1\ne = 1 s  t = 2\n", "e", [1]),
        (
            "2020-01-02 10:00:01,5 | INFO | [1,  20] loss: 3\n"
            "2020-01-02 10:00:02,5 | INFO | [1, 400] loss: 1\n",
            "loss",
            [1],
        ),
        ("0 3\n1 1\n", "c2", [3, 1]),
        (f"{LOG}lnL(ntime: 23  np: 5):  -3.5   +0.0\n", "lnL", [-3.5]),
        (f"{LOG}30 + 0 mapped (9% : N/A)\n5 + 0 with mate mapped (Q>=5)\n", "mapped", [30]),
        (f"{LOG}  Absorption Rate    0.5 +/- 0.01\n", "Absorption Rate", [0.5]),
        (f"{LOG}Best objective 3.0e+00, best bound 4.0e+00\n", "Best objective", [3]),
        (f"{LOG}1/2 - 3s - loss: 0.5 - val_loss: 7\n2/2 - loss: 1 - val_loss: 7\n", "loss", [1]),
        (f"{LOG}e ....: 0.5\n", "e", [0.5]),
        (f"{LOG} a= 1 x= 0.5\n Delta: a= 0 x= 0.01\n", "x", [0.5]),
        (f"{LOG}reads number | 120\nreads % | 88.5%\n", "reads %", [88.5]),
        ("Copy:  5.5   0.1   0.2\nTriad:  7.5   0.1   0.2\nAll is well: yes\n", "Triad", [7.5]),
        ("# 1:l  2:TT\n2 3\n3 1\n", "TT", [3, 1]),
        ("# 1: Time step\n# 2: RMS speed (m/s)\n# 3: x\n0 3 5\n1 1 5\n", "RMS speed (m/s)", [3, 1]),
        ("Info: a\nTITLE: n T p\n\nE: 0 3.0 5\nInfo: 1 2 b\nE: 1 1.0 5\n", "T", [3, 1]),
        ("# n | Real Time [s] | T [K] | x\n 0  1 3 7\n 1  2 1 7\n", "T [K]", [3, 1]),
        ("Assembly  a\n# contigs  7\nN50  5\n", "a", [7, 5]),
        ('@ TYPE %05s "TWISS"\n* NAME S e\n$ %s %le %le\n "a" 0 3\n "b" 5 1\n', "e", [3, 1]),
        (f"{LOG}The solve took 1.5s\n", "took", [1.5]),
        (f"{LOG}The error is 0.25.\n", "error", [0.25]),
        (f'{LOG}<run id="3" drift="0.5"/>\n', "drift", [0.5]),
        ("2\n0 3\n1 1\n", "c2", [3, 1]),
    ],
)
def test_the_keys_that_a_refusal_proposes_give_the_values(text, column, values):
    proposed = re.search("`(read: .*?)`", refusal(text, column))[1]
    assert table(text, proposed).numbers(column) == values


@pytest.mark.parametrize(
    "text",
    [
        f"{LOG}5 with mate x (Q>=5)\n",
        f"{LOG}x for main: time 2020-03-19 on domain 1: 0.2 s\n",
        f"{LOG}x = 1, 2, 3\n",
        f"{LOG}x = 8,914,053\n",
        "# 1 n\n# 2 x   a note\n" + "    1     2.5    3.5    4.5    5.5\n" * 2,
    ],
)
def test_a_number_that_only_stands_near_the_name_is_not_proposed(text):
    assert not re.search("Try|Choose by", refusal(text, "x"))


def test_rows_that_say_that_they_have_no_value_can_be_skipped():
    text = "t e\n0 N/A\n1 3\n"
    assert "`read: {missing: skip}`" in refusal(text, "e")
    assert table(text, "").having(["e"]).numbers("e") == [3]


def test_a_proposed_pattern_also_fits_another_days_log():
    text = f"{LOG}Date:  Tue, 20 Jan 2026   Deviance:  1.5  2.5\n"
    said = refusal(text, "Deviance")
    proposed = re.search("`(read: .*?)`", said)[1]
    assert table(text.replace("Tue, 20", "Wed, 21"), proposed).numbers("Deviance") == [1.5]


@pytest.mark.parametrize(
    ("text", "column", "readings"),
    [
        (f"{LOG}Objective....:  2.5e+02   2.0e+05\n", "Objective", [[250], [2e5]]),
        (f"{LOG}Heat = 2.0 kcal = 8.4 kJ\n", "Heat", [[2], [8.4]]),
        (f"{LOG}Heat: 2.0 +/- 0.1, steps: 5\n", "Heat", [[2], [0.1]]),
        (f"{LOG}first gap = 2.0\nsecond gap = 4.0\n", "gap", [[4], [2]]),
        ("# A title\n# Names n e r\n1 3 7\n2 1 8\n", "e", [[7, 8], [3, 1]]),
        ("e = 5\ne = 3\ne = 1\n", "e", [[1], [5, 3, 1], [5]]),
        (LOG + LOG.replace("3.0 ", "7.0 "), "e", [[7, 1], [3, 1, 7, 1], [3, 1]]),
        ('{"train": {"e": [3, 1]}, "test": {"e": [4]}}', "e", [[3, 1], [4]]),
        (f"{LOG}\nLargest Change\n1 0.5\n2 0.25\n", "Largest Change", [[0.5, 0.25], [1, 2]]),
    ],
)
def test_every_reading_is_shown_and_none_as_the_answer(text, column, readings):
    said = refusal(text, column)
    shown = re.findall(r"\n  \d\. (.*): `(read: .*)`", said)
    assert [table(text, read).numbers(column) for _, read in shown] == readings
    for (gives, read), _ in zip(shown, readings, strict=True):
        assert table(text, read).text(column)[-1] in gives
    assert "Try" not in said


def test_a_single_reading_is_shown_with_its_value_and_line():
    assert refusal(f"{LOG}gap: 2.5 eV\n", "gap").endswith("gives 2.5 from line 15 ('gap: 2.5 eV').")


def test_a_column_whose_cells_have_a_label_gets_a_pattern():
    text = "n, E/m, x\n  [J]\n 0, En 3.0, X 5\n 1, En 1.0, X 5\n"
    (pattern,) = tagged_columns("E/m", text.split("\n"))
    assert table(text, f"values: {{e: {{pattern: '{pattern}', take: all}}}}").numbers("e") == [3, 1]


def test_no_neighbour_is_offered_in_place_of_a_column_with_nan():
    text = "Anova of x by a\n\n    df  F  p\na  1.0  29.5  0.1\nrest  588.0  NaN  NaN\n\np is 0.1\n"
    assert not re.search("Try|Choose by", refusal(text, "F"))


def test_at_most_five_readings_are_shown():
    said = refusal(LOG + "".join(f"{w} gap = {n}.5\n" for n, w in enumerate("abcdefg")), "gap")
    assert ("in more than 5 ways" in said, said.count("`read: ")) == (True, 5)


def test_no_earlier_number_is_offered_in_place_of_a_final_nan():
    assert "take:" not in refusal(f"{LOG}gap = 1.5\ngap = NaN\n", "gap")


STEPS = "step 1\n e = 5.0\nstep 2\n e = 1.0\n"


@pytest.mark.parametrize(
    "text",
    [
        f"{STEPS} A V E R A G E S  2\n e = 3.0\n R M S  F L U C T U A T I O N S\n e = 2.0\n",
        f"{STEPS}Average values for the last 2 steps\n e = 3.0\n" * 2,
        f"{STEPS}=== Mean ===\n\n e = 3.0\nStandard deviation:\n e = 2.0\n",
        f"averages are printed at the end\n{STEPS}averages:\n e = 3.0\n",
        "step 1\n mean force 0.5\n e = 5.0\nstep 2\n standard deviation 0.1\n e = 1.0\n",
        STEPS.replace(" e", " total e") + "done\n average total e = 3.0\n",
    ],
)
def test_a_proposal_takes_the_last_step_and_not_a_summary(text):
    proposed = re.search("`(read: .*?)`", refusal(text, "e"))[1]
    assert table(text, proposed).numbers("e") == [1]


def test_skip_after_leaves_out_one_match_for_each_title():
    text = f"{STEPS}mean\n e = 3.0\n{STEPS}"
    read = r"values: {e: {pattern: 'e = (\S+)', take: all, skip_after: ^mean}}"
    assert table(text, read).numbers("e") == [5, 1, 5, 1]


def test_a_table_that_cannot_be_read_is_not_said_to_lack_the_column():
    said = refusal("t e\n0 3\n1\nt e\n0 1\n", "e", "header: t e")
    assert "Table 1 cannot be read" in said


def test_a_proposal_keeps_the_keys_that_were_given():
    said = refusal("t,e\n0,3\n1,\nt,e\n2,1\n3,\n", "e", "header: '^t', table: last")
    assert "{header: '^t', table: last, missing: skip}" in said


def test_names_are_proposed_for_a_large_file_without_them(monkeypatch):
    monkeypatch.setattr(proposals, "_LARGEST", 10)
    assert "`read: {columns: [c1, c2]}`" in refusal("0,3\n" * 20, "c2")


def test_a_proposed_pattern_fits_a_run_at_another_time():
    (pattern,) = final_values("[2020-01-02 10:00:01] loss: 3").values()
    assert table("[2021-03-04 11:30:00] loss: 1", f"values: {{e: '{pattern}'}}").numbers("e") == [1]


def test_a_refusal_shows_the_header_and_calls_no_whole_file_cut_short():
    said = refusal("Title\na  b  e\n1  2  3\n4  5\n", "e")
    assert "Line 2 was taken as the header: 'a b e'" in said
    assert "cut short" not in said
    assert "{path: log, missing: skip}" in refusal('{"n": 2, "log": [{"r": 9}, {"e": 3}]}', "e")
    assert "missing: skip" in refusal('{"e": 1}\n{"r": 2}\n', "e")


@pytest.mark.parametrize("text", ["t e\n0 3\n1 nan\n", "t,e\n0,3\n1,oops\ne = 3\n"])
def test_no_proposal_hides_a_bad_value(text):
    assert "read:" not in refusal(text, "e")


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        (" SCF Done:  E(RB3LYP) =  -76.5     A.U. after    9 cycles", "scf_done_e_rb3lyp", -76.5),
        ("FINAL SINGLE POINT ENERGY       -76.5", "final_single_point_energy", -76.5),
        ("step 20: loss=0.5, L2 error=1e-3", "l2_error", 1e-3),
        ("Nuclear repulsion ....... 9.25 (Eh)", "nuclear_repulsion", 9.25),
        ("The drift is 0.5%", "the_drift_is", 0.5),
    ],
)
def test_a_proposed_pattern_takes_its_number_and_no_earlier_one_in_place_of_nan(line, name, value):
    read = f"values: {{e: '{final_values(line)[name]}'}}"
    assert table(line, read).numbers("e") == [value]
    broken = re.sub(r"-76.5|1e-3|9.25|0.5%", lambda n: "NaN" + "%" * n[0].endswith("%"), line)
    assert table(f"{line}\n{broken}\n", read).text("e") == ["NaN"]
