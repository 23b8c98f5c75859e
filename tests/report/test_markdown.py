import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchwarden.report.markdown import SUMMARY_BYTES, summary
from benchwarden.report.markup import code_block, document, reason_text, text
from benchwarden.result.model import FailedSample
from tests.support import pages
from tests.support.github.results import miss, result

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>&|~$!#@-+=.:1aé \n", "```", "<b>", "&amp;", "GH-1", "http://", "www."]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip)


@given(HOSTILE)
def test_any_words_show_as_typed_and_link_nowhere(words):
    for markdown in (text(words), f"| h |\n| - |\n| {text(words)} |"):
        tokens = GITHUB.parse(markdown)
        [shown] = [token for token in tokens if token.type == "inline"][-1].children

        assert tokens[0].type == ("table_open" if "\n" in markdown else "paragraph_open")
        assert shown.type == "text"
        assert shown.content.replace("\u2060", "") == " ".join(words.split())
        assert not re.search(r"@\w|#\d|\bGH-\d|://|\bwww\.|:\w+:", shown.content)


def test_a_proposed_key_can_be_copied_and_the_text_around_it_stays_text():
    key = r"read: {values: {e: '(?:#1)=(\S+)'}}"

    _, line, _ = MarkdownIt().parse(reason_text(f"`@ada` `{key}`` *now*", 200))

    assert [each.content for each in line.children] == ["`@\u2060ada` ", key, "` *now*"]
    assert not reason_text("Try `read: a | b`.", 200).count(" | ")  # it would end a table's cell


@given(HOSTILE)
def test_no_log_can_leave_its_fence(log):
    fence, *after = GITHUB.parse(f"{code_block(log)}\n\nafter")

    assert fence.content == log.strip("\n") + "\n"
    assert [token.content for token in after] == ["", "after", ""]


def test_a_document_drops_whole_blocks_to_fit_in_bytes():
    fitted = document(["é" * 50, code_block("é" * 50)], limit=200)

    assert fitted.startswith("é" * 50 + "\n\n*Cut short")
    assert "```" not in fitted


def test_the_one_miss_among_many_targets_comes_first():
    met = [miss(f"T{n}", value=0.9, outcome="met") for n in range(20_000)]

    written = summary(result(state="failed", metrics=[*met, miss("last", value=0.79999)]))

    rows = [line for line in written.splitlines() if line.startswith("|")]
    assert rows[2] == "| last | hit_rate | 0.79999 | ≥ 0.8 | ✗ missed |"
    assert "19,961 more values" in written
    assert len(written.encode()) < SUMMARY_BYTES


def test_a_failed_sample_shows_its_replay_command_seed_and_the_end_of_its_log():
    where = {"variant": "default", "target": "LJ13", "draw": 1, "sample": 4, "seed": 99}
    log = "start\n" + "x" * 9000 + "\nSegmentation fault"
    sample = FailedSample(**where, command="search --seed 99", reason="exit 139", log=log)

    written = summary(pages.result(state="script failed", failed_samples=[sample]))

    assert "Sample 4 of target LJ13, with seed 99" in written
    assert "`benchwarden replay benchwarden-results/folding --seed 99`" in written
    assert "Segmentation fault" in written
    assert "start" not in written


def test_a_first_draw_is_shown_only_if_a_second_one_decided():
    draws = [miss("redrawn", draws=(0.5, 0.25)), miss("kept", value=0.9, draws=(0.9, 0.7))]

    written = summary(result(metrics=draws))

    assert "| 0.25 (first draw 0.5) |" in written
    assert "| 0.9 |" in written


def test_a_command_can_be_copied_from_its_fence():
    command = "echo ${name##[a-z]}\n::not a workflow command"

    assert GITHUB.parse(code_block(command))[0].content == command + "\n"
