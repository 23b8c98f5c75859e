"""What `read` and `by` mean for the rows that each metric is measured on."""

from collections.abc import Collection
from dataclasses import replace

from benchwarden.definitions.metrics import Derived, Metric, metric_error
from benchwarden.definitions.schema import TestKeys
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.science.measures.measure import bind
from benchwarden.tables.formats.junit import CASE, PASSED
from benchwarden.tables.names import USAGE_COLUMNS


def with_suite_defaults(keys: TestKeys) -> TestKeys:
    """A suite with no metrics has nothing noisy: each case passes or fails."""
    is_plain = keys.read.is_suite and not (keys.metrics or "deterministic" in keys.model_fields_set)
    return keys.model_copy(update={"deterministic": True}) if is_plain else keys


def with_row_rules(
    metrics: dict[str, Metric],
    keys: TestKeys,
    derived: Derived,
    parameters: Collection[str],
    file: YamlFile,
) -> dict[str, Metric]:
    is_suite, found = keys.read.is_suite, dict(metrics)
    if is_suite:
        if PASSED in metrics:
            raise metric_error(file, PASSED, "a suite has this metric already. Rename it.")
        share = bind("mean", {"column": PASSED})
        found[PASSED] = Metric(PASSED, share, "higher", cutoff_direction="higher")
    for name, metric in found.items():
        if not metric.measure or not metric.inputs(derived).isdisjoint(USAGE_COLUMNS):
            continue
        if metric.over == "targets":
            if is_suite:
                problem = "to measure all cases of a suite together, say `over: rows`."
                raise metric_error(file, name, problem, "over")
            continue
        if is_suite and not metric.over:
            metric = replace(metric, over="rows", by=CASE, is_by_case=True)
        found[name] = replace(
            metric,
            is_by_column=metric.by is not None and metric.by not in parameters,
            skips_empty=is_suite or keys.read.missing == "skip",
        )
    return found
