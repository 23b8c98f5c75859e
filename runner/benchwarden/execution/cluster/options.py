"""Reading a platform's `options` as the submit command would, in each of their spellings."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

NAMES = "benchwarden finds each job by a name of its own. Remove it."
ARRAYS = "benchwarden packs samples into jobs itself. Remove it, and set the test's `samples`."
WAITS = "the submit command must return once the job is queued. Remove it."
NO_JOB = "no job would be submitted. Remove it; `run --dry-run` shows the submit command."
OUTPUT = "benchwarden reads each job's output in the state folder. Remove it."
SCRIPT = "the job must run benchwarden's own script. Remove it; shell lines belong in `setup`."
QUIET = "benchwarden needs the job's id from the submit command. Remove it."
REQUEUES = "a requeued job would repeat finished samples. Remove it; `retries` covers lost ones."
OWNER = "benchwarden looks only at your own jobs. Remove it."
STRAY = "it is no option, so it would be taken for the job's script. Remove it, or quote the value."


class Option(NamedTuple):
    name: str
    """The name with its dashes. It is empty for a word that belongs to no option."""
    value: str
    written: str


def words_of(options: Sequence[str]) -> list[str]:
    return [word for line in options for word in shlex.split(line)]


def read_options(
    words: Sequence[str], switches: Collection[str], long_names: Mapping[str, str]
) -> Iterator[Option]:
    """Read by getopt's rules. `switches` take no value, and `long_names` may be abbreviated."""
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word in ("-", "--") or not word.startswith("-"):
            yield Option("", word, word)
        elif word.startswith("--"):
            given, has_value, value = word.partition("=")
            name = next((to for long, to in long_names.items() if long.startswith(given)), given)
            if not (has_value or name in switches) and rest and not rest[0].startswith("-"):
                value = rest.pop(0)
            yield Option(name, value, word)
        else:
            yield from _short_options(word, rest, switches)


def _short_options(word: str, rest: list[str], switches: Collection[str]) -> Iterator[Option]:
    for end, letter in enumerate(word[1:], 2):
        if (name := f"-{letter}") not in switches:
            yield Option(name, word[end:] or (rest.pop(0) if rest else ""), word)
            return
        yield Option(name, "", word)


def read_whole_words(words: Sequence[str], values: Mapping[str, int]) -> Iterator[Option]:
    """Read options that are whole words. `values` says how many each takes, if not one."""
    rest = list(words)
    while rest:
        if not (word := rest.pop(0)).startswith("-"):
            yield Option("", word, word)
            continue
        taken: list[str] = []
        while rest and len(taken) < values.get(word, 1) and not re.match(r"-\D", rest[0]):
            taken.append(rest.pop(0))
        yield Option(word, " ".join(taken), word)


def last_value(options: Sequence[Option], name: str) -> str | None:
    return next((option.value for option in reversed(options) if option.name == name), None)
