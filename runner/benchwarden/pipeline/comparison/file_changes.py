"""Makes a comparison's own verdict and words agree with what its files showed."""

from typing import get_args

from benchwarden.pipeline.comparison.analysis.summary import IDENTICAL, NOTHING_TO_JUDGE
from benchwarden.result.comparison import Comparison, Judgement
from benchwarden.result.file_phrases import file_finding, files_agree
from benchwarden.result.files import FileComparison, FileOutcome

_WORST_FIRST = get_args(Judgement)
_VERDICTS: dict[FileOutcome, Judgement] = {
    "unmatched": "regressed",
    "changed": "regressed",
    "undecided": "inconclusive",
    "no reference": "inconclusive",
    "accepted": "accepted",
}


def with_files(comparison: Comparison, files: FileComparison) -> Comparison:
    if comparison.base_problem:
        return comparison
    has_metrics = comparison.reason != NOTHING_TO_JUDGE
    verdict: Judgement = comparison.verdict if has_metrics else "unchanged"
    reason = comparison.reason.replace(IDENTICAL, "The metrics are identical.") * has_metrics
    behaviour = comparison.behaviour
    if worst := next(iter(files.checks), None):
        behaviour = "changed" if worst.outcome in ("changed", "accepted") else None
        if _WORST_FIRST.index(_VERDICTS[worst.outcome]) < _WORST_FIRST.index(verdict):
            verdict, reason = _VERDICTS[worst.outcome], file_finding(worst)
    else:
        reason = f"{reason} {files_agree(files)}".strip()
        if behaviour == "identical" and files.identical < files.compared:
            behaviour = None
    return comparison.model_copy(
        update={"verdict": verdict, "reason": reason, "behaviour": behaviour}
    )
