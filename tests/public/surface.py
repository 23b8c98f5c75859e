"""The product's names, flags, keys and routes, one fact a line.

`python -m tests.public.surface` adds those that the user docs show to kept.txt. It removes none.
"""

import inspect
import re
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
import yaml
from pydantic import BaseModel

import benchwarden
from benchwarden.cli import main
from benchwarden.definitions.command import SAMPLE_PLACEHOLDERS
from benchwarden.definitions.project import Settings
from benchwarden.definitions.schema import TestKeys as Keys
from benchwarden.pipeline.records.requests import Request
from benchwarden.result.base import Model as PartOfAResult
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.science.expressions import FUNCTIONS
from benchwarden.science.measures.catalogue import CATALOGUE
from benchwarden_app import cli, registry
from benchwarden_app.dashboard.visits import API

ROOT = Path(__file__).parents[2]
KEPT = Path(__file__).with_name("kept.txt")
_NOT_FOR_USERS = ("architecture.md", "credits.md", "figures.md")
_SCHEMA = "result.schema.json"
_SHOWN_IN = {
    r"python (?:Run|current_run)\b(?: needs .*|.* takes (\w+).*|\.(\w+).*)?": "scripts.md",
    r"python (?:Change|Comparison|Spending)\.(\w+)": _SCHEMA,
    r"python (?:\w+ takes (\w+).*|\w+\.(\w+)|(\w+).*)": "api.md",
    r"benchwarden(?:-app)? (?:\S+ )?(-\S+)": "*.md",
    r"benchwarden(?:-app)?(?: (?!needs)(\S+))?(?: .*)?": "*.md",
    r"exit code \d+: (.+)": "*.md",
    r"(?:test|benchwarden)\.yml (?:.*[.:] ?)?(\w+)": "*.md",
    r"result\.json (?:.*[.:] ?)?(.+)": _SCHEMA,
    r"measure (?:\w+ (\w+)|(\w+)).*": "*.md",
    r"(?:placeholder|function) (\w+)": "*.md",
    r"request \w+ takes (\w+).*": "scripts.md",
    r"action \w+ (\S+)": "action.md",
}
"""For each kind of fact: its name, as a group, and the pages that must show that name."""


def kept():
    return set(KEPT.read_text(encoding="utf-8").splitlines())


def surface():
    return {
        *_python(),
        *_commands("benchwarden", typer.main.get_command(main.app)),
        *_commands("benchwarden-app", typer.main.get_command(cli.commands)),
        *(f"exit code {state.exit_code}: {state}" for state in State),
        *_keys("test.yml ", Keys),
        *_keys("benchwarden.yml ", Settings),
        *_keys("result.json ", Result),
        *(f"placeholder {name}" for name in SAMPLE_PLACEHOLDERS),
        *_measures(),
        *(f"function {name}" for name in FUNCTIONS),
        *_requests(),
        *_action(),
        *_routes(),
    }


def is_documented(fact):
    if route := re.fullmatch(r"route (\w+) (\S+)(?: \?(\w+))?( gives .*)?", fact):
        return _is_documented_route(*route.groups()[:3])
    for pattern, pages in _SHOWN_IN.items():
        if found := re.fullmatch(pattern, fact):
            names = filter(None, found.groups())
            return all(re.search(rf"(?<![\w-]){name}(?![\w-])", _code(pages)) for name in names)
    raise AssertionError(f"no rule says where the docs would show '{fact}'")


def _is_documented_route(method, path, parameter):
    """The App's own /docs shows all of the API. Forms are shown as buttons, not as addresses."""
    if path.startswith(API):
        return True
    code = (_code("app*.md") + "\n" + _code("dashboard.md")).replace("BENCHWARDEN_URL/", "/")
    shown = {re.sub("[A-Z]+", "*", re.sub("^R(?=/|$)", "/r/*/*", word)) for word in code.split()}
    is_form = method == "POST" and path != "/webhook"
    is_shown = path in shown or (path.endswith("/*") and path.removesuffix("*") in shown)
    return is_shown and not is_form and (not parameter or f"?{parameter}=" in code)


@cache
def _code(pages):
    """What these pages of the user docs set as code."""
    files = [*ROOT.glob(f"docs/{pages}"), *([ROOT / "README.md"] if pages == "*.md" else [])]
    text = "\n".join(f.read_text(encoding="utf-8") for f in files if f.name not in _NOT_FOR_USERS)
    if pages == _SCHEMA:
        return text
    return "\n".join(code for _, code in re.findall(r"(?s)(`+)(.+?)\1", text))


def _python():
    for name in benchwarden.__all__:
        thing = getattr(benchwarden, name)
        yield f"python {name}"
        if not inspect.isclass(thing):
            yield from _parameters(f"python {name}", thing)
            continue
        for attribute in _attributes(thing):
            yield f"python {name}.{attribute}"
            if inspect.isfunction(method := getattr(thing, attribute, None)):
                yield from _parameters(f"python {name}.{attribute}", method)


def _attributes(kind):
    """Its own members, without those that it inherits from pydantic or Exception."""
    names = set(kind.model_fields) if issubclass(kind, BaseModel) else set()
    for each in (each for each in kind.__mro__ if each.__module__.startswith("benchwarden")):
        names |= {*vars(each), *re.findall(r"self\.(\w+)(?::.+)? = ", inspect.getsource(each))}
    return sorted(name for name in names if not name.startswith(("_", "model_")))


def _parameters(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    yield f"{name} needs ({', '.join(p.name for p in parameters if p.default is p.empty)})"
    for place, each in enumerate(parameters, 1):
        yield f"{name} takes {each.name}" + f" as number {place}" * (each.kind != each.KEYWORD_ONLY)


def _commands(name, command):
    yield name
    yield f"{name} needs ({', '.join(each.opts[0] for each in command.params if each.required)})"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{name} takes {each.name} as number {n}" for n, each in enumerate(arguments, 1))
    for each in command.params:
        if each.param_type_name == "option" and not each.hidden:
            yield from (f"{name} {flag}" for flag in [*each.opts, *each.secondary_opts])
    for word, below in getattr(command, "commands", {}).items():
        if not below.hidden:
            yield from _commands(f"{name} {word}", below)


def _keys(prefix, shape):
    """Each key with the words that it allows. The user's own names are `*`."""
    if inspect.isclass(shape) and issubclass(shape, BaseModel):
        if prefix.startswith("route") and issubclass(shape, PartOfAResult):
            return  # listed once, under result.json
        yield from (f"{prefix}{key}" for key in shape.model_computed_fields)
        for key, field in shape.model_fields.items():
            yield f"{prefix}{key}"
            yield from _keys(f"{prefix}{key}.", field.annotation)
    elif get_origin(shape) is Literal:
        yield from (f"{prefix[:-1]}: {word}" for word in get_args(shape))
    elif inspect.isclass(shape) and issubclass(shape, Enum):
        yield from (f"{prefix[:-1]}: {word.value}" for word in shape)
    else:
        for inner in get_args(shape):
            yield from _keys(prefix + "*." * (get_origin(shape) is dict), inner)


def _measures():
    for name, measure in CATALOGUE.items():
        yield f"measure {name}, where better is {measure.better}"
        for each in (*measure.columns, *measure.settings):
            default = getattr(each, "default", None)
            yield f"measure {name} {each.key}" + (
                "" if default is None else f", by default {default}"
            )


def _requests():
    for kind in get_args(Request):
        (_, do), *others = kind.model_fields.items()
        for place, (name, _) in enumerate(others, 1):
            yield f"request {do.default} takes {name} as number {place}"


def _action():
    action = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
    return (f"action {kind} {name}" for kind in ("inputs", "outputs") for name in action[kind])


def _routes():
    for route in (route for router in registry.ROUTERS for route in router.routes):
        for method in route.methods:
            name = f"route {method} {re.sub('{.*?}', '*', route.path)}"
            yield name
            yield from (f"{name} ?{each.alias}" for each in route.dependant.query_params)
            yield from _keys(f"{name} gives ", route.response_model)


if __name__ == "__main__":
    facts = kept() | set(filter(is_documented, surface()))
    KEPT.write_text("".join(f"{fact}\n" for fact in sorted(facts)), encoding="utf-8")
