"""The parser for `result.json` of any format. Older ones are converted here, and nowhere else."""

import json
import re
from typing import Any

from benchwarden.result.failure_causes import failure_causes
from benchwarden.result.model import Result
from benchwarden.result.next_steps import with_failure_replays, with_findings
from benchwarden.result.state import Outcome
from benchwarden.science.measures.catalogue import SHARES

_IS_CURRENT = re.compile(rb'\s*\{\s*"format":\s*2\b')
_FLAGS = (Outcome.NOT_NEEDED, Outcome.INHERITED, Outcome.EXCUSED)


def parse_result(content: bytes) -> Result:
    """Parse it, or raise ValidationError. A converted result keeps its state and its reason."""
    try:
        # What format 1 handed to the App lacked the key.
        stored = None if _IS_CURRENT.match(content) else json.loads(content)
        converted = _from_format_1(stored) if stored and stored.get("format", 1) == 1 else None
    except (ValueError, RecursionError, AttributeError, TypeError, KeyError):
        converted = None  # The validation below says what is wrong with it.
    if converted is None:
        return Result.model_validate_json(content)
    result = Result.model_validate(converted)
    causes = failure_causes(result.failed_samples, {})
    return with_findings(with_failure_replays(result.model_copy(update={"failure_causes": causes})))


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    infos = stored.get("definition", {}).get("metrics", [])
    shares = {info["name"] for info in infos if info.get("measure") in SHARES}
    for value in stored.get("metrics", []):
        value["outcome"] = _outcome(value)
    compared = (stored.get("comparison") or {}).get("changes", [])
    for change in [*compared, *(stored.get("bisection") or {}).get("ends", [])]:
        change["is_share"] = change["metric"] in shares
    if state := (edits := stored.get("goalposts") or {}).get("old_state"):
        remark = f"Under the old cutoffs: {state}. {edits.get('old_reason') or ''}"
        stored["warnings"] = [*stored.get("warnings", []), remark.strip()]
    return stored | {"format": 2}


def _outcome(value: dict[str, Any]) -> Outcome:
    if flag := next((each for each in _FLAGS if value.get(each.value)), None):
        return flag
    if value.get("passed") is None:
        return Outcome.UNJUDGED
    if not value["passed"]:
        return Outcome.MISSING if value["value"] is None else Outcome.MISSED
    return Outcome.STOCHASTIC if value.get("stochastic") else Outcome.MET
