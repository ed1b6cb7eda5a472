"""Precision, recall, F1 and average precision, with intervals; and how far raters agree."""

import math
import warnings
from itertools import combinations
from typing import NamedTuple

import numpy as np

LEVELS, RESAMPLES = 500, 1000


class Score(NamedTuple):
    """Over all held-out frames. NaN where a ratio has nothing to count. Intervals are of 95%."""

    behavior: str
    precision: float
    recall: float
    f1: float
    average_precision: float
    chance: float
    """The behaviour's share of the frames: the precision, and the average precision, of guessing."""
    annotated_s: float
    scored_s: float
    precision_low: float = math.nan
    precision_high: float = math.nan
    recall_low: float = math.nan
    recall_high: float = math.nan
    f1_low: float = math.nan
    f1_high: float = math.nan
    average_precision_low: float = math.nan
    average_precision_high: float = math.nan
    rater_f1: float = math.nan
    rater_kappa: float = math.nan
    """Between pairs of raters, where both judged."""


def tally(truth: np.ndarray, called: np.ndarray, probability: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(2, 2, LEVELS) seconds: by truth, by what was called, and by probability from the highest down."""
    level = LEVELS - 1 - (np.sqrt(probability) * (LEVELS - 1)).round().astype(int)
    return np.bincount((2 * truth + called) * LEVELS + level, seconds, 4 * LEVELS).reshape(2, 2, LEVELS)


def rater_tally(by_rater: np.ndarray) -> np.ndarray:
    """(4,) frames, over every pair of (raters, frames): neither, the second alone, the first alone, and both."""
    codes = [2 * first + second for first, second in combinations(by_rater, 2)]
    return sum((np.bincount(one[np.isfinite(one)].astype(int), minlength=4) for one in codes), np.zeros(4))


@np.errstate(invalid="ignore", divide="ignore")
def score(behavior: str, tallies: np.ndarray, raters: np.ndarray) -> Score:
    """From a `tally` for each unit that the intervals resample."""
    draws = np.random.default_rng(0).multinomial(len(tallies), np.full(len(tallies), 1 / len(tallies)), RESAMPLES)
    sums = np.tensordot(np.vstack([np.ones(len(tallies)), draws]), tallies, 1)
    hits, called, annotated = sums[:, 1, 1].sum(-1), sums[:, :, 1].sum((1, 2)), sums[:, 1].sum((1, 2))
    found, offered = sums[:, 1].sum(1), sums.sum((1, 2))
    average = np.nansum(found * found.cumsum(-1) / offered.cumsum(-1), axis=-1) / annotated
    figures = np.array([hits / called, hits / annotated, 2 * hits / (called + annotated), average])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        intervals = np.nanquantile(figures[:, 1:], [0.025, 0.975], axis=1).T.ravel()
    neither, second, first, both = raters
    kappa = (
        2
        * (both * neither - first * second)
        / ((both + first) * (first + neither) + (both + second) * (second + neither))
    )
    values = [*figures[:, 0], annotated[0] / sums[0].sum(), annotated[0], sums[0].sum(), *intervals]
    return Score(behavior, *np.round([*values, 2 * both / (2 * both + first + second), kappa], 6).tolist())
