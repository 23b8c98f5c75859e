"""The inputs of a page that are not in `result.json`: rows, figures, sections and the readme."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from benchwarden.differences.plots import Plot
from benchwarden.result.files import FileCheck
from benchwarden.result.structures import BestStructure
from benchwarden.structures.overlay import Overlay

Columns = Mapping[str, NDArray[Any]]

SAMPLE_IDS = "(sample)"
"""The column with each row's sample. Without it, a metric with `per: sample` plots all rows."""


@dataclass(frozen=True)
class Figure:
    """An image that a script made."""

    path: Path
    caption: str
    base: "Figure | None" = None
    """The same figure as the base's scripts made it."""


@dataclass(frozen=True)
class MarkdownSection:
    """Markdown that a script wrote."""

    title: str
    markdown: str


@dataclass(frozen=True)
class DeclaredPlot:
    """An entry of the test's `plots`."""

    title: str
    kind: Literal["scatter", "series"]
    x: str
    y: str
    over: str | None
    variants: Mapping[str, Sequence[str]]
    """The variants of each target, or of `ALL`."""
    head: Callable[[str, str], Columns]
    base: Callable[[str, str], Columns] | None = None
    """Given a variant and a target, both return the columns, or raise why there are none."""


@dataclass(frozen=True)
class Evidence:
    folder: Path
    """The test directory: its readme, the readme's images and its citations."""
    draws: Callable[[str, str, str], Sequence[Columns]]
    """Given a metric, variant and target, it returns the measured columns of each draw.

    They are named as in the metric's options and hold all rows, before `top` picks some. For a
    metric with `over`, the column `target` names each row's target. It is empty without rows.
    """
    figures: Sequence[Figure] = ()
    sections: Sequence[MarkdownSection] = ()
    base: Callable[[str, str, str], Columns | None] = lambda metric, variant, target: None
    """The same for the base of a comparison, which has one draw. It returns None without rows."""
    head: Callable[[str, str, str], Columns | None] = lambda metric, variant, target: None
    """The head's rows that were compared with those, if it may have others too."""
    root: Path | None = None
    """The project's root. A readme may be a link only to a file inside it."""
    file_plots: Sequence[tuple[FileCheck, Plot]] = ()
    declared_plots: Sequence[DeclaredPlot] = ()
    overlays: Mapping[BestStructure, Overlay] = field(default_factory=dict)
