"""The result of a test that a change deletes or keeps from running."""

from benchwarden.definitions.catalog import Dropped
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.comparison import DefinitionEdits
from benchwarden.result.model import Result
from benchwarden.result.next_steps import with_next_steps
from benchwarden.result.ranked_findings import finding_text, rank, state_of
from benchwarden.result.state import State
from benchwarden.words import sentence, without_addresses


def dropped_result(test: Dropped, run: RunContext) -> Result:
    goalposts = DefinitionEdits(unjudged=[test.edit])
    accepted = [
        entry.model_copy(update={"reason": without_addresses(entry.reason)})
        for entry in test.accepted
        if test.edit in entry.edits
    ]
    found = rank([], [], goalposts=goalposts, accepted=accepted)
    state, edit = state_of(found), finding_text(found[0])
    if state is State.ACCEPTED:
        reason = f"{sentence(accepted[-1].reason)} This is accepted: {edit}"
    else:
        reason = f"{edit} What the base judged there is no longer judged."
    result = Result(
        test=test.name,
        state=state,
        reason=reason,
        run=run.info,
        goalposts=goalposts,
        accepted=accepted,
    )
    return with_next_steps(result, str(run.settings.out), run.settings.workflow)
