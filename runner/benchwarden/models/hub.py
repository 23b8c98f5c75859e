"""A hub's conventions: where its models live, which files they have, and the rules for them.

Plain dataclasses, since importing pydantic would take longer than `--inspect` does.
"""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

BUILT_IN = Path(__file__).with_name("ersilia.yml")


@dataclass(frozen=True)
class Sources:
    owner: str
    bucket: str
    image: str
    port: int
    serve: str
    conda_channel: str


@dataclass(frozen=True)
class Files:
    script: str
    example_input: str
    example_output: str
    columns: str
    others: list[str]
    weights: str
    weights_elsewhere: str
    """A file that tells that the weights may be kept outside git."""


@dataclass(frozen=True)
class Layout:
    metadata: str
    install: str
    others: list[str] = dataclasses.field(default_factory=list)
    install_lines: list[str] = dataclasses.field(default_factory=list)
    """What a Dockerfile must say."""

    @property
    def files(self) -> list[str]:
        return [self.install, self.metadata, *self.others]


@dataclass(frozen=True)
class ColumnRules:
    types: list[str]
    directions: list[str]
    shortest_description: int


@dataclass(frozen=True)
class AgreementLimits:
    """How far two outputs may differ."""

    rmse: float
    relative_rmse: float
    """As a share of the root mean square of the column's own values."""
    spearman: float
    similarity: float
    exempt: dict[str, str]
    """Metadata that lets the values differ freely."""


@dataclass(frozen=True)
class Rule:
    field: str
    kind: Literal["text", "list", "id", "url", "date", "integer", "year", "amount", "any"] = "text"
    optional: bool = False
    vocabulary: str | None = None
    least: int | None = None
    most: int | None = None
    """Of a text's length, or of a whole number."""
    prefix: str = ""
    pattern: str | None = None
    expected: str | None = None
    """The pattern in words."""
    when: dict[str, str] = dataclasses.field(default_factory=dict)


@dataclass(frozen=True)
class InputKind:
    parts: list[list[str]]
    invalid: str | None = None


@dataclass(frozen=True)
class Hub:
    sources: Sources
    files: Files
    layouts: dict[str, Layout]
    columns: ColumnRules
    agreement: AgreementLimits
    metadata: dict[str, Rule]
    advice: dict[str, Rule]
    vocabularies: dict[str, list[str]]
    inputs: dict[str, InputKind]

    def with_sources(self, changes: dict[str, Any]) -> "Hub":
        return dataclasses.replace(self, sources=dataclasses.replace(self.sources, **changes))

    def layout_of(self, folder: Path) -> Layout:
        """By its metadata file; without one, the layout that it is nearest to."""
        layouts = list(self.layouts.values())
        marked = (layout for layout in layouts if (folder / layout.metadata).exists())
        return next(marked, None) or max(
            reversed(layouts), key=lambda each: sum((folder / f).exists() for f in each.files)
        )

    def required_files(self, layout: Layout) -> list[str]:
        files = self.files
        shared = [files.script, files.example_input, files.example_output, files.columns]
        return [*layout.files, *shared, *files.others]


def built_in_data() -> dict[str, Any]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    data: dict[str, Any] = yaml.load(BUILT_IN.read_bytes(), loader)
    return data


def load_hub(path: Path | None = None) -> Hub:
    if path:
        from benchwarden.models.hub_file import read_hub

        return read_hub(path)
    data = built_in_data()
    return Hub(
        sources=Sources(**data["sources"]),
        files=Files(**data["files"]),
        layouts={name: Layout(**each) for name, each in data["layouts"].items()},
        columns=ColumnRules(**data["columns"]),
        agreement=AgreementLimits(**data["agreement"]),
        metadata={key: Rule(**each) for key, each in data["metadata"].items()},
        advice={key: Rule(**each) for key, each in data["advice"].items()},
        vocabularies=data["vocabularies"],
        inputs={name: InputKind(**each) for name, each in data["inputs"].items()},
    )
