"""Which signals a classifier leans on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hpd_analysis.classifying.classifier import Classifier
from hpd_analysis.classifying.examples import Examples
from hpd_core.tables import write_table
from hpd_core.video.footage import spread_indices

SAMPLED_STEPS = 6000


def write_importance(
    folder: Path, tested: Sequence[Classifier], examples: Examples, folds: np.ndarray, names: list[str]
) -> None:
    """By how much each behaviour's held-out cross-entropy rises when a signal is held at its usual value."""
    signal_of = np.array([name.rpartition(":")[0].partition(": feature ")[0] for name in names])
    signals, some = list(dict.fromkeys(signal_of.tolist())), np.array(spread_indices(len(folds), SAMPLED_STEPS))
    losses = np.zeros((len(signals) + 1, len(tested[0].behaviors)))
    for fold, classifier in enumerate(tested):
        rows = some[folds[some] == fold]
        scaled, sign = classifier.scale.apply(examples.values[rows]), 1 - 2 * examples.labels[rows]
        hidden = [network.hidden(scaled) for network in classifier.networks]
        for at, columns in enumerate(signal_of == signal for signal in ["", *signals]):
            each = zip(classifier.networks, hidden, strict=True)
            odds = classifier.pooled([one.odds(own - scaled[:, columns] @ one.first[columns]) for one, own in each])
            losses[at] += np.logaddexp(0, np.nan_to_num(sign * odds, nan=-np.inf)).sum(axis=0)
    rises = (losses[1:] / (losses[0] + 1e-9) - 1).T.round(5)
    table = (
        (behavior, signals[at], rise[at])
        for behavior, rise in zip(tested[0].behaviors, rises, strict=True)
        for at in np.argsort(-rise)
    )
    write_table(folder / "importance.csv", ["behavior", "signal", "loss_rise"], table)
