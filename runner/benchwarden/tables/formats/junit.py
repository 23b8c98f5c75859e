"""JUnit's XML, as pytest and CTest write it: a row for each case that ran."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from benchwarden.tables.builder import Builder, TableError
from benchwarden.tables.limits import MAX_JSON_VALUES
from benchwarden.tables.table import Table

CASE, PASSED, FAILURE, TIME = "case", "passed", "failure", "case_seconds"

SIGNATURE = re.compile(r"\s*+(?:<\?xml[^>]*+>\s*+)?<testsuites?[\s>]")

_NOT_RUN = ("notrun", "disabled", "skipped")
_LONGEST_MESSAGE = 300


def read_junit(text: str, source: str) -> Table:
    """The columns are the case's name, its outcome, its time and its recorded properties."""
    builder, seen = Builder(source), set()
    for case in _parsed(text, source).iter("testcase"):
        name = _name(case)
        if (error := case.find("error")) is not None:
            raise TableError(f"the case {name} could not run: {_message(error)}", source)
        failure = case.find("failure")
        if failure is None and (case.find("skipped") is not None or case.get("status") in _NOT_RUN):
            continue
        if name in seen:
            raise TableError(f"two cases are called {name}. Rename one.", source)
        seen.add(name)
        has_failed = failure is not None or case.get("status") == "fail"
        why = _message(failure, case.find("system-out")) if has_failed else ""
        own = {CASE: name, PASSED: str(int(not has_failed)), FAILURE: why}
        own[TIME] = case.get("time", "")
        # A property that is named like one of these, or recorded twice, cannot be measured.
        names, cells = zip(*own.items(), *_properties(case), strict=True)
        builder.add(names, cells, len(seen))
    if not seen:
        raise TableError("no case of the suite ran.", source)
    return Table(source, *builder.finish())


def failed_cases(table: Table) -> Iterator[tuple[str, str]]:
    """The name of each case that failed, and why."""
    rows = zip(*map(table.column, range(3)), strict=True)
    return ((name, why) for name, passed, why in rows if passed == "0")


def _parsed(text: str, source: str) -> ElementTree.Element:
    if text.count("<") > MAX_JSON_VALUES:
        raise TableError(f"the XML is over the limit of {MAX_JSON_VALUES:,} tags.", source)
    # Entities could expand beyond any limit, and are declared only before the first element.
    if not SIGNATURE.match(re.sub(r"(?s)\A(\s*+<\?xml[^>]*+>)?\s*+<!--.*?-->", "", text[:10_000])):
        raise TableError("this is not JUnit's XML, which starts with <testsuite.", source)
    try:
        return ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise TableError(f"this is not valid XML ({error}).", source) from None


def _name(case: ElementTree.Element) -> str:
    """CTest repeats the name as the class."""
    parts = dict.fromkeys(filter(None, (case.get("classname"), case.get("name"))))
    return " ".join(".".join(parts).split()) or "unnamed"


def _properties(case: ElementTree.Element) -> Iterator[tuple[str, str]]:
    for each in case.iterfind("properties/property"):
        yield each.get("name", ""), each.get("value", each.text or "").strip()


def _message(*elements: ElementTree.Element | None) -> str:
    """The first line of the message, or else the last one of the text."""
    for each in (each for each in elements if each is not None):
        message = each.get("message", "").strip()
        lines = message.splitlines()[:1] if message != "Failed" else []
        if lines := lines or (each.text or "").strip().splitlines()[-1:]:
            return lines[0].strip()[:_LONGEST_MESSAGE]
    return "it gave no reason"
