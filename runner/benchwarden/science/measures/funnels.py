"""Measures of how well a score picks out the models that are near the right answer."""

import numpy as np

from benchwarden.science.frame import Numbers, Undefined
from benchwarden.science.measures.summaries import mean

_CUTS: Numbers = np.array([0, 0.5, 1, 1.5, 2, 4])[:, None]
_ROUNDING = 1e-9  # 0.36 + 1 is less than 1.36 in floating point


def _boltzmann(score: Numbers, kt: float) -> Numbers:
    # Scores are taken relative to the best, or exp() would overflow for any real protein.
    return np.exp((float(score.min()) - score) / kt)


def nearness(rmsd: Numbers, width: float) -> Numbers:
    return np.exp(-((rmsd / width) ** 2))


def pnear(score: Numbers, rmsd: Numbers, width: float, kt: float) -> float:
    return mean(nearness(rmsd, width), _boltzmann(score, kt))


def weighted_rmsd(score: Numbers, rmsd: Numbers, kt: float) -> float:
    return mean(rmsd, _boltzmann(score, kt))


def energy_gap(score: Numbers, rmsd: Numbers, radius: float) -> float:
    beyond = score[rmsd > radius]
    if not len(beyond):
        raise Undefined(f"no row lies beyond the radius of {radius:g}")
    return float(beyond.min() - score.min())


def cuts(least_rmsd: Numbers | float) -> Numbers:
    """The RMSDs at which `discrimination` divides the rows, in a row for each cut."""
    return least_rmsd + _CUTS + _ROUNDING


def discrimination(score: Numbers, rmsd: Numbers) -> float:
    score = score - score.min()
    low, high = np.percentile(score, [5, 95])
    if low == high:
        raise Undefined("the 5th and 95th percentiles of the score are equal")
    insides = rmsd <= cuts(rmsd.min())
    gaps = [score[inside].min() - score[~inside].min() for inside in insides if not inside.all()]
    if not gaps:
        raise Undefined("every row has the same RMSD")
    return float(sum(gaps) / (high - low))


def capri(fnat: Numbers, lrms: Numbers, irms: Numbers) -> float:
    return float(capri_classes(fnat, lrms, irms).max())


def capri_classes(fnat: Numbers, lrms: Numbers, irms: Numbers) -> Numbers:
    if fnat.min() < 0 or fnat.max() > 1:
        raise Undefined("fnat must be a share between 0 and 1, not a percentage")
    classes = {
        3: (fnat >= 0.5) & ((lrms <= 1) | (irms <= 1)),
        2: (fnat >= 0.5) | (fnat >= 0.3) & ((lrms <= 5) | (irms <= 2)),
        1: (fnat >= 0.3) | (fnat >= 0.1) & ((lrms <= 10) | (irms <= 4)),
    }
    return np.select(list(classes.values()), list(classes)).astype(np.float64)
