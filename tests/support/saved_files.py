"""The ways in which people save a file, as hypothesis strategies."""

import csv
import io
import unicodedata

from hypothesis import strategies as st

# Names that YAML, a spreadsheet, a shell or a reader of tables would take for something else.
TRAPS = ["1e10", "0123", "no", "1.10", "12:30", "2026-10-01", "0x1F", "NA", "true", "1_000"]
NAMES = st.lists(
    st.sampled_from([*TRAPS, "1abc", "café", "Ångström"]), min_size=1, max_size=4, unique=True
)
# Three decimals after a comma, as in 1,234, can be read in two ways.
NUMBERS = st.integers(-99_999, 99_999).map(lambda hundredths: hundredths / 100)


def decomposed(text):
    """The text with its accents as separate characters, as macOS may write them."""
    return unicodedata.normalize("NFD", text)


@st.composite
def saved(draw, text):
    """The bytes of a text, from any editor."""
    encodings = ["utf-8", "utf-8-sig", "utf-16"] + ["cp1252"] * (max(text) <= "ÿ")
    text = text.rstrip("\n") + draw(st.sampled_from(["\n", "\n\n\n"]))
    newline = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return text.replace("\n", newline).encode(draw(st.sampled_from(encodings)))


@st.composite
def exported(draw, header, rows, cases=(str, str.upper, str.title)):
    """The text of a table, from a spreadsheet in any country."""
    delimiter, mark = draw(st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,"]))
    lines = [list(map(draw(st.sampled_from(cases)), header))]
    for row in rows:
        lines.append([repr(c).replace(".", mark) if isinstance(c, float) else c for c in row])
        lines += draw(st.sampled_from([[], [], [[]], [[""] * len(header)]]))
    padding = [""] * (len(header) - 1)
    title = draw(st.sampled_from([[], [["Our benchmark"]], [["Our benchmark", *padding], []]]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows(title + lines)
    return file.getvalue()


def anything(*pieces):
    """Bytes at random, or these pieces of a format among its punctuation."""
    known = [*pieces, *",;:\t \"'#-{}[]\n\n\n", "1", "0,5", "é", "\xa0", "\u2028", "\0", "9" * 5000]
    return st.lists(st.sampled_from(known), max_size=20).map("".join).map(str.encode) | st.binary()
