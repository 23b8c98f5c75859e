"""What a result says about the environment, and about how the base's differed."""

import re

from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.workspace import Prepared
from benchwarden.result.model import EnvironmentInfo, VersionChange
from benchwarden.result.versions import version_changes


def _installed(prepared: Prepared) -> EnvironmentInfo:
    versions = prepared.model_dump(include={"packages", "own_packages", "image"})
    return EnvironmentInfo(python=prepared.version, **versions)


def differences_from_base(runs: CommitRuns) -> list[VersionChange]:
    """Those that the change asked for come first."""
    if not (runs.base and runs.run.info.base):
        return []
    sides = runs.base.workspace, runs.head.workspace
    old, new = (each.prepared for each in sides)
    are_prepared = (old.version or old.image) and (new.version or new.image)
    if not (are_prepared and (old.folders or new.folders or old.image or new.image)):
        return []
    # An untrusted run makes each side its own image, and no two are the same to the byte.
    if sides[0].declaration.contents == sides[1].declaration.contents:
        old = old.model_copy(update={"image": new.image})
    edited = " ".join(sides[0].declaration.dependencies ^ sides[1].declaration.dependencies)
    named = set(re.findall(r"[\w.-]+", edited.lower()))
    found = version_changes(_installed(old), _installed(new))
    return sorted(found, key=lambda each: each.name not in named)
