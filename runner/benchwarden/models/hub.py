"""A hub's conventions: where its models live, which files they have, and the rules for them.

These are plain dataclasses, since building pydantic's models would slow `--inspect` down.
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
    online: dict[str, str]
    """A model whose metadata has one of these values asks a web service."""


@dataclass(frozen=True)
class Files:
    script: str
    example_input: str
    example_output: str
    columns: str
    others: list[str]
    weights: str
    weights_elsewhere: str
    """If this file exists, the weights may be kept outside git."""


@dataclass(frozen=True)
class Layout:
    metadata: str
    install: str
    others: list[str] = dataclasses.field(default_factory=list)
    install_lines: list[str] = dataclasses.field(default_factory=list)
    """The lines that a Dockerfile must have."""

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
    """The RMSE as a share of the root mean square of the column's values."""
    spearman: float
    similarity: float
    exempt: dict[str, str]
    """A model whose metadata has one of these values may differ freely."""


@dataclass(frozen=True)
class FieldRule:
    field: str
    kind: Literal["text", "list", "id", "url", "date", "integer", "year", "amount", "any"] = "text"
    optional: bool = False
    vocabulary: str | None = None
    least: int | None = None
    most: int | None = None
    """`least` and `most` bound a text's length, or an integer."""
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
    metadata: dict[str, FieldRule]
    advice: dict[str, FieldRule]
    vocabularies: dict[str, list[str]]
    inputs: dict[str, InputKind]

    def layout_of(self, folder: Path) -> Layout:
        """Choose the layout whose metadata file exists, or else the one with most files present."""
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


def built_in_hub() -> Hub:
    data = built_in_data()
    return Hub(
        sources=Sources(**data["sources"]),
        files=Files(**data["files"]),
        layouts={name: Layout(**each) for name, each in data["layouts"].items()},
        columns=ColumnRules(**data["columns"]),
        agreement=AgreementLimits(**data["agreement"]),
        metadata={key: FieldRule(**each) for key, each in data["metadata"].items()},
        advice={key: FieldRule(**each) for key, each in data["advice"].items()},
        vocabularies=data["vocabularies"],
        inputs={name: InputKind(**each) for name, each in data["inputs"].items()},
    )
