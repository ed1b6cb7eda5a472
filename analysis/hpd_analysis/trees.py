"""Boosted trees, grown by scikit-learn and kept as plain arrays, which outlast its versions and run no code."""

from dataclasses import dataclass

import numpy as np

NODE = np.dtype(
    [
        ("feature", "<i4"),
        ("threshold", "<f8"),
        ("missing_left", "?"),
        ("left", "<i4"),
        ("right", "<i4"),
        ("value", "<f8"),
    ]
)
"""A leaf has `feature` -1 and adds `value` to the log-odds. `left` and `right` count on from their parent."""


@dataclass(frozen=True)
class Trees:
    nodes: np.ndarray
    """(n,) NODE: one tree after another."""

    @classmethod
    def constant(cls, log_odds: float) -> "Trees":
        return cls(np.array([(-1, 0, False, 0, 0, log_odds)], NODE))

    @classmethod
    def grow(cls, values: np.ndarray, labels: np.ndarray, seed: int) -> "Trees":
        from sklearn.ensemble import HistGradientBoostingClassifier

        booster = HistGradientBoostingClassifier(
            max_iter=80,
            max_leaf_nodes=15,
            max_features=0.2,
            max_bins=63,
            l2_regularization=1,
            early_stopping=False,
            random_state=seed,
        ).fit(values, labels)
        pieces = [cls.constant(booster._baseline_prediction.item()).nodes]
        for (tree,) in booster._predictors:
            grown, at = tree.nodes, np.arange(len(tree.nodes))
            feature = np.where(grown["is_leaf"], -1, grown["feature_idx"])
            columns = [
                feature,
                grown["num_threshold"],
                grown["missing_go_to_left"],
                grown["left"] - at,
                grown["right"] - at,
            ]
            pieces.append(np.rec.fromarrays([*columns, grown["value"]], NODE))
        trees = cls(np.concatenate(pieces))
        if not np.allclose(trees.probability(values[:500].T), booster.predict_proba(values[:500])[:, 1]):
            raise RuntimeError("This version of scikit-learn lays out its trees in a way that hpd does not know.")
        return trees

    @property
    def is_constant(self) -> bool:
        return bool((self.nodes["feature"] < 0).all())

    def probability(self, columns: np.ndarray) -> np.ndarray:
        """(frames,) from (features, frames), which may hold NaN."""
        everyone, log_odds = np.arange(columns.shape[1]), np.zeros(columns.shape[1])
        arriving: dict[int, np.ndarray] = {}
        for at, (feature, threshold, missing_left, left, right, value) in enumerate(self.nodes.tolist()):
            frames = arriving.pop(at, everyone)  # a node that is nobody's child is a root
            if feature < 0:
                log_odds[frames] += value
            else:
                values, limit = columns[feature, frames], np.float64(threshold)
                goes_left = ~(values > limit) if missing_left else values <= limit
                arriving[at + left], arriving[at + right] = frames[goes_left], frames[~goes_left]
        return (1 + np.tanh(log_odds / 2)) / 2
