"""The commands, paths and links in the manual's text are real."""

import re
import shlex
import subprocess
from importlib.util import find_spec
from itertools import takewhile
from posixpath import normpath
from urllib.parse import urlsplit

import pytest
from typer.main import get_command

from benchwarden.cli.main import app
from benchwarden_app.cli import commands
from tests.docs.manual import PAGES, anchors, blocks, links, spans
from tests.public.surface import kept
from tests.support.tools import ROOT

PROGRAMS = {"benchwarden": get_command(app), "benchwarden-app": get_command(commands)}
COMMANDS = PROGRAMS["benchwarden"].commands
MAKEFILE = (ROOT / "Makefile").read_text(encoding="utf-8")
OTHERS_FLAGS = {"--nice", "--exclusive", "--share", "--no-deps", "--extra-index-url"}
"""Slurm's, the benchmarks' and pip's."""


def flags_in(words):
    found = (re.match(r"\[?(--?[a-z][\w-]*)", word) for word in words)
    return {flag[1] for flag in found if flag}


def flags_of(command):
    return {"--help", *(flag for each in command.params for flag in each.opts)}


def is_real(code):
    """False if it is a command, a flag or a path of this project that does not exist."""
    if module := re.search(r"python -m (tests\.\S+)", code):
        return bool(find_spec(module[1]))
    if target := re.fullmatch(r"make ([a-z]+)", code):
        return f"\n{target[1]}:" in MAKEFILE
    if re.fullmatch(r"(runner|app|docs|tests|\.ci)/[^A-Z ]*", code):
        return (ROOT / code).exists()
    if call := re.match(r"(?:[A-Z_]+=\S+ )*(benchwarden(?:-app)? [^/].*)", code):
        return _parses(*shlex.split(call[1], comments=True))
    first, *rest = code.split()
    if first in COMMANDS and flags_in(rest):
        return _parses("benchwarden", first, *rest)
    if first.startswith("--"):
        known = [flags_of(each) for top in PROGRAMS.values() for each in top.commands.values()]
        return flags_in([first]) <= OTHERS_FLAGS.union(*known)
    return True


def _parses(program, *words):
    command = PROGRAMS[program]
    for name in takewhile(lambda word: not word.startswith("-"), words[:1]):
        command = command.commands.get(name)
    return bool(command) and flags_in(words) <= flags_of(command)


def leads_somewhere(link, folder=ROOT, page=None):
    address = urlsplit(link)
    file = (folder / address.path).resolve() if address.path else ROOT / page
    return file.exists() and (not address.fragment or address.fragment in anchors(file))


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_flags_and_paths_of_a_page_exist(page):
    shell = [block for block in blocks(page) if block.language == "sh"]
    lines = [line for block in shell for line in block.text.splitlines()]
    assert [code for code in spans(page) + lines if not is_real(code)] == []


@pytest.mark.parametrize(
    "code",
    [
        "benchwarden rum",
        "benchwarden check --base main",
        "A=1 benchwarden-app serve [--prot N]",
        "replay --sede 1",
        "--max-weight TIME",
        "make tests",
        ".venv/bin/python -m tests.benchmarks.none",
        "tests/none/",
    ],
)
def test_a_slip_in_the_text_is_noticed(code):
    assert not is_real(code)


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_the_links_of_a_page_lead_somewhere(page):
    inner = [link for link in links(page) if not urlsplit(link).scheme]
    assert [link for link in inner if not leads_somewhere(link, (ROOT / page).parent, page)] == []


@pytest.mark.parametrize("page", PAGES)
def test_no_two_headings_of_a_page_share_an_address(page):
    assert sorted(anchors(page)) == sorted(set(anchors(page)))


def test_the_manual_names_every_key_of_the_files_that_people_write():
    named = {word for page in PAGES for code in spans(page) for word in re.findall(r"\w+", code)}
    keys = (re.fullmatch(r"(?:test|benchwarden)\.yml (?:\S+\.)?(\w+)", fact) for fact in kept())
    assert {key[1] for key in keys if key} - named == set()


def test_the_index_links_every_page():
    linked = {normpath(f"docs/{link}") for link in links("docs/README.md")}
    assert set(PAGES) - linked == {"README.md", "docs/README.md"}


def test_the_path_for_newcomers_can_be_read_in_twenty_minutes():
    pages = [ROOT / "docs" / link for link in links("docs/README.md")[:3]]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= 4000


def test_the_pages_that_messages_templates_and_comments_name_exist():
    search = ["git", "grep", "-IhoE", r"docs/[a-z.-]+\.(md|json)(#[a-z0-9_-]+)?"]
    named = subprocess.check_output([*search, "--", ":!tests", ":!docs"], cwd=ROOT, text=True)
    assert [link for link in set(named.split()) if not leads_somewhere(link)] == []


def test_the_figures_name_every_benchmark_and_no_other():
    real = {file.stem for file in (ROOT / "tests/benchmarks").glob("*.py")}
    real = {"study", *real} - {"__init__", "instant_samples", "measurement"}
    text = (ROOT / "docs/figures.md").read_text(encoding="utf-8")
    named = re.findall(r"^(?:#.*\(|\| )?`(\w+)`(?:\)$| \| | really)", text, re.MULTILINE)
    assert set(named) == real
