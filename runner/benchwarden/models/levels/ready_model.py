"""A model that is ready to run, and what every run of it must keep to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from benchwarden.models.checks import CheckResult
from benchwarden.models.hub import InputKind
from benchwarden.models.levels.agreement import ValuesDiffer, agreement
from benchwarden.models.levels.inputs import read_inputs, standard_inputs
from benchwarden.models.levels.inspection import Package
from benchwarden.models.package.columns import (
    OutputColumn,
    require_names,
    require_rows,
    require_values,
)
from benchwarden.models.package.metadata import listed
from benchwarden.models.package.sheets import Sheet
from benchwarden.models.request import LoadedRequest
from benchwarden.models.routes.script import ModelInputs, ModelRun, Route, as_list

_MIN_INPUTS_FOR_A_VALUE = 10
"""A few inputs may all lie outside a model's domain, but not this many."""


@dataclass(frozen=True)
class ReadyModel:
    request: LoadedRequest
    package: Package
    route: Route
    """The way that its users take: served, or else called as a server would."""
    direct: Callable[[], Route]
    """Its `run.sh`, for which a served model's environment is built only when it is asked for."""
    as_job: Route | None = None

    @cached_property
    def input_kind(self) -> InputKind | None:
        """None for a model of pairs or sets, which the hub's single inputs would not fit."""
        dimension = self.package.metadata.get("Input Dimension")
        if isinstance(dimension, int) and dimension > 1:
            return None
        kinds, text = self.request.hub.inputs, listed(self.package.metadata, "Input")
        return next((kinds[name] for name in text if isinstance(name, str) and name in kinds), None)

    @cached_property
    def inputs(self) -> list[str]:
        """The user's, the hub's for this kind of model, or else the example's."""
        if self.request.inputs:
            return read_inputs(self.request.inputs)
        kind = self.input_kind
        return standard_inputs(kind) if kind else self.package.example_input.column(0)

    @property
    def varies_as(self) -> str | None:
        """What it is declared as, if that lets its values differ from run to run."""
        exempt = self.request.hub.agreement.exempt.items()
        return next((to for f, to in exempt if to in listed(self.package.metadata, f)), None)

    def run(self, inputs: ModelInputs, route: Route | None = None) -> ModelRun:
        """Raises unless there is a row of the declared columns for each input."""
        run = (route or self.route)(inputs)
        require_names(run.output, self.package.columns, "the output")
        count = len(as_list(inputs))
        require_rows(run.output, self.package.columns, count, "the output")
        if count >= _MIN_INPUTS_FOR_A_VALUE:
            require_values(run.output, "the output")
        return run

    def compare(
        self,
        first: Sheet,
        second: Sheet,
        between: str,
        fix: str,
        columns: Sequence[OutputColumn] = (),
        is_permittable: bool = False,
    ) -> CheckResult:
        limits = self.request.hub.agreement
        try:
            return agreement(first, second, columns or self.package.columns, limits, between, fix)
        except ValuesDiffer as fault:
            if is_permittable and self.request.permissive:
                return fault.as_warning()
            raise
