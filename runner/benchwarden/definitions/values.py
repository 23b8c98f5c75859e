"""The kinds of value that the YAML files share."""

import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from benchwarden.science.bounds import Amount
from benchwarden.tables.numbers import parse_number

_SECONDS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}
_PART = r"(\d{1,15}(?:\.\d+)?)\s*([a-z]+)\s*"
_GITHUB_SECRET = re.compile(
    r"(GITHUB|GH|GH_ENTERPRISE|GITHUB_ENTERPRISE)_TOKEN|ACTIONS_.*|INPUT_.*|BENCHWARDEN_.*"
)


def parse_duration(given: Any) -> float:
    """Parse `90s`, `10m`, `1h30m` or a scheduler's `1-12:00:00` as seconds."""
    text = str(given).strip().lower()
    if clock := re.fullmatch(r"(?:(\d{1,9})-)?(\d{1,9}):(\d\d):(\d\d)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    # A bare number is seconds to some and minutes to Slurm's users.
    if not parts or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f"must be a time with its unit, such as 90s, 10m or 2h, not '{given}'.")
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def parse_size(given: Any) -> int:
    """Parse `500M` or `2G` as bytes."""
    if not (match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*([KMGT])(?:I?B)?", str(given).upper())):
        raise ValueError(f"must be a size with its unit, such as 500M or 2G, not '{given}'.")
    return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1))


def parse_amount(given: Any) -> Amount:
    text = str(given).strip()
    number = parse_number(text.removesuffix("%").strip())
    if number is None or not math.isfinite(number):
        raise ValueError(f"must be a number such as 0.5, or a share such as 10%, not '{given}'.")
    return Amount(number, text.endswith("%"))


def parse_tolerance(given: Any) -> Amount:
    """Parse `0.3`, `1%` or `{relative: 1%, absolute: 0.3}`. Results store that as `1% + 0.3`."""
    if isinstance(given, str) and "% + " in given:
        given = dict(zip(("relative", "absolute"), given.split(" + ", 1), strict=True))
    if not isinstance(given, dict):
        return _not_negative(given)
    if not given or given.keys() - {"relative", "absolute"} or None in given.values():
        raise ValueError("must be like 0.3, 1% or {relative: 1%, absolute: 1e-9}.")
    relative, absolute = (_not_negative(given.get(key, 0)) for key in ("relative", "absolute"))
    if absolute.percent:
        raise ValueError(f"has {absolute} as 'absolute'. A percentage goes under 'relative'.")
    if not relative.percent and relative.number >= 1:
        raise ValueError(f"has {relative} as 'relative'. Write a share, such as 1% or 0.01.")
    percent = relative.number if relative.percent else float(f"{100 * relative.number:.15g}")
    return Amount(percent, True, absolute.number) if percent else absolute


def name_in_braces(given: Any) -> str | None:
    """The name in `{name}`, which YAML reads as a mapping unless it stands in quotes."""
    if isinstance(given, dict) and list(given.values()) == [None]:
        return str(next(iter(given)))
    found = re.fullmatch(r"\{([^{}]+)\}", given) if isinstance(given, str) else None
    return found[1] if found else None


def _tolerance_or_name(given: Any) -> Amount | str:
    name = name_in_braces(given)
    if isinstance(given, str) and given[:1].isalpha() and parse_number(given) is None:
        name = given
    return name if name and name not in ("relative", "absolute") else parse_tolerance(given)


def _not_negative(given: Any) -> Amount:
    if (amount := parse_amount(given)).number < 0:
        raise ValueError("cannot be negative.")
    return amount


def _allowance(given: Any) -> Amount:
    amount = _not_negative(given)
    if amount.percent and amount.number >= 100:
        raise ValueError("must be below 100%, or the test could never fail.")
    if not amount.percent and not amount.number.is_integer():
        raise ValueError(f"must be a whole number or a share such as 10%, not '{given}'.")
    return amount


def parse_rate(given: Any) -> float:
    """Parse a small probability, such as `1%` or `0.01`."""
    if not 1e-4 <= (rate := parse_amount(given).of(1)) <= 0.25:
        raise ValueError(f"must lie between 0.01% and 25%, as 1% and 0.01 do, not '{given}'.")
    return rate


def all_inside(patterns: list[str]) -> list[str]:
    for each in patterns:
        if not each.strip("./") or each.startswith("/") or ".." in each.split("/"):
            raise ValueError(f"must name files inside its folder, not '{each}'.")
        if any("**" in part and part != "**" for part in each.split("/")):
            raise ValueError(f"can have ** only for whole folders, as in **/*.pdb, not '{each}'.")
    return patterns


def _positive(number: float) -> float:
    if number <= 0:
        raise ValueError("must be more than zero.")
    return number


def _as_list(given: Any) -> Any:
    if given is None:
        return []
    return [given] if isinstance(given, str) else given


def _as_lines(given: Any) -> Any:
    is_lines = isinstance(given, list) and all(isinstance(line, str) for line in given)
    return "\n".join(given) if is_lines else given


def _variables(given: Any) -> dict[str, str | None]:
    """`[NAME]` passes a variable on; `{NAME: value}` sets it."""
    variables: dict[str, str | None] = {}
    for item in given if isinstance(given, list) else [given]:
        variables |= item if isinstance(item, dict) else {str(item): None}
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or not isinstance(value, str | None):
            raise ValueError(f"must be [NAME, ...] or {{NAME: value}}, which '{name}' is not.")
        if _GITHUB_SECRET.fullmatch(name):
            raise ValueError(f"cannot name {name}: it is kept from the code under test. Remove it.")
    return variables


Duration = Annotated[float, BeforeValidator(parse_duration), AfterValidator(_positive)]
Size = Annotated[int, BeforeValidator(parse_size), AfterValidator(_positive)]
Tolerance = Annotated[Amount, PlainValidator(parse_tolerance)]
ToleranceOrParameter = Annotated[Amount | str, PlainValidator(_tolerance_or_name)]
Allowance = Annotated[Amount, PlainValidator(_allowance)]
Rate = Annotated[float, PlainValidator(parse_rate)]
Words = Annotated[list[str], BeforeValidator(_as_list)]
ShellLines = Annotated[str, BeforeValidator(_as_lines)]
Variables = Annotated[dict[str, str | None], PlainValidator(_variables)]
