"""The key `structures`, which keeps the best-scoring structures and draws them."""

import glob
import re
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from benchwarden.definitions.command import Parameters, as_text
from benchwarden.definitions.values import all_inside
from benchwarden.definitions.yaml_file import Schema

REFERENCE_PLACEHOLDERS = ("target", "test", "source")

_PLACEHOLDER = re.compile(r"\{([^\W\d][\w.-]*)\}")
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class StructureKeys(Schema):
    file: Annotated[_Text, AfterValidator(lambda name: all_inside([name])[0])]
    reference: _Text
    score: _Text | None = None
    better: Literal["lower", "higher"] = "lower"
    align: bool = True

    def file_pattern(self, text_of: Callable[[str], str | None]) -> str:
        """The glob for a sample's file. A name that has no text yet stands for any."""

        def filled(found: re.Match[str]) -> str:
            return "*" if (text := text_of(found[1])) is None else glob.escape(text)

        return _PLACEHOLDER.sub(filled, self.file)

    def reference_path(self, values: Parameters) -> str:
        return _PLACEHOLDER.sub(lambda at: as_text(values.get(at[1], at[0])), self.reference)

    @property
    def reference_names(self) -> list[str]:
        return _PLACEHOLDER.findall(self.reference)
