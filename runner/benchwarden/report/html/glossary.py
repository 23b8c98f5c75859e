"""The definition of each metric in words, for the list below a page's tables."""

from collections.abc import Mapping
from string import Formatter

from pydantic import JsonValue

from benchwarden.result.model import ALL, MetricInfo
from benchwarden.words import listing

_MEASURES = {
    "pnear": "PNear of {score} against {rmsd}, with λ = {lambda} and kT = {kT}: the share of the "
    "Boltzmann weight that lies within about λ of the reference, from 0 to 1",
    "weighted_rmsd": "The mean of {rmsd}, Boltzmann-weighted by {score} with kT = {kT}",
    "mean": "The mean of {column}",
    "median": "The median of {column}",
    "min": "The lowest {column}",
    "max": "The highest {column}",
    "sd": "The standard deviation of {column}",
    "quantile": "The {q} quantile of {column}",
    "fraction": "The share of rows with {column} {bound}",
    "count": "The number of rows with {column} {bound}",
    "energy_gap": "The best {score} where {rmsd} is beyond {radius}, minus the best of all",
    "discrimination": "The discrimination score: how far the best {score} at low {rmsd} lies "
    "from the best at high {rmsd}, summed over six cuts",
    "pearson": "Pearson's correlation of {x} and {y}",
    "spearman": "Spearman's rank correlation of {x} and {y}",
    "kendall": "Kendall's rank correlation of {x} and {y}",
    "r2": "The square of Pearson's correlation of {x} and {y}",
    "slope": "The slope of the least-squares line of {y} against {x}",
    "order": "The order of convergence of {y} in the step size ({x}), at the finest steps",
    "mae": "The mean absolute difference of {x} and {y}",
    "rmse": "The root-mean-square difference of {x} and {y}",
    "classified": "The share of rows in which {x} and {y} are both above {threshold}, both below "
    "its negative, or both between",
    "accuracy": "The share of rows in which {x} and {y} agree",
    "precision": "The share of a class's predictions in {x} that {y} confirms",
    "recall": "The share of a class's rows in {y} that {x} finds",
    "f1": "The harmonic mean of the precision and the recall of {x} as a predictor of {y}",
    "roc_auc": "The area under the ROC curve of {x} as a predictor of {y}",
    "sequence_recovery": "The share of equal positions in the sequences {x} and {y}",
    "kl_divergence": "The Kullback–Leibler divergence of the letter frequencies of {x} and {y}",
    "profile_similarity": "One minus the Jensen–Shannon divergence, in bits, of the letter "
    "frequencies of {x} and {y}",
    "capri": "The best CAPRI class by {fnat}, {lrms} and {irms}, from 0 (incorrect) to 3 (high)",
}
_OVER = {"targets": "Taken over a row per target", "rows": "Pools the rows of all targets"}


def definition(info: MetricInfo) -> str:
    info = _with_names(info)
    sentences = [_measure(info), selection(info), _modifiers(info)]
    if info.measure == "order" and "exact" in info.options:
        sentences.insert(1, f"The errors are the distances from {_text(info.options['exact'])}")
    if info.over:
        sentences.append(_OVER[info.over] + (f", for each {info.by}" if info.by else ""))
    if info.reference is not None:
        kind = "the parameter " if isinstance(info.reference, str) else ""
        reference = kind + _text(info.reference)
        reference += "" if info.uncertainty is None else f" ± {_text(info.uncertainty)}"
        sentences.append(f"The value shown is its distance from the reference, {reference}")
    if info.reference_variant:
        sentences.append(f"The value shown is its distance from that of {info.reference_variant}")
    if not info.tolerance and (info.reference_variant or info.uncertainty is not None):
        sentences.append("With no tolerance, it may be as far as the standard errors explain")
    if info.better == "same":
        sentences.append("It must stay the same: a change either way is a loss")
    elif info.better == "unknown":
        sentences.append("The test does not say which way is better, so a change is inconclusive")
    elif info.better != "none":
        sentences.append(f"{info.better.capitalize()} is better")
    if info.tolerance:
        kind = "the parameter " if "tolerance" in info.parameters else ""
        sentences.append(f"The tolerance is {kind}{info.tolerance}")
    sentences += [_values_of(info, key) for key in info.parameters]
    return " ".join(f"{sentence}." for sentence in sentences if sentence)


def parameters(info: MetricInfo) -> str:
    """The parameters that a reader needs beside the metric's name to interpret its values."""
    info = _with_names(info)
    if info.has_reference:
        return f"distance from {info.reference_variant or 'reference'}"
    if info.measure != "pnear":
        return ""
    return f"λ = {_text(info.options.get('lambda'))}, kT = {_text(info.options.get('kT'))}"


def selection(info: MetricInfo) -> str:
    """Which rows the metric keeps, if not all."""
    top = _with_names(info).options.get("top")
    meeting = f"rows where {info.where}" if info.where else ""
    if top is None:
        return meeting and f"Uses only the {meeting}"
    rows = "row" if top == 1 else f"{top} of the rows" if "%" in str(top) else f"{top} rows"
    each = f" of each {per}" if (per := info.options.get("per")) else ""
    among = meeting and f", among the {meeting}"
    return f"Uses only the best {rows}{each} by {info.options.get('score')}{among}"


def _modifiers(info: MetricInfo) -> str:
    drops_sign = info.options.get("magnitude") is True
    if "per" in info.options and "top" not in info.options:
        return (
            f"It is taken for each sample, and the {'sizes' if drops_sign else 'values'} averaged"
        )
    return "Its sign is dropped" if drops_sign else ""


def _with_names(info: MetricInfo) -> MetricInfo:
    """The definition with parameters' names in the place of their values."""
    names = dict(info.parameters)
    tolerance = names.pop("tolerance", info.tolerance)
    return info.model_copy(update={"options": info.options | names, "tolerance": tolerance})


def _values_of(info: MetricInfo, key: str) -> str:
    values = []
    for variant, of_variant in info.by_target.items():
        for target in [ALL] if ALL in of_variant else of_variant:
            place = "all targets" if target == ALL else target
            place += f" ({variant})" if len(info.by_target) > 1 else ""
            values.append(f"{_text(of_variant[target].get(key) or 0)} for {place}")
    return f"The parameter {info.parameters[key]} is {listing(values, limit=12)}"


def _measure(info: MetricInfo) -> str:
    if info.measure is None:
        return "A number that a script records"
    options = {key: _text(value) for key, value in info.options.items() if value is not None}
    phrase = _MEASURES.get(info.measure, "")
    words = options | {"bound": _bound(options)}
    if phrase and all(key in words for _, key, _, _ in Formatter().parse(phrase) if key):
        return phrase.format_map(words)
    keys = ", ".join(f"{key} = {value}" for key, value in options.items())
    return f"The measure {info.measure}" + (f", with {keys}" if keys else "")


def _bound(options: Mapping[str, str]) -> str:
    signs = {"above": "≥", "below": "≤"}
    return " and ".join(f"{sign} {options[key]}" for key, sign in signs.items() if key in options)


def _text(value: JsonValue) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
