"""How large and how deep users' files may be. docs/files.md lists these."""

MAX_TABLE_BYTES = 256_000_000
MAX_LINES = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_LINES_ABOVE = 10_000
"""Of text above a table's header."""
MAX_TABLE_LINE = 1_000_000

MAX_TYPED_BYTES = 10_000_000
"""Of a file that a person types, as opposed to a table that a program writes."""
MAX_TYPED_LINE = 10_000

MAX_DEPTH = 20
"""Of YAML and JSON."""
MAX_YAML_VALUES = 500_000
