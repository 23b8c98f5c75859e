"""The dashboard's templates, which can use all that a result's page is made of."""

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
    """Part of its address, so that a browser may keep it for good."""
    return hashlib.sha256(style().encode()).hexdigest()[:10]


def age(moment: datetime, now: datetime) -> str:
    """'3 days', '5 hours', 'under a minute'."""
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
