"""The result of a test that a change deletes or keeps from running."""

from benchwarden.definitions.catalog import Dropped
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.comparison import Goalposts
from benchwarden.result.concluding import concluded
from benchwarden.result.model import Result
from benchwarden.result.ranking import rank, state_of, words_for
from benchwarden.result.state import State
from benchwarden.words import sentence, without_addresses


def dropped_result(test: Dropped, run: RunContext) -> Result:
    goalposts = Goalposts(unjudged=[test.edit])
    accepted = [
        entry.model_copy(update={"reason": without_addresses(entry.reason)})
        for entry in test.accepted
        if test.edit in entry.edits
    ]
    found = rank([], [], goalposts=goalposts, accepted=accepted)
    state, edit = state_of(found), words_for(found[0])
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
    return concluded(result, str(run.settings.out), run.settings.workflow)
