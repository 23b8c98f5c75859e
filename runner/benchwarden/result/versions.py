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


def of_base(head: EnvironmentInfo) -> EnvironmentInfo:
    """The base's versions, which a result stores as differences. Its image's digest is short."""
    changed = {each.name: each.base or "" for each in head.differences}
    spelled: dict[str, str] = {canonicalize_name(name): name for name in head.packages}
    python, image = changed.get("python", head.python), changed.pop(IMAGE, head.image)
    if "python" not in spelled:  # only conda lists it as a package
        changed.pop("python", None)
    packages = head.packages | {spelled.get(name, name): to for name, to in changed.items()}
    packages = {name: to for name, to in packages.items() if to}
    return head.model_copy(update={"packages": packages, "python": python, "image": image})


def listed_versions(changes: Sequence[VersionChange], limit: int = NAMED_IN_VERDICT) -> str:
    return listing((each.text for each in changes), limit=limit)
