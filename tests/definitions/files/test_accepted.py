"""`accepted.yml` after people have edited it."""

from datetime import date

import pytest

from benchwarden.definitions.files.accepted import add_entry, new_entries, read_accepted
from benchwarden.result.acceptance import Acceptance, AcceptedChange

LOSS = AcceptedChange(metric="x", target="a", up_to=2)
OLD = Acceptance(reason="Softer", date=date(2026, 1, 1), run="first", changes=[LOSS])


@pytest.mark.parametrize(
    "edit",
    [
        {"run": None},
        {"date": date(2026, 1, 2), "reason": "Reworded"},
        {"changes": [LOSS.model_copy(update={"target": "renamed"})]},
    ],
)
def test_an_edited_entry_of_the_base_does_not_count_again(edit):
    assert new_entries([OLD.model_copy(update=edit)], [OLD]) == []


@pytest.mark.parametrize("kept", [[], [OLD]])
def test_the_same_loss_of_another_run_counts_once(kept):
    new = OLD.model_copy(update={"run": "second"})

    assert new_entries([*kept, new, new], [OLD]) == [new]


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("# Mine", []),
        ("# Mine\n[]", []),
        ("# Mine\n---\n", []),
        ("# Mine\n  - reason: A\n", ["A"]),
        ("---\n- reason: A  # Mine\n...\n", ["A"]),
        ('[{"reason": "A"},\n {"reason": "B"}]  # Mine', ["A", "B"]),
        ("\ufeff# Mine\r\n- reason: |\r\n    Å\r\n\r\n# The end", ["Å"]),
    ],
)
def test_an_entry_is_added_to_any_layout(tmp_path, text, reasons):
    (tmp_path / "accepted.yml").write_bytes(text.encode())

    path = add_entry(tmp_path, OLD)

    *before, added = read_accepted(tmp_path)
    assert ([each.reason for each in before], added) == (reasons, OLD)
    assert "# Mine" in path.read_text()
