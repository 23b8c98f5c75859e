"""A test's own measure runs in a separate process, with the variables of a sample."""

import json
import os
import signal
import threading

import numpy as np
import pytest

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.errors import UserError
from benchwarden.pipeline.engine.custom_measures import CallProgress, CustomMeasures
from benchwarden.pipeline.records.rows import NotFinite
from benchwarden.science.frame import Arrays, Subset
from benchwarden.science.measures.measure import bind_own
from tests.support.processes import is_alive, lines_of, wait_until

SECRET = "MADEUP-4f9a1c77e2"
ROWS = Arrays({"x": np.arange(3.0)})


def add(project, code, more="", keys="", name="t", command="echo x; echo 1", **files):
    metrics = f"metrics:\n  m:\n    measure: m.py:f\n    better: lower\n    {keys}"
    files = {"m.py": code} | {f"{stem}.py": text for stem, text in files.items()}
    project.add_test(f"command: {command}\nsamples: 1\n{metrics}\n{more}", name=name, files=files)


@pytest.fixture
def load(project):
    with CustomMeasures() as measures:

        def load(name="t"):
            settings = load_project(project.root)
            test = load_definition(settings, name, project.root / "scientific" / name)
            return measures.load(test, settings).metrics["m"].measure

        yield load


def test_it_gets_the_variables_of_its_own_tests_samples_and_no_others(project, tmp_path):
    code = f"""
        import json, os, pathlib
        place = pathlib.Path({str(tmp_path)!r}, pathlib.Path(__file__).parent.name)
        at_import = dict(os.environ)
        def f(rows):
            place.write_text(json.dumps([at_import, dict(os.environ)]))
            return 1
    """
    for name, env in {"t": "[LAB_MODE]", "u": "{OTHER: b}"}.items():
        command = f"env -0 > {tmp_path}/{name}.env; echo x; echo 1"
        add(project, code, f"env: {env}", name=name, command=command)
    # The setup loads the libraries of another Python, which the measure must not use.
    other = project.write("other/numpy.py", "raise SystemExit").parent
    lab = f"{{sandbox: never, setup: export PYTHONPATH='{other}'}}"
    project.write("benchwarden.yml", f"platforms: {{lab: {lab}}}")
    env = {"LAB_MODE": "a", "LAB_API_TOKEN": SECRET, "CONDA_X": f"https://me:{SECRET}@example.org"}

    assert project.run("--platform", "lab", "--untrusted", env=env).returncode == 0
    for name, own in {"t": "LAB_MODE", "u": "OTHER"}.items():
        pairs = (tmp_path / f"{name}.env").read_text().strip("\0").split("\0")
        of_sample = dict(pair.split("=", 1) for pair in pairs)
        for added in ("PWD", "SHLVL", "_", "BENCHWARDEN_RUN"):
            of_sample.pop(added, None)
        assert json.loads((tmp_path / name).read_text()) == [of_sample, of_sample]
        assert of_sample.keys() & {*env, "OTHER", "PYTHONPATH"} == {own, "CONDA_X", "PYTHONPATH"}
        assert SECRET not in str(of_sample)


def test_check_and_compare_hide_the_drivers_variables_too(project):
    code = "import os\nprint('sees', os.environ.get('LAB_API_TOKEN'))\nf = lambda _: 1"
    add(project, code, "deterministic: true")
    table = project.write("rows.csv", "sample,x\n1,1\n")
    for command in (["check"], ["compare", "t", table, table]):
        ran = project.benchwarden(*command, env={"LAB_API_TOKEN": SECRET})
        assert "measure: sees None" in ran.stdout


def test_tests_share_a_process_but_not_their_helpers_and_leave_no_bytecode(project, load):
    for name, number in (("t", 0), ("u", 0.5)):
        code = "import os, helpers\ndef f(rows): return os.getpid() + helpers.NUMBER"
        add(project, code, name=name, helpers=f"NUMBER = {number}")
    first, second = load("t"), load("u")
    assert second(ROWS) - 0.5 == first(ROWS) != os.getpid()
    assert not list(project.root.rglob("__pycache__"))


def test_reading_a_definition_imports_nothing(project, tmp_path):
    add(project, f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(rows): return 1")
    test = load_definition(load_project(project.root), "t", project.root / "scientific/t")
    with pytest.raises(UserError, match="not loaded"):
        test.metrics["m"].measure(ROWS)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def f(rows, factor): pass", "line 7: metric 'm': m.py:f has no key 'facter'. Did you"),
        ("def g(rows): pass", "line 5: metric 'm': m.py has no function 'f'"),
        ("import nothing_here", "m.py cannot be loaded: ModuleNotFoundError"),
        ("import os; os._exit(0)", "m.py:f ended early: exit code 0"),
    ],
)
def test_a_mistake_is_found_before_any_sample_runs(project, tmp_path, code, said):
    add(project, code, keys="facter: 2", command=f"touch {tmp_path}/ran")
    ran = project.run()
    assert (ran.returncode, said in ran.stdout) == (2, True), ran.stdout
    assert not (tmp_path / "ran").exists()


def test_a_setup_that_fails_still_gives_a_result(project):
    add(project, "def f(rows): return 1")
    project.write("benchwarden.yml", "platforms: {lab: {setup: 'false'}}")
    assert project.run("--platform", "lab").returncode == 3
    assert "setup failed" in project.result()["reason"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("input()", "line 3: m.py:f raised EOFError"),
        ("raise KeyboardInterrupt", "m.py:f raised KeyboardInterrupt"),
        ("print('bye', end=''); os._exit(0)", "ended early: exit code 0. Its last output: bye"),
        ("os.kill(os.getpid(), 9)", "ended early: killed by SIGKILL"),
        ("resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); ctypes.string_at(0)", "SIGSEGV"),
        ("os.fork() and os._exit(1); time.sleep(600)", "ended early: exit code 1"),
        ("os.write(3, b'text\\n'); time.sleep(600)", "its reply could not be read"),
    ],
)
def test_a_measure_that_breaks_fails_its_own_test_only(project, line, said):
    add(project, f"import ctypes, os, resource, time\ndef f(rows):\n    {line}")
    add(project, "def f(rows): return 1", name="u")
    assert project.run().returncode == 3
    assert (project.result()["state"], project.result("u")["state"]) == (
        "script failed",
        "measured",
    )
    assert said in project.result()["reason"]


def test_a_process_that_ends_among_resampled_rows_gives_no_value_from_then_on(project, load):
    add(project, "import os\ndef f(rows): return len(rows['x']) == 3 or os._exit(1)")
    measure = load()
    assert measure(ROWS) == 1
    with pytest.raises(UserError, match="ended early"):
        measure.of_each([Subset(ROWS, np.arange(2))])
    with pytest.raises(UserError, match="ended early"):
        measure(ROWS)


@pytest.mark.parametrize(
    "line",
    [
        "raise ValueError(text)",
        "return text",
        "print(text); os._exit(1)",
        "print(key * 200_000); os._exit(1)",
    ],
)
def test_secrets_are_masked_before_text_is_cut_short(project, line):
    code = f"import os\nkey = os.environ['DB']\ntext = key * 300\ndef f(rows):\n    {line}"
    add(project, code, "env: [DB]")
    printed = project.run(env={"DB": SECRET}).stdout
    reason = project.result()["reason"]
    assert "***DB***" in reason
    assert len(reason) < 1500
    assert SECRET[:2] not in reason.partition("***DB***")[2]
    assert SECRET[:6] not in printed


def test_much_output_does_not_block_it_or_reach_standard_output(project, load, capsys):
    add(project, "def f(rows):\n    print('a line\\n' * 200_000)\n    return 1")
    assert load()(ROWS) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("measure: a line")) == ("", 1000)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_busy_measure_and_its_children_end_with_the_driver(project, tmp_path, number):
    pids = tmp_path / "pids"
    code = f"""
        import ctypes, os, pathlib, subprocess
        def f(rows):
            child = subprocess.Popen(["sleep", "600"])
            pathlib.Path({str(pids)!r}).write_text(f"{{os.getpid()}}\\n{{child.pid}}\\n")
            ctypes.PyDLL(None).sleep(600)  # no other thread of Python can run meanwhile
    """
    add(project, code)
    driver = project.start("run", "--out", project.out)
    wait_until(lambda: len(lines_of(pids)) == 2)
    driver.send_signal(number)
    assert "Traceback" not in driver.communicate(timeout=60)[0]
    wait_until(lambda: not any(map(is_alive, lines_of(pids))))
    assert number == signal.SIGKILL or project.result()["state"] == "cancelled"


def test_a_process_that_was_killed_while_idle_is_replaced(project, load):
    add(project, "import os\ndef f(rows): return os.getpid()")
    others = set(threading.enumerate())
    measure = load()
    os.kill(pid := int(measure(ROWS)), signal.SIGKILL)
    for thread in set(threading.enumerate()) - others:
        thread.join()
    assert measure(ROWS) != pid


RATIO = """
def f(rows):
    if rows["x"][0] > 1:
        raise ValueError
    return rows["y"].sum() / rows["x"].round().min() if rows["x"][0] > 0 else rows["x"].std()
"""


@pytest.mark.parametrize("top", [{}, {"top": 3, "score": "s"}])
def test_batches_give_the_very_numbers_of_single_calls(project, load, top):
    add(project, RATIO, keys="\n    ".join(f"{key}: {value}" for key, value in top.items()))
    exec(RATIO, defined := {})
    chance = np.random.default_rng(1)
    x, y, score = chance.normal(size=(3, 40))
    rows = Arrays({"x": x, "y": y, "s": score.round()})
    frames = [Subset(rows, chance.choice(40, size % 9)) for size in range(300)]

    expected = bind_own("f", defined["f"], top).of_each(frames)
    assert 50 < np.isnan(expected).sum() < 250
    np.testing.assert_array_equal(load().of_each(frames), expected)


def test_only_used_columns_are_read_and_their_errors_keep_their_kind(project, load):
    class Rows(Arrays):
        def values(self, name):
            assert name != "unused"
            if (values := super().values(name)).min() < 0:
                raise NotFinite("no logarithm")
            return values

    add(project, "def f(rows): return rows['x'].sum()")
    frames = [Rows({"x": np.array([x]), "unused": np.array([0])}) for x in (1.0, -1.0, 2.0)]
    measure = load()
    np.testing.assert_array_equal(measure.of_each(frames, (NotFinite,)), [1, np.nan, 2])
    with pytest.raises(NotFinite, match="no logarithm"):
        measure(frames[1])


def test_a_module_in_the_current_folder_does_not_replace_a_library(project, load, monkeypatch):
    add(project, "def f(rows): return 1")
    project.write("socket.py", "raise SystemExit")
    monkeypatch.chdir(project.root)
    assert load()(ROWS) == 1


@pytest.mark.parametrize(
    ("inner", "said"), [("rows['x'][0] + 1", None), ("os._exit(7)", "m.py:f ended early")]
)
def test_a_measure_over_targets_may_read_another_own_measure(project, inner, said):
    code = f"import os\ndef f(rows): return {inner}\ndef g(rows): return rows['m'].sum()"
    metrics = "{total: {measure: 'm.py:g', over: targets}, m: {measure: 'm.py:f'}}"
    definition = f"command: echo x; echo 1\ntargets: [a, b]\nsamples: 1\nmetrics: {metrics}"
    project.add_test(definition, files={"m.py": code})
    project.run()
    if said:
        assert said in project.result()["reason"]
    else:
        assert project.metrics()["ALL", "total"]["value"] == 4


def test_threads_of_a_measure_may_read_columns(project, load):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        def f(rows):
            columns = ThreadPoolExecutor(8).map(rows.get, rows)
            return all(column[0] == int(name) for name, column in zip(rows, columns))
    """
    add(project, code)
    assert load()(Arrays({str(n): np.full(1000, float(n)) for n in range(100)})) == 1


@pytest.mark.parametrize(("seconds", "is_silent"), [(0.001, True), (1, False)])
def test_a_slow_measure_says_how_far_it_is(seconds, is_silent):
    now, said = [0], []

    def evaluate(frames):
        now[0] += seconds * len(frames)
        return list(frames)

    calls = CallProgress("t: measuring x", lambda line: said.append((now[0], line)), lambda: now[0])
    assert calls.evaluate(evaluate, [7]) == [7]
    assert calls.evaluate(evaluate, range(100)) == list(range(100))
    assert (not said) == is_silent
    if said:
        assert said[0] == (6, "t: measuring x, 6 calls in 6 s so far")
        assert len(said) >= 5
