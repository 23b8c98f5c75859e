"""How to cite a version: by whom, in which project, and at which address."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from benchwarden.report.site.entries import SiteEntry


@dataclass(frozen=True)
class Publisher:
    """What all citations of a site share."""

    project: str | None
    url: str | None

    def citation(self, entry: SiteEntry, folder: Path) -> str:
        """`folder` is the version's, from the site's root."""
        day = entry.started.date().isoformat()
        parts = [
            entry.author_names,
            entry.test + (f", a scientific test of {self.project}" if self.project else ""),
            f"Version {entry.version}, run on {day} at commit {entry.commit:.10}",
        ]
        address = f"{self.url or ''}{quote(folder.as_posix())}/"
        return ". ".join(filter(None, [*parts, address]))
