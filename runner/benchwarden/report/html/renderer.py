"""The Jinja environment of the templates, which escapes users' text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from benchwarden import words
from benchwarden.report import behaviour, bisections, comparisons, failures, files, styles, text
from benchwarden.report.html import glossary, metric_tables
from benchwarden.report.verdicts import split_reason


def render(template: str, **context: object) -> Markup:
    """Fill in a template. Mail addresses are removed, since any page may be published."""
    html = shared_environment().get_template(template).render(context)
    return Markup(words.without_addresses(html))


def _plain(value: object) -> object:
    """Remove control characters and lone surrogates from all that a template prints."""
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return words.legible(value)
    return value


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
    )
    return environment
