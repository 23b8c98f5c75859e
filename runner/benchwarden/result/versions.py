"""The packages whose versions differ between two environments."""

from collections.abc import Sequence

from packaging.utils import canonicalize_name

from benchwarden.result.model import EnvironmentInfo, VersionChange
from benchwarden.words import listing

IMAGE = "the image"
NAMED_IN_VERDICT = 5


def versions_of(environment: EnvironmentInfo) -> dict[str, str]:
    """Version 0.1 stored names as their packages spell them."""
    found: dict[str, str] = {canonicalize_name(n): to for n, to in environment.packages.items()}
    others = {"python": environment.python, IMAGE: environment.image.rpartition(":")[2][:12]}
    return {name: to for name, to in others.items() if to} | found


def version_changes(old: EnvironmentInfo, new: EnvironmentInfo) -> list[VersionChange]:
    """Those that only one side has come last. The project's own version is left out."""
    before, after = versions_of(old), versions_of(new)
    names = sorted((before | after).keys() - {*old.own_packages, *new.own_packages})
    changes = [VersionChange(name=n, base=before.get(n), head=after.get(n)) for n in names]
    differing = (each for each in changes if each.base != each.head)
    return sorted(differing, key=lambda each: not (each.base and each.head))


def listed_versions(changes: Sequence[VersionChange], limit: int = NAMED_IN_VERDICT) -> str:
    return listing((each.text for each in changes), limit=limit)
