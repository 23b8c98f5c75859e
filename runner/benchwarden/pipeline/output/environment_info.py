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
    if not (old.version and new.version and (old.folders or new.folders or new.image)):
        return []
    edited = " ".join(sides[0].declaration.dependencies ^ sides[1].declaration.dependencies)
    named = set(re.findall(r"[\w.-]+", edited.lower()))
    found = version_changes(_installed(old), _installed(new))
    return sorted(found, key=lambda each: each.name not in named)
