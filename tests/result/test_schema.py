import json
import subprocess
import sys

import jsonschema

from benchwarden.result.store import read_results
from tests.support.tools import ROOT

PUBLISHED = ROOT / "docs" / "result.schema.json"

# Reading the fields' docstrings would slow every command's start, so only this process does it.
PRINT_SCHEMA = """
import json
from benchwarden.result.base import Model
Model.model_config["use_attribute_docstrings"] = True
from benchwarden.result.model import Result
print(json.dumps(Result.model_json_schema(mode="serialization")))
"""


def schema():
    printed = subprocess.check_output([sys.executable, "-c", PRINT_SCHEMA])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | json.loads(printed)


def test_the_published_schema_is_the_models():
    assert json.loads(PUBLISHED.read_text()) == schema()


def test_a_real_result_follows_it_and_is_told_from_kept_files(project):
    project.add_test(
        "samples: 3\nallowed_failed_samples: 1\nkeep: result.json\n"
        "command: test {sample} != 2; echo x; echo 1 | tee result.json\n"
        "metrics: {m: {measure: mean, column: x}}",
        "min_m\n2",
    )
    project.run()
    jsonschema.validate(project.result(), json.loads(PUBLISHED.read_text()))
    assert [result.state for result in read_results(project.out)] == [project.result()["state"]]


if __name__ == "__main__":
    PUBLISHED.write_text(json.dumps(schema(), indent=1) + "\n")
