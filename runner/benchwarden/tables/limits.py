"""How large and how deep users' files may be. docs/files.md lists these."""

from benchwarden.compression import MAX_UNPACKED_BYTES

MAX_TABLE_BYTES = MAX_UNPACKED_BYTES
MAX_LINES = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_LINES_ABOVE = 10_000  # lines of other text above a table's header
MAX_TABLE_LINE = 1_000_000
MAX_NAME_CHARACTERS = 10_000_000  # in all names, since JSON repeats an outer key in each inner one
MAX_JSON_VALUES = 10_000_000  # in one JSON object, which is parsed as a whole

# These limit rows that are held as a dict each: the parameters of targets, and a script's rows.
MAX_RECORDS = 1_000_000
MAX_RECORD_CELLS = 10_000_000

# These limit files that a person types, as opposed to tables that a program writes.
MAX_TYPED_BYTES = 10_000_000
MAX_TYPED_LINE = 10_000

MAX_DEPTH = 20  # levels of YAML or JSON
MAX_YAML_VALUES = 500_000
MAX_YAML_KEY = 1024  # YAML's limit for a plain key. Each validation error copies the keys above it.
