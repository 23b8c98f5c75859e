import pytest

from tests.support.processes import lines_of
from tests.support.tools import program

START = "import benchwarden\nrun = benchwarden.current_run()\n"
MEAN = "metrics: {m: {measure: mean, column: y, better: higher}}\n"


def python(**scripts):
    return {f"{name[1:].replace('_', '.')}.py": START + text for name, text in scripts.items()}


def test_a_test_may_be_scripts_alone_in_python_bash_and_r(project):
    program("Rscript")
    files = python(
        _1_submit="run.submit('echo x; echo {sample}', target='0123', samples=3)\n"
        "run.state['k'] = 10",
        _2_analyze="total = sum(r['x'] for r in run.rows('0123'))\n"
        "run.record('0123', 'sum', total * run.state['k'])",
    )
    files["1b.count.sh"] = r"""
        rows=$(tail -n +2 "$BENCHWARDEN_SAMPLES" | wc -l | tr -d ' ')
        printf 'record\t0123\trows\t%s\n' "$rows" >> "$BENCHWARDEN_REQUESTS"
    """
    files["4.extra.R"] = r"""
        samples <- read.csv(Sys.getenv("BENCHWARDEN_SAMPLES"))
        request <- function(...) cat(paste(..., sep = "\t"), "\n", sep = "",
                                     file = Sys.getenv("BENCHWARDEN_REQUESTS"), append = TRUE)
        request("record", "0123", "sd", sd(samples$x))
        svg("spread.svg"); hist(samples$x); dev.off()
        request("figure", "spread.svg", "The spread")
        request("section", "From R", "It **worked**.")
    """
    project.add_test(cutoffs="target min_sum min_rows max_sd\n0123 60 3 1", files=files)
    ran = project.run()
    assert ran.returncode == 0, ran.stdout
    values = {
        each["metric"]: (each["value"], each["passed"]) for each in project.result()["metrics"]
    }
    assert values == {"rows": (3, True), "sum": (60, True), "sd": (1, True)}
    page = (project.out / "index.html").read_text()
    assert all(text in page for text in ("The spread", "From R", "<strong>worked</strong>"))


def test_scripts_0_to_3_replace_their_stage_and_others_are_added(project):
    note = 'echo {} >> "$BENCHWARDEN_SOURCE/../order"'
    names = ["0.compile.sh", "1b.more.sh", "9.finalize.sh", "10.last.sh"]
    project.add_test(
        "build: exit 1\ncommand: echo sample >> {source}/../order",
        files={name: note.format(name) for name in names},
    )
    assert project.run().returncode == 0
    assert lines_of(project.root.parent / "order") == [names[0], "sample", *names[1:]]

    project.add_test("command: exit 1", files=python(_1_submit="run.submit('true', samples=2)"))
    assert project.run().returncode == 0
    assert project.result()["samples"]["done"] == 2


@pytest.mark.parametrize(("script", "mean"), [("_2_analyze", 10), ("_4_extra", 6)])
def test_added_rows_stand_in_for_the_samples_only_where_a_script_analyses(project, script, mean):
    project.add_test(
        f"command: echo y; echo 2\n{MEAN}", files=python(**{script: "run.add_rows([{'y': 10}])"})
    )
    assert project.run().returncode == 0
    assert project.metrics()["default", "m"]["value"] == mean


def test_a_second_draw_goes_through_the_scripts_again_before_the_closing_ones(project):
    command = "echo x; if [[ {target} == b || -e {work}/seen ]]; then echo 1; else echo 0; fi"
    project.add_test(
        f"targets: [a, b]\ncommand: '{command}'\n{MEAN}",
        "target m\n* 2",
        files=python(
            _2_analyze="(run.work / 'seen').touch()\n"
            "run.state['calls'] = run.state.get('calls', 0) + 1\n"
            "for t in run.targets:\n"
            "    run.add_rows([{'y': 2 * r['x']} for r in run.rows(t)], target=t)",
            _9_finalize="run.record('a', 'saw', run.rows('a')[0]['x'] + 10 * run.state['calls'])",
        ),
    )
    assert project.run().returncode == 0
    assert project.metrics()["a", "m"]["draws"] == [0, 2]
    assert project.metrics()["a", "saw"]["value"] == 11
    assert project.result()["samples"]["planned"] == 3


def test_a_bare_number_is_judged_once(project):
    project.add_test(
        cutoffs="target m\na 2", files=python(_1_submit="run.record('a', 'm', 1, better='higher')")
    )
    assert project.run().returncode == 1
    assert "both draws" not in project.result()["reason"]


@pytest.mark.parametrize(
    ("cutoffs", "script", "said"),
    [
        ("target min_m\na 1\nb 1", "run.record('a', 'm', 1)", "m of b has no value"),
        ("target min_m min_n\na 1 1", "run.record('a', 'm', 1); n = 1", "n of a has no value"),
        ("target m\n* 1", "m = 1", "no script recorded it"),
        ("target min_m\n* 1", "run.record('ALL', 'm', 5)", "has no value"),
        ("target min_m\na 1", "run.record('a', 'm', float('nan'))", "recorded nan"),
        ("target min_m\na 1", "run.record('a', 'm', 1); run.fail('No funnel.')", "No funnel."),
    ],
)
def test_nothing_passes_because_a_script_left_it_out(project, cutoffs, script, said):
    project.add_test(cutoffs=cutoffs, files=python(_2_analyze=script))
    assert project.run().returncode == 1
    assert said in project.result()["reason"]


def test_a_declared_target_that_no_script_submits_is_red(project):
    submit = python(_1_submit="run.submit('echo y; echo 1', target='a')")
    project.add_test(f"targets: [a, b]\n{MEAN}", "m\n1", files=submit)
    assert project.run().returncode == 1
    assert "no samples of b" in project.result()["reason"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("run.figure('none.png')", "does not exist"),
        ("run.submit('x {seeed}')", "Did you mean {seed}?"),
        ("run.submit('x', samples=0)", "greater than 0"),
        ("run.state['x'] = object()", "not a JSON object"),
        ("for n in (9, 1): run.record('a', 'm', n)", "recorded both 9.0 and 1.0"),
        ("run.rows('typo')", "'typo' has no samples"),
        ("import os; open(os.environ['BENCHWARDEN_REQUESTS'], 'a').write('recrod a')", "'record'"),
    ],
)
def test_a_scripts_mistake_is_a_technical_failure_with_its_cause(project, script, said):
    project.add_test(files=python(_2_analyze=script))
    assert project.run().returncode == 3
    assert project.result()["state"] == "script failed"
    assert said in project.result()["reason"]


def test_resuming_runs_the_failed_script_and_none_before_it(project):
    note = 'echo {} >> "$BENCHWARDEN_SOURCE/../order"'
    second = note.format(2) + '; test -e "$BENCHWARDEN_SOURCE/../up"'
    project.add_test(files={"1.a.sh": note.format(1), "2.b.sh": second})
    assert project.run("--id", "r").returncode == 3
    project.write("../up", "")
    assert project.run("--id", "r").returncode == 0
    assert lines_of(project.root.parent / "order") == ["1", "2", "2"]


def test_a_debug_run_cuts_what_scripts_submit(project):
    submit = python(_1_submit="for t in 'abc': run.submit('true', target=t, samples=50)")
    project.add_test("targets: [a, b, c]", files=submit)
    assert project.run("--debug").returncode == 0
    assert project.result()["samples"]["planned"] == 4


def test_scripts_may_name_the_targets_of_the_declared_command(project):
    files = python(_1_submit="run.submit(target='a')")
    project.add_test(f"command: echo y; echo 1\n{MEAN}", "target m\n* 1", files=files)
    assert project.run().returncode == 0
    assert list(project.metrics()) == [("a", "m")]


def test_an_analysis_may_split_one_commands_rows_into_targets(project):
    script = """for r in run.rows():
    run.add_rows([{'y': r['x']}], target=r['name'])
    run.record(r['name'], 'n', r['x'])
(run.work / 'seen').touch()"""
    command = "echo name x; echo a 1; if [[ -e {work}/seen ]]; then echo b 1; else echo b 0; fi"
    cutoffs = "target m min_n\n* 1 0"
    project.add_test(f"command: {command}\n{MEAN}", cutoffs, files=python(_2_analyze=script))
    assert project.run().returncode == 0
    assert {target for target, _ in project.metrics()} == {"a", "b"}
    assert project.metrics()["b", "m"]["draws"] == [0, 1]


def test_an_analysis_that_keeps_no_row_is_not_replaced_by_the_samples(project):
    script = "run.add_rows([r for r in run.rows() if r['converged']])"
    command = "command: echo y converged; echo 1 False\n"
    project.add_test(command + MEAN, "m\n1", files=python(_2_analyze=script))
    assert project.run().returncode == 1
    assert "an empty table" in project.result()["reason"]


def test_added_rows_join_the_samples_beside_an_analysis_that_adds_none(project):
    files = python(_2_analyze="", _4_extra="run.add_rows([{'y': 10, 'variant': 1}])")
    project.add_test(f"variants: [1]\ncommand: echo y; echo 2\n{MEAN}", files=files)
    assert project.run().returncode == 0
    assert project.metrics()["default", "m"]["value"] == 6


def test_a_gap_in_a_column_does_not_turn_its_numbers_into_text(project):
    script = "assert [r['x'] for r in run.rows()] == [9, None, 10, 1e-101]"
    command = r"command: printf 'n,x\n1,9\n2,NA\n3,10\n4,0.1-100\n'"
    project.add_test(command, files=python(_2_analyze=script))
    assert project.run().returncode == 0


def test_a_tolerance_misses_the_target_that_no_script_recorded(project):
    definition = "targets: [a, b]\ndeterministic: true\nmetrics: {m: {reference: 1, tolerance: 1%}}"
    project.add_test(definition, files=python(_2_analyze="run.record('a', 'm', 1)"))
    assert project.run().returncode == 1
    assert "m of b has no value" in project.result()["reason"]


def test_scripts_may_name_the_variants_of_their_numbers(project):
    script = "run.record('a', 'm', 1, variant='fast', better='higher'); source = 1"
    cutoffs = "target m source\n* 1 paper"
    project.add_test("targets: [a]", cutoffs, files=python(_2_analyze=script))
    assert project.run().returncode == 0


@pytest.mark.parametrize(
    ("scripts", "more_cutoffs"),
    [
        ({"_2_analyze": "run.record('a', 'm', 0); run.fail('No funnel.')"}, ""),
        ({"_9_finalize": "run.record('a', 'm', 0)"}, ""),
        ({"_2_analyze": "run.record('a', 'm', 0)"}, "never_recorded 1"),
    ],
)
def test_there_is_no_second_draw_that_could_not_help(project, scripts, more_cutoffs):
    cutoffs = f"target min_m\na 1\n{more_cutoffs}"
    project.add_test("targets: [a]\ncommand: 'true'", cutoffs, files=python(**scripts))
    assert project.run().returncode == 1
    assert project.result()["samples"]["planned"] == 1


def test_a_debug_run_shows_a_cutoff_that_no_script_serves(project):
    project.add_test(cutoffs="target min_m\na 1", files=python(_2_analyze="m = 1"))
    assert project.run("--debug").returncode == 0
    assert project.metrics()["a", "m"]["problem"] == "no script recorded it"


def test_in_the_second_draw_scripts_see_only_its_files_and_closing_rows_still_count(project):
    count = "run.record('default', 'files', len(list(run.kept.rglob('*.pdb'))))"
    project.add_test(
        f"samples: 2\nkeep: '*.pdb'\ncommand: touch a.pdb\n{MEAN}",
        "min_files m\n3 1",
        files=python(_2_analyze=count, _9_finalize="run.add_rows([{'y': 1}])"),
    )
    assert project.run().returncode == 1
    assert project.metrics()["default", "files"]["draws"] == [2, 2]
    assert project.metrics()["default", "m"]["passed"]
