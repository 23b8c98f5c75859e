"""Checking a model's metadata against its hub's rules."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchwarden.definitions.model.checks import CheckStatus, Group, ModelCheck
from benchwarden.models.checks import CheckResult, CheckResults, Fault, quoted, skipped
from benchwarden.models.hub import FieldRule, Hub
from benchwarden.models.package.documents import read_mapping
from benchwarden.words import counted, listing, nearest

Metadata = Mapping[Any, Any]
_HUB_FILE = "benchwarden/models/ersilia.yml, or in your --hub file"


def metadata_if_readable(folder: Path, hub: Hub) -> Metadata:
    """Read it before the inspection, which will report what is wrong with it."""
    with suppress(Fault):
        return read_mapping(folder / hub.layout_of(folder).metadata)
    return {}


def stated_id(folder: Path, hub: Hub) -> str:
    metadata = metadata_if_readable(folder, hub)
    fields = [rule.field for rule in hub.metadata.values() if rule.kind == "id"]
    return next((metadata[f] for f in fields if isinstance(metadata.get(f), str)), "")


def check_metadata(metadata: Metadata, id: str, hub: Hub, results: CheckResults) -> None:
    for check, rule in rules_by_check(hub.metadata).items():
        with results.catching(check):
            results[check] = _FieldCheck(rule, hub, id).judge(metadata)
    for check, rule in rules_by_check(hub.advice).items():
        try:
            _FieldCheck(rule, hub, id).judge(metadata)
        except Fault as fault:
            if check not in results or results.are_ok(check):
                results[check] = fault.as_warning()


def listed(metadata: Metadata, field: str) -> list[Any]:
    """Read a field that may hold one value or a list."""
    value = metadata.get(field)
    return value if isinstance(value, list) else [value]


def rules_by_check(rules: Mapping[str, FieldRule]) -> dict[ModelCheck, FieldRule]:
    return {ModelCheck(Group.METADATA, key, rule.field): rule for key, rule in rules.items()}


class _FieldCheck:
    def __init__(self, rule: FieldRule, hub: Hub, id: str):
        self._rule = rule
        self._id = id
        self._terms = hub.vocabularies[rule.vocabulary] if rule.vocabulary else None
        self._fields = {each.field for each in (hub.metadata | hub.advice).values()}

    def judge(self, metadata: Metadata) -> CheckResult:
        rule = self._rule
        if any(value not in listed(metadata, field) for field, value in rule.when.items()):
            return skipped("The rule does not apply.")
        if rule.field not in metadata:
            return self._absent(metadata)
        value = metadata[rule.field]
        if value in (None, [], {}) or (isinstance(value, str) and not value.strip()):
            fix = "Fill it in, or leave it out" if rule.optional else "Fill it in"
            raise self._fault("is empty", fix)
        if rule.kind in ("integer", "year"):
            self._integer(value)
        elif rule.kind == "amount":
            self._amount(value)
        elif rule.kind != "any":
            texts = listed(metadata, rule.field) if rule.kind == "list" else [value]
            for each in texts:
                self._text(each)
            self._known(texts)
        return CheckResult()

    def _fault(self, problem: str, fix: str) -> Fault:
        when = "".join(f", while {field} is {to}" for field, to in self._rule.when.items())
        return Fault(f"{self._rule.field} {problem}{when}.", f"{fix}.")

    def _absent(self, metadata: Metadata) -> CheckResult:
        if self._rule.optional:
            return CheckResult("Optional, and not there.", CheckStatus.ABSENT)
        unknown = [key for key in metadata if isinstance(key, str) and key not in self._fields]
        if typo := nearest(self._rule.field, unknown, similarity=0.85):
            raise self._fault("is missing", f"Rename {quoted(typo)} to '{self._rule.field}'")
        choices = f", with {self._choices()}" if self._terms else ""
        raise self._fault("is missing", f"Add it{choices}")

    def _choices(self) -> str:
        terms = self._terms or []
        if len(terms) > 6:
            return f"one of the {len(terms)} terms under '{self._rule.vocabulary}' in {_HUB_FILE}"
        return f"one of: {', '.join(terms)}"

    def _integer(self, value: object) -> None:
        if not isinstance(value, int) or isinstance(value, bool):
            raise self._fault(f"is {quoted(value)}, not a whole number", "Write one, unquoted")
        most = date.today().year if self._rule.kind == "year" else self._rule.most
        if bounds := _missed_bounds(value, self._rule.least, most):
            raise self._fault(f"is {value}", f"Make it {bounds}")

    def _amount(self, value: Any) -> None:
        if not (type(value) in (int, float) and (value == -1 or 0 < value < math.inf)):
            fix = "Write a number above 0, unquoted, or -1 if it was not measured"
            raise self._fault(f"is {quoted(value)}", fix)

    def _text(self, value: object) -> None:
        rule, shown = self._rule, quoted(value)
        if isinstance(value, list | dict):
            raise self._fault(f"is {shown}", "Write one piece of text")
        if not isinstance(value, str):
            raise self._fault(f"is {shown}, which is not read as text", "Put it in quotes")
        if bounds := _missed_bounds(len(value), rule.least, rule.most):
            length = counted(len(value), "character")
            raise self._fault(f"has {length}", f"Write {bounds} characters")
        if wanted := self._missed_form(value):
            raise self._fault(f"is {shown}", f"Write {wanted}")

    def _known(self, texts: list[str]) -> None:
        if self._terms is not None and (unknown := [t for t in texts if t not in self._terms]):
            close = nearest(unknown[0][:200], self._terms, similarity=0.75)
            fix = f"Write '{close}', if that is meant" if close else f"Use {self._choices()}"
            raise self._fault(f"has {listing(map(quoted, unknown))}, unknown to the hub", fix)

    def _missed_form(self, value: str) -> str | None:
        rule = self._rule
        if rule.kind == "id" and value != self._id:
            return f"the id that is tested, '{self._id}', or test the model under its own id"
        if rule.kind == "url" and not is_url(value):
            return "an address that starts with https://"
        if rule.kind == "date" and not _is_date(value):
            return "a date as YYYY-MM-DD"
        if not value.startswith(rule.prefix):
            return f"one that starts with {rule.prefix}"
        if rule.pattern and not re.fullmatch(rule.pattern, value):
            return rule.expected or f"what matches {rule.pattern}"
        return None


def _missed_bounds(number: int, least: int | None, most: int | None) -> str | None:
    if (least is None or number >= least) and (most is None or number <= most):
        return None
    if least is not None and most is not None:
        return f"{least} to {most}"
    return f"at most {most}" if least is None else f"at least {least}"


def is_url(text: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(text.strip())
        is_whole = parts.hostname and len(text.split()) == 1 and parts.port != 0
        return parts.scheme in ("http", "https") and bool(is_whole)
    return False


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat() == text
    return False
