"""Parsing YAML files fetched from GitHub, with the runner's own parser."""

import tempfile
from functools import lru_cache
from pathlib import Path

from benchwarden.definitions.project import Settings
from benchwarden.definitions.yaml_file import YamlFile, read_yaml
from benchwarden.errors import UserError


def parse_yaml(content: bytes, name: str) -> YamlFile:
    """Parse a file's content. Errors, including those of later validation, name `name`."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(content)
        try:
            file = read_yaml(path)
        except UserError as error:
            raise UserError(error.problem, name, error.line) from None
    file.path = Path(name)
    return file


@lru_cache(maxsize=64)
def parse_settings(content: bytes, name: str = "benchwarden.yml of the default branch") -> Settings:
    return parse_yaml(content, name).parse(Settings)
