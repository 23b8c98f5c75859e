import pytest

from benchwarden.cli.scaffold.tryout import anchored
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project


def new(project, command, *more):
    done = project.benchwarden("new", "t", "--command", command, *more)
    assert done.returncode == 0, done.stdout
    return load_definition(load_project(project.root), "t", project.root / "scientific/t"), done


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("./sim in/{target}.dat > in/out", "{source}/sim {source}/in/{target}.dat > in/out"),
        ("build/sim <./a --to=in/b", "{source}/build/sim <{source}/a --to={source}/in/b"),
        ("echo 1 | build/sim", "echo 1 | {source}/build/sim"),
        ("echo 1/2 | ./sim /in/x {test}/in/y", "echo 1/2 | {source}/sim /in/x {test}/in/y"),
    ],
)
def test_paths_that_work_from_here_start_at_the_source(tmp_path, monkeypatch, typed, meant):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path)
    assert anchored(typed, tmp_path.resolve()) == meant


@pytest.mark.parametrize("end", ["", "> {output}", "> 'my results.dat' && echo L = 16"])
def test_what_changes_with_the_seed_is_measured_wherever_it_is_written(project, end):
    printing = r"printf 'size = 4\nk-eff: 0.{seed}\nCPU time = {seed}\n'"
    test, _ = new(project, f"true {{target}}; {printing} {end}", "--targets", "1e10, no")
    assert list(test.targets) == ["1e10", "no"]
    assert {name: each.better for name, each in test.metrics.items()} == {"k-eff": "same"}
    assert project.run("--debug").returncode == 0


def test_only_results_are_watched_whether_or_not_the_seed_moves_them(project):
    lines = {
        "start": "{seed}",
        "process": "$BASHPID",
        "now": "$(date +%s)",
        "n_threads": "$(nproc)",
        "Total MC time": "0.00",
        "T": "{target}",
        "sweeps": "50000",
        "lost": "0",
        "exact": "1.7724539",
        "second moment": "0.{seed}",
        "autocorrelation time": "2.{seed}",
    }
    summary = "".join(f"echo {name} = {value}; " for name, value in lines.items())
    progress = r"printf 'sweep e\n1 0.5\n2 0.6\n'"
    test, done = new(project, f"({progress}; {summary})", "--targets", "0.5,2,0.5")
    assert list(test.metrics) == ["second_moment", "autocorrelation_time", "lost", "exact"]
    assert "leaves out process, as different in two calls" in done.stdout
    assert project.run("--debug").returncode == 0


def test_a_time_series_is_measured_and_what_is_printed_beside_it_is_named(project):
    test, done = new(project, r"printf 'step e\n1 0.{seed}\n2 0.5\nbest = 1.{seed}\n'")
    assert list(test.metrics) == ["e"]
    assert "It does not see best." in done.stdout


@pytest.mark.parametrize("end", ["", " > run-{seed}.log"])
def test_the_final_values_of_a_log_get_patterns(project, end):
    lines = ["Solver 2.1", "E = 9.5 eV", "E = 0.{seed}D+01 eV", "FINAL DIPOLE  1.2345", "wall: 3 s"]
    test, done = new(project, "printf '" + "\\n".join(lines) + f"\\n'{end}")
    assert list(test.metrics) == list(test.keys.read.values) == ["e", "final_dipole"]
    assert "D+01 eV'), the last of 2 matches" in done.stdout
    assert "final_dipole is" not in done.stdout

    assert project.run("--debug").returncode == 0
    assert [row["e"] for row in project.samples()] == [
        f"0.{row['seed']}D+01" for row in project.samples()
    ]


@pytest.mark.parametrize("took", ["0", "$BASHPID"])
def test_a_value_in_msec_is_a_timing_unless_its_name_is_physical(project, took):
    log = rf"Solver 2.1\nFILL: {took} msec\nE = 9.5\nE = 1.5\nrelaxation time = 4.25 msec\n"
    test, done = new(project, f'printf "{log}"')
    assert (list(test.metrics), test.keys.deterministic) == (["e", "relaxation_time"], True)
    assert "leaves out fill, as timings" in done.stdout


def test_the_average_that_ends_a_log_is_not_taken_for_its_final_value(project):
    test, done = new(project, r"printf 'E = 9.5\nE = 1.5\nAverages over 2 steps\nE = 5.5\n'")
    assert (test.keys.read.values["e"].skip_after, "e = 1.5." in done.stdout) == ("Averages", True)


def test_of_several_runs_in_a_log_the_last_is_measured(project):
    run = r"Memory usage per processor = 1 Mbytes\nStep Temp\n0 %s\nLoop time of 1\n"
    test, _ = new(project, f"printf '{run}' 5 0.{{seed}}")
    assert (test.keys.read.table, next(iter(test.metrics))) == ("last", "Temp")


def test_a_script_in_the_root_goes_from_new_to_a_red(project):
    project.write("sim.py", "from model import LAST\nfor e in 9.5, LAST: print('energy =', e)")
    project.write("model.py", "LAST = 1.2345")
    project.commit()
    test, _ = new(project, "python sim.py")
    base = project.commit()
    project.write("model.py", "LAST = 1.3")

    assert (test.keys.workdir, project.run("--base", base).returncode) == ("source", 1)


def test_a_program_that_ignores_its_seed_is_still_watched(project):
    test, done = new(project, "echo e = 0.$BASHPID # {seed}")
    assert list(test.metrics) == ["e"]
    assert "two calls with one seed differ in e." in done.stdout


def test_what_the_build_leaves_is_named_and_check_asks_for_the_authors_words(project):
    project.git("config", "user.email", "ada@example.org")
    _, done = new(project, "echo e = 1.5", "--build", "touch sim.o")
    assert "The build made sim.o." in done.stdout
    readme = project.root / "scientific/t/readme.md"
    readme.write_text(readme.read_text() + "\nOnly small lattices are covered.\n")
    checked = project.benchwarden("check")
    assert checked.returncode == 0
    assert "under 'Purpose of the test' is only the drafted text" in checked.stdout


def test_a_program_without_noise_is_deterministic_unless_it_was_given_a_seed(project):
    test, _ = new(project, "echo e = 1.5")
    assert (test.keys.deterministic, test.keys.samples) == (True, 1)
    seeded = project.benchwarden("new", "u", "--command", "echo e = 1.5 # {seed}")
    assert "Does the program use its seed?" in seeded.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["echo oops >&2; false"], "| oops"),
        (["true", "--build", "false"], "--build says how"),
        (["echo Done"], "cannot be measured"),
        (["echo e = 0.{seed} | tee a > b"], "one of `&& mv a {output}` and `&& mv b {output}`"),
        (["echo time = {seed}"], "but timings"),
        (["echo {target}"], "go together"),
        (["echo {sede}"], "Did you mean {seed}?"),
    ],
)
def test_a_command_that_gives_no_numbers_leaves_no_test(project, arguments, said):
    done = project.benchwarden("new", "t", "--command", *arguments)
    assert (done.returncode, said in done.stdout) == (2, True), done.stdout
    assert not (project.root / "scientific").exists()


def test_the_drafted_tolerance_fits_a_total_energy_a_residual_and_a_tiny_quantity(project):
    def write(energy="-76.02676543210987", residual="3.1e-16", dipole="6.171e-30"):
        project.write("out", f"energy residual dipole\n{energy} {residual} {dipole}\n")

    write()
    assert project.benchwarden("new", "t", "--command", "cat ./out").returncode == 0
    base = project.commit()

    write(energy="-76.02676543211305", residual="-8.2e-15")
    assert project.run("--base", base).returncode == 0
    write(energy="-76.02676643210987", dipole="7.171e-30")
    project.run("--base", base)
    changes = project.result()["comparison"]["changes"]
    assert {c["metric"] for c in changes if c["verdict"] == "regressed"} == {"energy", "dipole"}


@pytest.mark.parametrize("command", ["make", "bash run.sh", "bash ./run.sh"])
def test_a_command_that_works_only_from_the_repository_is_tried_in_a_copy(project, command):
    project.write("Makefile", "out/e.txt:\n\tbash run.sh --n=5\n")
    project.write("run.sh", "set -e; mkdir -p out; cp energy out/e.txt")
    project.write("energy", "e = 1.5")
    project.commit()

    test, _ = new(project, command)

    assert test.keys.workdir == "source"
    assert test.keys.command == f"{command} && mv out/e.txt {{output}}"
    assert project.git("status", "--short") == "?? scientific/"


def test_a_table_may_be_named_for_its_target_and_seed(project):
    test, _ = new(project, "echo e = 0.{seed} > {target}_{seed}.dat", "--targets", "a,b")
    assert test.keys.command.endswith(" && mv '{target}_{seed}.dat' {output}")


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({"environment.yml": "dependencies: [solver]"}, "`environment: environment.yml`"),
        ({"setup.py": "", "src/solver.py": ""}, "`install: [.]`"),
        ({}, "List the package that has the module solver in a requirements.txt"),
    ],
)
def test_a_missing_module_gets_the_fix_that_fits_the_project(project, files, fix):
    for name, text in (files | {"main.py": "import solver"}).items():
        project.write(name, text)

    assert fix in project.benchwarden("new", "t", "--command", "python main.py").stdout
