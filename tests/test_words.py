import json

import pytest

from benchwarden.words import without_addresses


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Ada, ada.l+x@mail.uni-x.ac.uk, 2026.", "Ada, #, 2026."),
        ("Ask ada@example.org.", "Ask #."),
        ("ada@example.org: why?", "#: why?"),
        ("a@example.org,b@example.org", "#,#"),
        ("Ada &lt;ada@example.org&gt;", "Ada &lt;#&gt;"),
        ('<a href="mailto:ada%40example.org">ada&#64;example.org</a>', '<a href="mailto:#">#</a>'),
        ("--mail-user='ADA@EXAMPLE.ORG'", "--mail-user='#'"),
        ("_jörg@universität.example_", "#_"),
        ("12345678@example.com", "#"),
        ("/home/ada@example.org/run", "/home/#/run"),
    ],
)
def test_an_address_is_replaced(text, shown):
    assert without_addresses(text) == shown.replace("#", "[mail address]")


@pytest.mark.parametrize(
    "text",
    [
        "git@host:repo git@example.org:lab/repo.git ssh://ada@example.org/repo",
        "ada@login.example.org:/scratch https://example.org/repo.git@release.next",
        "pkg@1.2.3 actions/checkout@v4.1 image@sha256:0a",
        "27000@server 27000@licences.example.org",
        "li@c60.xyz CO@Pt.fcc [C@@H](N)C.Cl CO2@MOF-5.cif Na@C60.mol2 logo@2x.png A@B.T",
        "@ada @lab/team.name @media",
    ],
)
def test_what_only_looks_like_an_address_stays(text):
    assert without_addresses(text) == text


@pytest.mark.parametrize("before", ["\n", "\t\n", "\\", "\\\n", '"', "\x1b", "é ", "é", "\\u00e9"])
def test_json_stays_valid(before):
    shown = json.loads(without_addresses(json.dumps(f"{before}ada@example.org\nnext")))
    assert shown.endswith("[mail address]\nnext")
    assert shown.startswith(before[0])
