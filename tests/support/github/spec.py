"""Checks requests against GitHub's OpenAPI description."""

import gc
import json
from functools import cache

from jsonschema import Draft4Validator

from tests.support.tools import TOOLS, missing

DESCRIPTION = TOOLS / "api.github.com.json"


@cache
def description():
    if not DESCRIPTION.is_file():
        missing("GitHub's OpenAPI description, which .ci/tools fetches with npm")
    loaded = json.loads(DESCRIPTION.read_bytes(), object_hook=_null_as_a_type)
    gc.freeze()  # It is 13 MB of small objects, which would slow every later collection.
    return loaded


def _null_as_a_type(schema):
    if schema.get("nullable") is True:
        return {"anyOf": [{"type": "null"}, schema | {"nullable": False}]}
    return schema


def mistakes(verb, template, parameters, body):
    """The ways in which a request, with its path and query `parameters`, breaks the description."""
    operation = description()["paths"][template][verb.lower()]
    known = {each["name"]: each for each in map(_resolve, operation.get("parameters", []))}
    for name, value in parameters.items():
        if name not in known:
            yield f"unknown parameter {name}"
        else:
            schema = _resolve(known[name]["schema"])
            number = schema.get("type") == "integer" and value.isdecimal()
            yield from _invalid(int(value) if number else value, schema)
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        yield from _invalid(body, schema)
        yield from (f"unknown key {key}" for key in body or {} if key not in schema["properties"])


def examples(verb, template):
    """The description's examples of a successful answer to a request."""
    answers = description()["paths"][template][verb]["responses"]
    success = _resolve(answers.get("200") or answers["201"])["content"]["application/json"]
    return [_resolve(example)["value"] for example in success["examples"].values()]


def _resolve(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return description()["components"][kind][name]


def _invalid(value, schema):
    validator = Draft4Validator(schema | {"components": description()["components"]})
    return (f"{error.json_path}: {error.message[-200:]}" for error in validator.iter_errors(value))
