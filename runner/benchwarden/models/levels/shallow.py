"""The third level: every kind of input and output, and results that do not depend on chance."""

from functools import partial

from benchwarden.definitions.model.checks import Group, ModelCheck
from benchwarden.errors import PlatformError
from benchwarden.models.checks import CheckResult, CheckResults, Fault, quoted, skipped, warning
from benchwarden.models.levels.formats import FORMATS, round_trip
from benchwarden.models.levels.ready_model import ReadyModel
from benchwarden.models.log import say
from benchwarden.models.package.columns import require_values
from benchwarden.models.package.sheets import Sheet
from benchwarden.models.routes.inputs import ModelInputs, as_list
from benchwarden.models.routes.script import ModelRun, Route
from benchwarden.words import counted, sentence

_INPUT_FORMS = {"str": "One input", "list": "A list", "csv": "A CSV"}
_ROUND_TRIPS = {
    way: {
        form: ModelCheck(Group.FORMATS, f"{way}_{form}", f"{title} to {name}")
        for form, (name, _) in FORMATS.items()
    }
    for way, title in _INPUT_FORMS.items()
}
INVALID = ModelCheck(Group.ROBUSTNESS, "robustness_test", "One invalid input")
AGAIN = ModelCheck(Group.CONSISTENCY, "check_consistency_of_model_output", "Between two runs")
ORDER = ModelCheck(Group.CONSISTENCY, "check_independence_of_input_order", "In another order")
BATCH = ModelCheck(Group.CONSISTENCY, "check_independence_of_batch", "In other batches")
NUMBERS = ModelCheck(Group.ROUTES, "rmse_mean", "Numbers")
TEXTS = ModelCheck(Group.ROUTES, "string_similarity", "Text")
CONSISTENCY = (AGAIN, ORDER, BATCH, NUMBERS, TEXTS)
_FORMAT_CHECKS = [each for checks in _ROUND_TRIPS.values() for each in checks.values()]
CHECKS = (INVALID, *_FORMAT_CHECKS, *CONSISTENCY)

_LIST_LENGTH = 12
"""An example's three rows are too few for a rank correlation."""
_SLOW_SECONDS = 10
"""If the example takes this long for each input, no inputs are added to its own."""


class Shallow:
    def __init__(self, model: ReadyModel, results: CheckResults, example: ModelRun):
        self._model = model
        self._results = results
        inputs = model.package.example_input.column(0)
        more = model.inputs if example.seconds < _SLOW_SECONDS * len(inputs) else []
        self._inputs = list(dict.fromkeys([*inputs, *more[:_LIST_LENGTH]]))[:_LIST_LENGTH]

    def run(self) -> Sheet | None:
        """Run all checks but the invalid input. Return the output for the list, if there is one."""
        model, results = self._model, self._results
        say("Trying one input, a list and a CSV")
        alone = self._round_trips("str", self._inputs[:1])
        whole = self._round_trips("list", self._inputs)
        self._round_trips("csv", model.package.folder / model.request.hub.files.example_input)
        if whole is None:
            return None
        say("Comparing runs")
        results.judge(AGAIN, lambda: self._again(whole))
        if model.varies_as:
            exempt = skipped(f"It is declared {model.varies_as}, so its values may differ.")
            results.update(dict.fromkeys((ORDER, BATCH), exempt))
        elif results.are_ok(AGAIN):
            results.judge(ORDER, lambda: self._reordered(whole))
            if alone is not None:
                results.judge(BATCH, lambda: self._split(whole, alone))
        if results.are_ok(AGAIN):
            with results.catching(NUMBERS, TEXTS):
                self._against_direct(whole)
        return whole

    def _output(self, inputs: ModelInputs, occasion: str, route: Route | None = None) -> Sheet:
        try:
            return self._model.run(inputs, route).output
        except Fault as fault:
            raise fault.during(occasion) from None

    def _round_trips(self, way: str, inputs: ModelInputs) -> Sheet | None:
        package, given = self._model.package, as_list(inputs)
        with self._results.catching(*_ROUND_TRIPS[way].values()):
            output = self._output(inputs, f"With {counted(len(given), 'input')}")
            if way != "str":
                require_values(output, "the output")
            for form, check in _ROUND_TRIPS[way].items():
                trip = partial(round_trip, form, package.columns, given, output)
                self._results.judge(check, partial(trip, package.folder.parent))
            return output
        return None

    def _again(self, whole: Sheet) -> CheckResult:
        again = self._output(self._inputs, "In a second run")
        require_values(again, "the second run")
        if declared := self._model.varies_as:
            values = "the same" if again == whole else "other"
            return CheckResult(f"Declared {declared}: the same columns and rows, {values} values.")
        fix = "Fix its random seeds, or declare its Output Consistency as Variable."
        return self._model.compare(whole, again, "Two runs", fix)

    def _reordered(self, whole: Sheet) -> CheckResult:
        if len(whole) < 2:
            return skipped("There is only one input.")
        # A reversal or a rotation could be cancelled by one that the model makes itself.
        order = [*range(len(whole))[1::2], *range(len(whole))[::2][::-1]]
        output = self._output([self._inputs[at] for at in order], "In another order")
        fix = "Compute each row from its own input alone, and keep the order of the inputs."
        return self._model.compare(whole.pick(order), output, "Two orders of the inputs", fix)

    def _split(self, whole: Sheet, alone: Sheet) -> CheckResult:
        if len(whole) < 2:
            return skipped("There is only one input.")
        rest = self._output(self._inputs[1:], "In a smaller batch")
        joined = Sheet(whole.names, alone.rows + rest.rows)
        fix = "Compute each row from its own input alone: do not scale or pad by the batch."
        return self._model.compare(whole, joined, "One batch and two smaller ones", fix)

    def _against_direct(self, whole: Sheet) -> None:
        model, request = self._model, self._model.request
        try:
            direct = self._output(self._inputs, "Run directly", model.script().direct)
        except PlatformError as error:
            if not request.is_served:
                raise
            text = sentence(str(error).partition("\n")[0])
            result = warning(f"run.sh cannot be run here. {text}", "Run the test where it can.")
        except Fault as fault:
            if not (request.is_served and request.permissive):
                raise
            result = fault.as_warning()
        else:
            for check in (NUMBERS, TEXTS):
                self._results.judge(check, partial(self._routes_agree, check, whole, direct))
            return
        self._results.update(dict.fromkeys((NUMBERS, TEXTS), result))

    def _routes_agree(self, check: ModelCheck, whole: Sheet, direct: Sheet) -> CheckResult:
        model = self._model
        columns = [c for c in model.package.columns if c.is_numeric == (check is NUMBERS)]
        if not columns:
            return skipped("It has no such column.")
        if model.varies_as:
            require_values(direct, "the direct run")
            return skipped(f"The same columns and rows. Declared {model.varies_as}, it may differ.")
        route, fix = "batched", "Make it independent of the folder that it is started in."
        if model.request.is_served:
            route, fix = "served", "Package and serve the model again, from these files."
        between = f"The {route} and the direct run"
        return model.compare(whole, direct, between, fix, columns, is_permittable=True)

    def with_invalid(self, whole: Sheet) -> CheckResult:
        model, kind = self._model, self._model.input_kind
        if not (kind and kind.invalid):
            return skipped("The hub names no invalid input of this kind.")
        valid = [0, min(1, len(whole) - 1)]
        inputs = [self._inputs[valid[0]], kind.invalid, self._inputs[valid[1]]]
        fix = "Write a row of empty cells for an invalid input, and go on."
        try:
            output = self._output(inputs, f"With {quoted(kind.invalid)} among valid inputs")
            require_values(output.pick([0, 2]), "the valid inputs' rows")
            if not model.varies_as:
                between = "Results with and without an invalid neighbour"
                model.compare(whole.pick(valid), output.pick([0, 2]), between, fix)
        except Fault as fault:
            return warning(str(fault), fix)
        return CheckResult("The valid inputs beside it keep their results.")
