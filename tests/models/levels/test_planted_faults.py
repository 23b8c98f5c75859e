"""One fault at a time in the example model. Each must fail its own check, and say why."""

import datetime

import pytest

from tests.support.models import COLUMNS, EXAMPLE_INPUT, EXAMPLE_OUTPUT, POINTER, SCRIPT, set_times

DIMENSION = "metadata_dim_and_run_column_file_dim_check"
NAMES = "column_names_validation_check"
RUN = "simple_model_run"
AGAIN = "check_consistency_of_model_output"
ORDER = "check_independence_of_input_order"
BATCH = "check_independence_of_batch"
PINS = "install_yaml_check"


def trips(*ways):
    return " ".join(f"{way}_{form}" for way in ways for form in ("csv", "json", "h5"))


def cases(faults):
    return pytest.mark.parametrize(("plant", "blamed", "reason"), faults.values(), ids=faults)


def assert_fails(verdict, blamed, reason):
    assert verdict.exit_code == 1, verdict.screen
    assert verdict.failed == blamed.split()
    assert all(verdict.checks[key] is False for key in verdict.failed)
    assert reason in verdict.screen
    assert "Fix: " in verdict.screen.partition(reason)[2]


IN_THE_METADATA = {
    "another id": ({"Identifier": "eos1abc"}, "model_id", "is 'eos1abc'"),
    "invalid status": ({"Status": "Done"}, "model_status", "'Done', unknown"),
    "no description": ({"Description": ...}, "model_description", "is missing"),
    "short description": ({"Description": "Atoms."}, "model_description", "has 6 characters"),
    "long title": ({"Title": "x" * 301}, "model_title", "has 301 characters"),
    "empty optional field": ({"Contributor": ""}, "model_contributor", "is empty"),
    "slug in capitals": ({"Slug": "Heavy-Atoms"}, "model_slug", "is 'Heavy-Atoms'"),
    "task as a list": ({"Task": ["Annotation"]}, "model_task", "is a list"),
    "unknown tags": ({"Tag": ["Descriptor", "a", "b"]}, "model_tag", "'a' and 'b', unknown"),
    "no tags": ({"Tag": []}, "model_tag", "is empty"),
    "source code is no address": ({"Source_Code": "ask me"}, "model_source_code", "'ask me'"),
    "another bucket": ({"S3": "https://example.org/a.zip"}, "model_s3_url", "example.org"),
    "dimension of zero": ({"Input_Dimension": 0}, "model_input_dimensions", "is 0"),
    "dimension as a truth": ({"Input_Dimension": True}, "model_input_dimensions", "not a whole"),
    "size of zero": ({"Image_Size": 0}, "model_image_size", "is '0'"),
    "release is no version": ({"Release": "first"}, "model_release_version", "is 'first'"),
    "unquoted date": (
        {"Incorporation_Date": datetime.date(2025, 1, 2)},
        "model_contribution_date",
        "not read as text",
    ),
    "impossible date": ({"Incorporation_Date": "2025-02-30"}, "model_contribution_date", "02-30"),
    "dimension unlike the columns": ({"Output_Dimension": 4}, DIMENSION, "has 3 columns"),
}


@cases(IN_THE_METADATA)
def test_a_fault_in_the_metadata_fails_its_check(model, check, plant, blamed, reason):
    model.state(**plant)

    assert_fails(check(), blamed, reason)


IN_THE_FILES = {
    "no run.sh": (("remove", SCRIPT), "model_framework_run_sh", "run.sh is missing"),
    "no licence": (("remove", "LICENSE"), "license", "LICENSE is missing"),
    "no metadata": (("remove", "metadata.yml"), "metadata_yml", "is missing"),
    "no columns file": (("remove", COLUMNS), "model_framework_columns_run_columns_csv", "missing"),
    "malformed metadata": (
        ("write", "metadata.yml", "a: [b\nc: d"),
        "metadata_yml",
        "metadata.yml, line 1",
    ),
    "mistagged metadata": (("write", "metadata.yml", "a: !!bool b"), "metadata_yml", "not valid"),
    "metadata is a list": (("write", "metadata.yml", "- a"), "metadata_yml", "holds no fields"),
    "endless metadata": (("write", "metadata.yml", "[" * 600), "metadata_yml", "levels deep"),
    "unknown type": (("replace", COLUMNS, "float", "double"), "columns", "type 'double'"),
    "unknown direction": (("replace", COLUMNS, "float,high", "float,up"), "columns", "'up'"),
    "short description": (
        ("replace", COLUMNS, "The mass of those atoms in ", ""),
        "columns",
        "too short a description",
    ),
    "comma in a description": (("replace", COLUMNS, " in g", ", in g"), "columns", "5 cells"),
    "renamed column": (("replace", COLUMNS, "mass,", "weight,"), NAMES, "lacks 'weight'"),
    "column twice": (("replace", COLUMNS, "mass,", "atoms,"), NAMES, "declared 2 times"),
    "empty example input": (("write", EXAMPLE_INPUT, "smiles\n"), "examples", "has no input"),
    "empty example output": (("write", EXAMPLE_OUTPUT, ""), "examples", "is empty"),
    "example in LFS": (("write", EXAMPLE_OUTPUT, POINTER), "examples", "Git LFS pointer"),
    "example lacks a row": (("replace", EXAMPLE_OUTPUT, "3,40.021,C2O1", ""), "examples", "2 rows"),
    "example of a wrong type": (("replace", EXAMPLE_OUTPUT, "13,", "13.5,"), "examples", "'13.5'"),
    "unpinned package": (("install", ["pip", "six"]), PINS, "pinned for 'six'"),
    "unpinned in a line of shell": (("install", "cd /tmp && pip install six"), PINS, "'six'"),
    "unknown installer": (("install", ["apt", "curl"]), PINS, "has an unknown form"),
    "unquoted Python": (("replace", "install.yml", '"3"', "3.10"), PINS, "as the number 3.1"),
    "unpinned in a Dockerfile": (("as_bentoml", "RUN pip install six"), "dockerfile_check", "six"),
}


@cases(IN_THE_FILES)
def test_a_fault_in_the_files_fails_its_check(model, check, plant, blamed, reason):
    getattr(model, plant[0])(*plant[1:])

    assert_fails(check(), blamed, reason)


IN_THE_EXAMPLE_RUN = {
    "crashes": ("raise KeyError('weights')", RUN, "KeyError: 'weights'"),
    "is killed": ("os.kill(os.getpid(), 9)", RUN, "SIGKILL"),
    "writes nothing": ("sys.exit()", RUN, "wrote no output"),
    "only nulls": ("rows = [[None, 'nan', 'None'] for _ in rows]", RUN, "Every cell"),
    "one null": ("rows[1][1] = None", RUN, "row 2 is '' against '184.114'"),
    "drops a row": ("rows.pop()", RUN, "2 rows in the output for 3 inputs"),
    "adds a row": ("rows.append(rows[0])", RUN, "4 rows"),
    "reorders rows": ("rows.reverse()", RUN, "same rows in another order"),
    "one column is off": ("rows[2][1] += 0.2", RUN, "'mass' (RMSE 0.1155, over 0.1)"),
    "other text": ("rows[0][2] = 'C9O5'", RUN, "similarity 75, under 95"),
    "text for a number": ("rows[0][1] = 'error'", RUN, "declared float"),
    "random though Fixed": ("rows[0][1] += 1 + random.random()", RUN, "RMSE"),
    "another header": (
        "Path(sys.argv[2]).write_text('a,mass,formula'); sys.exit()",
        "simple_model_run_columns",
        "lacks 'atoms' and has 'a'",
    ),
}


@cases(IN_THE_EXAMPLE_RUN)
def test_a_fault_in_the_example_run_fails_at_surface(model, check, plant, blamed, reason):
    model.then(plant)

    assert check("--inspect").exit_code == 0
    assert_fails(check("--surface"), blamed, reason)


BEYOND_THE_EXAMPLE = {
    "random on other inputs": ("for row in rows[3:]: row[1] = 1e6 * random.random()", AGAIN, "Two"),
    "crashes on one input": ("rows[1]", trips("str"), "With 1 input"),
    "drops rows of a list": ("del rows[5:]", trips("list"), "5 rows in the output for 12"),
    "sorts a list": (
        "if len(rows) > 3: rows.sort()",
        f"{ORDER} {BATCH}",
        "same rows in another order",
    ),
    "depends on the batch": ("if len(rows) == 11: rows[0][1] += 5", BATCH, "two smaller ones"),
    "depends on its folder": (
        "if not Path('code').exists(): rows = [[a, m and m + 1, f] for a, m, f in rows]",
        "rmse_mean",
        "The batched and the direct run differ",
    ),
}


@cases(BEYOND_THE_EXAMPLE)
def test_a_fault_beyond_the_example_fails_at_shallow(model, check, plant, blamed, reason):
    model.then(plant)

    assert check("--surface").exit_code == 0
    assert_fails(check("--shallow"), blamed, reason)


def test_a_model_that_breaks_on_many_inputs_fails_at_deep(model, check):
    model.then("del rows[500:]")

    verdict = check("--deep")

    assert_fails(verdict, "computational_performance_tracking", "With 1,000 inputs")
    seconds = verdict.checks["computational_performance_tracking_details"]
    assert seconds["pred_3"] > 0
    assert seconds["pred_4"] == seconds["pred_5"] == -1


def test_a_model_that_hangs_on_many_inputs_is_not_taken_for_slow(model, check, monkeypatch):
    set_times(monkeypatch, 0.01, hangs_on=100)
    model.then("time.sleep(600 * (len(inputs) == 100))")

    verdict = check("--deep")

    assert_fails(
        verdict, "computational_performance_tracking", "With 100 inputs: The model did not"
    )


def test_a_crash_without_weights_points_to_them(model, check):
    model.write("model/checkpoints/net.pt", POINTER)
    model.then("sys.exit('invalid load key')")

    assert "Fix: Its weights seem to be missing" in check("--surface").screen


def test_a_model_that_hangs_fails_at_its_time_limit(model, check):
    model.then("time.sleep(600)")

    assert_fails(check("--surface", "--timeout", "0.5s"), RUN, "did not end within 0.5 s")
