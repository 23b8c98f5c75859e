"""Telling a physical unit from other words, and giving all its spellings one name."""

import re
import unicodedata
from functools import lru_cache

_PREFIXES = {
    "femto": "f",
    "pico": "p",
    "nano": "n",
    "micro": "u",
    "milli": "m",
    "centi": "c",
    "deci": "d",
    "kilo": "k",
    "mega": "M",
    "giga": "G",
    "tera": "T",
    "peta": "P",
    "": "",
}
# Each line has a symbol, and then its spellings in lower case, without a final s.
_WITH_PREFIXES = """
    s sec second
    m meter metre
    g gram
    eV ev electronvolt
    Ha ha hartree eh e_h
    Ry ry ryd rydberg
    J joule
    cal calorie
    mol mole
    M molar
    L l liter litre
    K kelvin
    Hz hz hertz
    Pa pascal
    bar
    N newton
    W watt
    Wh
    V volt
    A amp ampere
    C coulomb
    T tesla
    G gaus
    F farad
    S siemen
    Ω ohm
    Da dalton amu
    rad radian
    b barn
    B byte
    bit
    bp
    pc parsec
    yr year
    Jy
    Gy
    Sv
    Bq
    FLOP flop
    FLOPS
"""
_WITHOUT_PREFIXES = """
    % percent pct
    ‰ permille
    min minute
    h hr hour
    d day
    week wk
    Å ang angstrom angstroem ångström
    um micron
    bohr a0
    au a.u
    deg ° degree
    °C degc celsiu
    °F degf fahrenheit
    D debye
    k thousand
    million
    billion
    kT kbt
    kB
    KiB
    MiB
    GiB
    TiB
    atm
    torr
    mmHg
    psi
    erg
    ppm
    ppb
    dB
    mag
    arcsec
    arcmin
    mas
    Msun
    Mearth
    Mjup
    Rsun
    Rearth
    Rjup
    Lsun
    AU
    ly lightyear
    REU
    px pixel
    ft feet foot
    inch inche
    mile
    mph
    lb
    rpm
    fps
"""
_SYMBOLS: dict[str, str] = {}
_WORDS: dict[str, str] = {}
for _lines, _prefixes in ((_WITH_PREFIXES, _PREFIXES), (_WITHOUT_PREFIXES, {"": ""})):
    for _symbol, *_words in map(str.split, _lines.strip().splitlines()):
        for _long, _short in _prefixes.items():
            _SYMBOLS |= {_short + each: _short + _symbol for each in (*_words, _symbol)}
            _WORDS |= {_long + each: _short + _symbol for each in _words}
# A lone A is far more often an ångström than an ampere.
_SYMBOLS |= {"A": "Å", "KB": "kB", "Kcal": "kcal", "KJ": "kJ", "hrs": "h"}
_OTHER_WORDS = {"camp", "cry", "damp", "dev", "dry", "fry", "has", "mass"}

_ASCII = str.maketrans({"μ": "u", "−": "-", "·": " ", "⋅": " "})
_FACTOR = re.compile(
    r"[\s(\[]*+(?P<over>/|per\b)?[\s(*]*+(?P<name>a\.u\b\.?|a0|°?[^\W\d]++|[%‰°])"
    r"(?>(?:\^|\*\*)?\{?(?P<power>-?\d)\}?(?!\d))?+(?![\w']|-\w|\s*[=:])\)?(?:\.(?=\w))?"
)
_LONGEST = 60


@lru_cache(maxsize=1024)
def leading_unit(text: str) -> str:
    """The unit that the text starts with, as in `kcal mol-1 at 300 K`. Empty if there is none."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST]).translate(_ASCII)
    above: list[str] = []
    below: list[str] = []
    at, is_below, is_known = 0, False, False
    while found := _FACTOR.match(text, at):
        symbol = _symbol_of(found["name"])
        # Any word may be counted, as in `steps/s` or `eV per atom`.
        is_counted = found["over"] or (not at and text[found.end() :].lstrip()[:1] == "/")
        if not (symbol or is_counted) or (at and found[0].lstrip()[0] in "(["):
            break
        is_known |= bool(symbol)
        is_below |= bool(found["over"])
        power = found["power"] or "1"
        name = symbol or found["name"].lower().removesuffix("s")
        factors = below if is_below or power[0] == "-" else above
        factors.append(name if power[-1] == "1" else f"{name}^{power[-1]}")
        at = found.end()
    return "/".join(["*".join(above) or "1", *below]) if is_known else ""


def stated_unit(text: str) -> str:
    """Normalize text that can only be a unit. An unknown unit stays as it is written."""
    text = text.strip()
    text = text[1:-1].strip() if text[:1] + text[-1:] in ("()", "[]") else text
    return "" if text in ("-", "1") else leading_unit(text) or text[:_LONGEST]


def _symbol_of(name: str) -> str | None:
    name = name.rstrip(".")
    word = name.lower().removesuffix("s")
    if name.lower() in _OTHER_WORDS:
        return None
    if symbol := _SYMBOLS.get(name):
        return symbol
    # Letter case tells meV from MeV, but not Seconds from seconds.
    return (_WORDS.get(word) or _SYMBOLS.get(name.removesuffix("s"))) if len(word) > 1 else None
