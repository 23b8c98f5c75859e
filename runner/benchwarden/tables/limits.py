"""How large and how deep users' files may be. docs/files.md lists these."""

MAX_TABLE_BYTES = 256_000_000
MAX_LINES = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_LINES_ABOVE = 10_000
"""Of text above a table's header."""
MAX_TABLE_LINE = 1_000_000
MAX_NAME_CHARACTERS = 10_000_000
"""Of all column names together. JSON repeats an outer key in the name of every inner one."""
MAX_JSON_VALUES = 10_000_000
"""Of one JSON object, which is parsed as a whole."""

MAX_RECORDS = 1_000_000
MAX_RECORD_CELLS = 10_000_000
"""Of rows that are held as a dict each: the parameters of targets, and what a script adds."""

MAX_TYPED_BYTES = 10_000_000
"""Of a file that a person types, as opposed to a table that a program writes."""
MAX_TYPED_LINE = 10_000

MAX_DEPTH = 20
"""Of YAML and JSON."""
MAX_YAML_VALUES = 500_000
MAX_YAML_KEY = 1024
"""YAML's own limit for a plain key. Each validation error holds a copy of the keys above it."""
