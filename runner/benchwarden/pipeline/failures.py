"""What failed samples mean for a test."""

from collections.abc import Iterator

from benchwarden.definitions.definition import Definition
from benchwarden.execution.worker import SampleKey
from benchwarden.pipeline.ledger import Ledger
from benchwarden.pipeline.verdict import Verdict
from benchwarden.result.state import State
from benchwarden.words import counted, listing, sentence

FAILURES_TO_GIVE_UP = 10


def failed_keys(test: Definition, ledger: Ledger) -> Iterator[SampleKey]:
    """In the planned order, the unexpected ones first."""
    for expected in (False, True):
        for key in ledger.planned:
            outcome = ledger.outcomes.get(key)
            if outcome and outcome.problem and (key.target in test.expected_failures) == expected:
                yield key


def count_expected(ledger: Ledger) -> int:
    return ledger.counts.failed - ledger.failed.total()


def unexpected_passes(test: Definition, ledger: Ledger) -> list[str]:
    listed = [key for key in ledger.planned if key.target in test.expected_failures]
    outcomes = ledger.outcomes
    unproven = {key.target for key in listed if key not in outcomes or outcomes[key].problem}
    return list(dict.fromkeys(key.target for key in listed if key.target not in unproven))


def always_fails(test: Definition, ledger: Ledger) -> bool:
    """Only once the verdict is certain, so that giving up never turns a test red."""
    return bool(_never_worked(ledger)) and ledger.failed.total() > _allowed(test, ledger)


def _never_worked(ledger: Ledger) -> list[str]:
    """The variants whose command, at some stage, has done nothing but fail."""
    return [
        variant
        for (origin, variant), count in ledger.failed.items()
        if count >= FAILURES_TO_GIVE_UP and not ledger.succeeded[origin, variant]
    ]


def failure_verdict(test: Definition, ledger: Ledger) -> Verdict | None:
    """The verdict if more samples failed than may."""
    failed, allowed = ledger.failed.total(), _allowed(test, ledger)
    if failed <= allowed:
        return None
    keys = [key for key in failed_keys(test, ledger) if key.target not in test.expected_failures]
    cause = f"Sample {keys[0].number} of {keys[0].target}: {ledger.outcomes[keys[0]].problem}"
    is_new_crash = test.keys.expected_failures is not None
    if len(ledger.outcomes) < len(ledger.planned):
        which = f" of {listing(_never_worked(ledger))}" if len(test.variants) > 1 else ""
        reason = f"The first samples{which} all failed, so the rest were not run."
    elif is_new_crash:
        targets = dict.fromkeys(key.target for key in keys)
        reason = f"{counted(len(targets), 'target')} newly failed: {listing(targets)}."
    else:
        may = f", and only {allowed:,} may" if allowed else ""
        reason = f"{failed:,} of {counted(len(ledger.planned), 'sample')} failed{may}."
    state = State.FAILED if is_new_crash else State.SCRIPT_FAILED
    return Verdict(state, f"{reason} {sentence(cause)}", retry_samples=not is_new_crash)


def _allowed(test: Definition, ledger: Ledger) -> int:
    return test.keys.allowed_failed_samples.count_of(len(ledger.planned))
