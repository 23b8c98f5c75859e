"""The third level: every kind of input and output, and results that do not depend on chance."""

from functools import partial

from benchwarden.definitions.model_levels import Group
from benchwarden.errors import PlatformError
from benchwarden.models.columns import require_values
from benchwarden.models.findings import Check, Fault, Finding, Findings, quoted, skipped, warning
from benchwarden.models.formats import FORMATS, round_trip
from benchwarden.models.routes import Inputs, Route, Run, as_list
from benchwarden.models.sheets import Sheet
from benchwarden.models.subject import Subject
from benchwarden.words import counted, sentence

_WAYS_IN = {"str": "One input", "list": "A list", "csv": "A CSV"}
_TRIPS = {
    way: {
        form: Check(Group.FORMATS, f"{way}_{form}", f"{title} to {name}")
        for form, (name, _) in FORMATS.items()
    }
    for way, title in _WAYS_IN.items()
}
INVALID = Check(Group.ROBUSTNESS, "robustness_test", "One invalid input")
AGAIN = Check(Group.CONSISTENCY, "check_consistency_of_model_output", "Between two runs")
ORDER = Check(Group.CONSISTENCY, "check_independence_of_input_order", "In another order")
BATCH = Check(Group.CONSISTENCY, "check_independence_of_batch", "In other batches")
NUMBERS = Check(Group.ROUTES, "rmse_mean", "Numbers")
TEXTS = Check(Group.ROUTES, "string_similarity", "Text")
CONSISTENCY = (AGAIN, ORDER, BATCH, NUMBERS, TEXTS)
CHECKS = (INVALID, *(each for trips in _TRIPS.values() for each in trips.values()), *CONSISTENCY)

_LIST_LENGTH = 12
"""An example's three rows are too few for a rank correlation."""
_SLOW = 10
"""Seconds for each input of the example, from which only those inputs are used."""


class Shallow:
    def __init__(self, subject: Subject, findings: Findings, example: Run):
        self._subject = subject
        self._findings = findings
        inputs = subject.package.example_input.column(0)
        more = subject.inputs if example.seconds < _SLOW * len(inputs) else []
        self._inputs = list(dict.fromkeys([*inputs, *more[:_LIST_LENGTH]]))[:_LIST_LENGTH]

    def run(self) -> Sheet | None:
        """All but the invalid input. Gives the output for the list, if there is one."""
        subject, findings = self._subject, self._findings
        subject.request.tell("Trying one input, a list and a CSV")
        alone = self._trips("str", self._inputs[:1])
        whole = self._trips("list", self._inputs)
        self._trips("csv", subject.package.folder / subject.request.hub.files.example_input)
        if whole is None:
            return None
        subject.request.tell("Comparing runs")
        findings.judge(AGAIN, lambda: self._again(whole))
        if subject.varies_as:
            exempt = skipped(f"It is declared {subject.varies_as}, so its values may differ.")
            findings.update(dict.fromkeys((ORDER, BATCH), exempt))
        elif findings.hold(AGAIN):
            findings.judge(ORDER, lambda: self._reordered(whole))
            if alone is not None:
                findings.judge(BATCH, lambda: self._split(whole, alone))
        if findings.hold(AGAIN):
            with findings.blaming(NUMBERS, TEXTS):
                self._against_direct(whole)
        return whole

    def _output(self, inputs: Inputs, occasion: str, route: Route | None = None) -> Sheet:
        try:
            return self._subject.run(inputs, route).output
        except Fault as fault:
            raise fault.during(occasion) from None

    def _trips(self, way: str, inputs: Inputs) -> Sheet | None:
        package, given = self._subject.package, as_list(inputs)
        with self._findings.blaming(*_TRIPS[way].values()):
            output = self._output(inputs, f"With {counted(len(given), 'input')}")
            if way != "str":
                require_values(output, "the output")
            for form, check in _TRIPS[way].items():
                trip = partial(round_trip, form, package.columns, given, output)
                self._findings.judge(check, partial(trip, package.folder.parent))
            return output
        return None

    def _again(self, whole: Sheet) -> Finding:
        again = self._output(self._inputs, "In a second run")
        require_values(again, "the second run")
        if declared := self._subject.varies_as:
            values = "the same" if again == whole else "other"
            return Finding(f"Declared {declared}: the same columns and rows, with {values} values.")
        mend = "Fix its random seeds, or declare its Output Consistency as Variable."
        return self._subject.compare(whole, again, "Two runs", mend)

    def _reordered(self, whole: Sheet) -> Finding:
        if len(whole) < 2:
            return skipped("There is only one input.")
        # Neither a reversal nor a rotation, which a model's own could cancel.
        order = [*range(len(whole))[1::2], *range(len(whole))[::2][::-1]]
        output = self._output([self._inputs[at] for at in order], "In another order")
        mend = "Compute each row from its own input alone, and keep the order of the inputs."
        return self._subject.compare(whole.pick(order), output, "Two orders of the inputs", mend)

    def _split(self, whole: Sheet, alone: Sheet) -> Finding:
        if len(whole) < 2:
            return skipped("There is only one input.")
        rest = self._output(self._inputs[1:], "In a smaller batch")
        joined = Sheet(whole.names, alone.rows + rest.rows)
        mend = "Compute each row from its own input alone: do not scale or pad by the batch."
        return self._subject.compare(whole, joined, "One batch and two smaller ones", mend)

    def _against_direct(self, whole: Sheet) -> None:
        subject, request = self._subject, self._subject.request
        try:
            direct = self._output(self._inputs, "Run directly", subject.direct())
        except PlatformError as error:
            if not request.is_served:
                raise
            said = sentence(str(error).partition("\n")[0])
            finding = warning(f"run.sh cannot be run here. {said}", "Run the test where it can.")
        except Fault as fault:
            if not (request.is_served and request.permissive):
                raise
            finding = fault.as_warning()
        else:
            for check in (NUMBERS, TEXTS):
                self._findings.judge(check, partial(self._routes_agree, check, whole, direct))
            return
        self._findings.update(dict.fromkeys((NUMBERS, TEXTS), finding))

    def _routes_agree(self, check: Check, whole: Sheet, direct: Sheet) -> Finding:
        subject = self._subject
        columns = [c for c in subject.package.columns if c.is_numeric == (check is NUMBERS)]
        if not columns:
            return skipped("It has no such column.")
        if subject.varies_as:
            require_values(direct, "the direct run")
            return skipped(
                f"The same columns and rows. Declared {subject.varies_as}, it may differ."
            )
        route, mend = "batched", "Make it independent of the folder that it is started in."
        if subject.request.is_served:
            route, mend = "served", "Package and serve the model again, from these files."
        between = f"The {route} and the direct run"
        return subject.compare(whole, direct, between, mend, columns, may_permit=True)

    def with_invalid(self, whole: Sheet) -> Finding:
        subject, kind = self._subject, self._subject.input_kind
        if not (kind and kind.invalid):
            return skipped("The hub names no invalid input of this kind.")
        valid = [0, min(1, len(whole) - 1)]
        inputs = [self._inputs[valid[0]], kind.invalid, self._inputs[valid[1]]]
        mend = "Write a row of empty cells for an invalid input, and go on."
        try:
            output = self._output(inputs, f"With {quoted(kind.invalid)} among valid inputs")
            require_values(output.pick([0, 2]), "the valid inputs' rows")
            if not subject.varies_as:
                between = "Results with and without an invalid neighbour"
                subject.compare(whole.pick(valid), output.pick([0, 2]), between, mend)
        except Fault as fault:
            return warning(str(fault), mend)
        return Finding("The valid inputs beside it keep their results.")
