"""The OpenAPI description as a page that needs no script and nothing from the internet."""

import json
import re
from typing import Any

from fastapi import APIRouter, Response
from markupsafe import Markup, escape

from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import CurrentVisit

router = APIRouter(route_class=VisitRoute, include_in_schema=False)


@router.get("/docs")
def docs(visit: CurrentVisit) -> Response:
    described = visit.request.app.openapi()
    return visit.page("api.html", described=described, type_of=_type_of, prose=_prose)


def _type_of(schema: dict[str, Any]) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_type_of, schema["anyOf"]))
    if values := schema.get("enum"):
        return Markup(", ").join(Markup("<code>{}</code>").format(json.dumps(v)) for v in values)
    if "prefixItems" in schema:
        return Markup("[{}]").format(Markup(", ").join(map(_type_of, schema["prefixItems"])))
    for key, holder in (("items", "list"), ("additionalProperties", "mapping")):
        if isinstance(schema.get(key), dict):
            return Markup("{} of {}").format(holder, _type_of(schema[key]))
    return escape(schema.get("format") or schema.get("type", "any"))


def _prose(text: str) -> Markup:
    return Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(text))))
