"""Tidy tables over a dataset's predictions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from hpd_analysis.annotations.annotations import Annotations
from hpd_analysis.predictions import Predictions, Total
from hpd_core.tables import write_table

STRETCH_S, STRETCHES, STRETCHES_EACH = 10.0, 20, 3
"""Those that are suggested for annotating: their length, how many, and the most from one recording."""


class Predicted(NamedTuple):
    name: str
    path: Path
    details: Mapping[str, str]
    annotations: Annotations | None


def write_summaries(folder: Path, recordings: Sequence[Predicted], columns: Sequence[str]) -> None:
    """Every recording's bouts and totals, with the lab's own `columns`; and where more annotation would help most."""
    bouts, totals, doubts = [], [], list[tuple]()
    for one in recordings:
        predictions, who = Predictions.load(one.path), [one.name, *map(one.details.get, columns)]
        bouts += [[*who, bout.behavior, bout.start, bout.stop] for bout in predictions.bouts()]
        totals += [[*who, *total] for total in predictions.totals()]
        doubts += [(one.name, *stretch) for stretch in doubtful_stretches(predictions, one.annotations)]
    write_table(folder / "bouts.csv", ["recording", *columns, "behavior", "start", "stop"], bouts)
    write_table(folder / "summary.csv", ["recording", *columns, *Total._fields], totals)
    header = ["recording", "start", "stop", "behavior", "doubt"]
    write_table(folder / "annotate_next.csv", header, sorted(doubts, key=lambda row: -row[-1])[:STRETCHES])


def doubtful_stretches(
    predictions: Predictions, annotations: Annotations | None
) -> Iterator[tuple[float, float, str, float]]:
    """Where nobody has judged, and the probabilities are nearest to even. Doubt is the mean entropy, in bits."""
    time, probability = predictions.time, predictions.probabilities
    doubt = np.nan_to_num(entr(probability) + entr(1 - probability)) / np.log(2)
    if annotations:
        doubt *= np.isnan(annotations.by_rater(time, predictions.behaviors, several=True)).all(axis=0)
    starts = np.unique(time // STRETCH_S, return_index=True)[1]
    sizes = np.diff(starts, append=len(time))
    means = np.add.reduceat(doubt, starts) / sizes.max()
    for at in np.argsort(-means.sum(axis=1))[:STRETCHES_EACH]:
        if (mean := round(float(means[at].mean()), 4)) > 0:
            first, last = time[[starts[at], starts[at] + sizes[at] - 1]].round(2)
            yield first, last, predictions.behaviors[means[at].argmax()], mean
