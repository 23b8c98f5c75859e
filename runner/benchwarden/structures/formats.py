"""The formats of structures, by the ends of files' names."""

import re

MAX_BYTES = 256_000_000

SUFFIXES = {
    **dict.fromkeys((".pdb", ".ent"), "pdb"),
    **dict.fromkeys((".cif", ".mmcif"), "cif"),
    ".pdbqt": "pdbqt",
    **dict.fromkeys((".sdf", ".mol"), "sdf"),
    **dict.fromkeys((".xyz", ".extxyz"), "xyz"),
}

# The PDB numbers an entry's assemblies, as in 1abc.pdb1.
_END = re.compile(r"(\.pdb(?=\d)|\.[a-z]+\b)\d*(\.(?:gz|xz|bz2))?$")


def format_of(name: str) -> str | None:
    found = _END.search(name.lower())
    return SUFFIXES.get(found[1]) if found else None


def usual_suffix(name: str) -> str:
    """Such as `.pdb.gz` for `1ABC.ENT.gz`. It is empty for an unknown format."""
    found = _END.search(name.lower())
    return f".{SUFFIXES[found[1]]}{found[2] or ''}" if found and found[1] in SUFFIXES else ""
