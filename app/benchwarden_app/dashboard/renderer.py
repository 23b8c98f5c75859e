"""The dashboard's Jinja environment, which extends that of the runner's reports."""

import hashlib
from datetime import datetime, timedelta
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader

from benchwarden.report.html.renderer import shared_environment
from benchwarden.words import counted

_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


def render(template: str, **context: object) -> str:
    return _environment().get_template(f"dashboard/{template}").render(context)


@cache
def style() -> str:
    return render("style.css")


@cache
def _style_version() -> str:
    """A hash in the style sheet's URL, so that a browser can cache it for ever."""
    return hashlib.sha256(style().encode()).hexdigest()[:10]


def age(moment: datetime, now: datetime) -> str:
    """The time since `moment`, such as '3 days', '5 hours' or 'under a minute'."""
    for name, unit in _UNITS.items():
        if (count := (now - moment) // unit) >= 1:
            return counted(count, name)
    return "under a minute"


@cache
def _environment() -> Environment:
    shared = shared_environment()
    own = PrefixLoader({"dashboard": PackageLoader("benchwarden_app.dashboard")})
    loaders = [own, *filter(None, [shared.loader])]
    environment = shared.overlay(loader=ChoiceLoader(loaders), auto_reload=False)
    environment.filters = shared.filters | {"age": age}
    environment.globals = {**shared.globals, "style_version": _style_version}
    return environment
