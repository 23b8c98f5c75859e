"""The Jinja environment of the templates, which escapes users' text."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from benchwarden import words
from benchwarden.report import (
    behaviour,
    bisections,
    comparisons,
    failures,
    files,
    structures,
    styles,
    text,
)
from benchwarden.report.changes import target_name
from benchwarden.report.html import glossary, metric_tables
from benchwarden.report.margins import margin_of
from benchwarden.report.values import cell
from benchwarden.report.verdicts import split_reason
from benchwarden.result.phrases import beside_reference

_CODE = re.compile(r"(?<![\w`])`([^`\n]+)`(?![\w`])")


def render(template: str, **context: object) -> Markup:
    """Fill in a template. Mail addresses are removed, since any page may be published."""
    html = shared_environment().get_template(template).render(context)
    return Markup(words.without_addresses(html))


def _plain(value: object) -> object:
    """Remove control characters and lone surrogates from all that a template prints."""
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return words.legible(value)
    return value


def with_code(sentence: str) -> Markup:
    """The sentence as HTML, with what stands between back quotes set as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(words.legible(sentence)))))


@cache
def shared_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("benchwarden.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        start=text.beginning,
        end=text.ending,
        hours=text.cpu_time,
        thousands="{:,}".format,
        counted=words.counted,
        duration=words.duration,
        figure=words.figure,
        listing=words.listing,
        definition=glossary.definition,
        parameters=glossary.parameters,
        sample_name=words.sample_name,
        split_reason=split_reason,
        with_code=with_code,
        rough=text.rough,
        margin=margin_of,
        table_cell=cell,
        target_name=target_name,
        beside_reference=beside_reference,
        style=styles.style_for,
    )
    environment.globals.update(
        colours=styles.COLOURS,
        palette=styles,
        open_rows=metric_tables.OPEN_ROWS,
        behaviour=behaviour,
        comparisons=comparisons,
        bisections=bisections,
        failures=failures,
        files=files,
        structures=structures,
    )
    return environment
