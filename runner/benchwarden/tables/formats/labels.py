"""Labelled numbers, such as `energy = -1.5 eV`. Together they are one row."""

import re
from itertools import islice

from benchwarden.tables.builder import Builder, TableError
from benchwarden.tables.limits import MAX_COLUMNS
from benchwarden.tables.table import Table
from benchwarden.tables.unit_names import leading_unit

_WHOLE_NUMBER = r"[-+−]?\.?\d[\d.]*+(?:[eEdD][-+]?\d++)?(?![^\s,;])"
# None of `1 234,5`, `1.5 x 10^-3`, `1, 2, 3` and `45 / 100` may be taken for its first word.
_GOES_ON = (
    r"(?:[ \xa0\u2009\u202f]\d{3}(?![\d.])| ?[x×*] ?10(?:\^|\*\*)?| [eE](?=[-+]\d)"
    rf"|(?:[,;]?[ \t]++|;)(?:(?:[-/x×*]|to|of)[ \t]++)?{_WHOLE_NUMBER})"
)
LABELLED = re.compile(
    r"(?m)(?:^[ \t]*+|[,;] |  )([^\s\d=:,#][^=:,\n]{0,60}?)[ \t]*+[=:][ \t]*+"
    rf"([-+−]?\.?\d(?>(?!\+-)[-+.,]*+\w|{_GOES_ON})*+\.?|-?(?i:nan|inf\w*)|\*+)"
    r"(?=\+/?-|±|(?:%|\([\d.]++\))?(?![^\s,;]))"
)
_UNCERTAINTY = re.compile(r"\([\d.]+\)|[ \t]*(?:\+/?-|±)[ \t]*[\d.]+(?:[eEdD][-+]?\d+)?")


def read_labels(text: str, source: str) -> Table:
    labelled = list(islice(LABELLED.finditer(text), MAX_COLUMNS + 1))  # one more is refused
    if not labelled:
        raise TableError("there is no line such as `energy = -1.5`.", source)
    names, cells = zip(*(found.groups() for found in labelled), strict=True)
    (builder := Builder(source)).add(names, cells, 1)
    table = Table(source, *builder.finish())
    table.units = {found[1]: unit for found in labelled if (unit := unit_after(text, found.end()))}
    return table


def unit_after(text: str, end: int) -> str:
    """The unit that follows the number which ends here, perhaps after its uncertainty."""
    rest = text[end : end + 100].partition("\n")[0]
    uncertainty = _UNCERTAINTY.match(rest)
    return leading_unit(rest[uncertainty.end() if uncertainty else 0 :].strip())
