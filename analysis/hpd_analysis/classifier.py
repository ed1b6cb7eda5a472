"""A boosted-tree detector per behaviour, so that behaviours may overlap or be absent."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import skops.io
from sklearn.ensemble import HistGradientBoostingClassifier

from hpd_analysis.classifier_manifest import DETECTORS, ClassifierManifest, Score
from hpd_analysis.features import Features, moving_mean
from hpd_analysis.settings import BehaviorSettings
from hpd_core.errors import InputError
from hpd_core.files import atomic_output
from hpd_core.video.footage import spread_indices

TREE_TYPE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"

Detector: TypeAlias = HistGradientBoostingClassifier | float
"""A plain number is the answer for a behaviour that was always, or never, seen in training."""


@dataclass(frozen=True)
class Classifier:
    behaviors: list[str]
    detectors: list[Detector]
    keypoints: str
    """The fingerprint of the keypoints that it understands."""
    smoothing_s: float

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        behaviors: Sequence[str],
        keypoints: str,
        settings: BehaviorSettings,
    ) -> "Classifier":
        """`values` is (frames, features) and `labels` is 0 or 1, (frames, behaviors)."""
        detectors = [_fit_detector(values, column, settings.seed) for column in labels.T]
        return cls(list(behaviors), detectors, keypoints, settings.smoothing_s)

    def probabilities(self, features: Features) -> np.ndarray:
        """(frames, behaviors); NaN where the animal was not found."""
        if features.keypoints != self.keypoints:
            raise InputError(
                f"The classifier knows the keypoints of model {self.keypoints}, but this trajectory comes from model "
                f"{features.keypoints}. Track with the classifier's model, or fit a new classifier."
            )
        raw = np.full((len(features.time), len(self.behaviors)), np.nan)
        if features.found.any():
            values = features.values[features.found].astype(float)
            for column, detector in enumerate(self.detectors):
                raw[features.found, column] = (
                    detector if isinstance(detector, float) else detector.predict_proba(values)[:, 1]
                )
        return np.where(np.isnan(raw), np.nan, moving_mean(raw, features.time, self.smoothing_s).clip(0, 1))

    def save(self, folder: Path, recordings: list[str], held_out_unit: str, scores: list[Score]) -> None:
        """Store it with what it was fitted on and how well it did."""
        with atomic_output(folder / DETECTORS) as scratch:
            skops.io.dump(self.detectors, scratch, compression=zipfile.ZIP_DEFLATED)
        ClassifierManifest(self.behaviors, self.keypoints, self.smoothing_s, recordings, held_out_unit, scores).write(
            folder
        )

    @classmethod
    def load(cls, folder: Path) -> "Classifier":
        manifest = ClassifierManifest.read(folder)
        try:
            detectors = skops.io.load(folder / DETECTORS, trusted=[TREE_TYPE])
            if len(detectors) != len(manifest.behaviors) or not all(map(_is_sound, detectors)):
                raise ValueError("its trees are malformed")
        except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{folder}: is not a whole hpd classifier ({error}). Copy or fit it again.") from error
        return cls(manifest.behaviors, detectors, manifest.keypoints, manifest.smoothing_s)


def _fit_detector(values: np.ndarray, labels: np.ndarray, seed: int) -> Detector:
    if labels.min() == labels.max():
        return float(labels[0])
    # Thin the commoner class halfway to balance: rare behaviours are found without being called everywhere.
    # Class weights would do the same, but make scikit-learn's binning over ten times slower than the fit.
    rare, common = sorted((np.flatnonzero(labels == value) for value in (0, 1)), key=len)
    rows = np.r_[rare, common[spread_indices(len(common), round(np.sqrt(len(rare) * len(common))))]]
    detector = HistGradientBoostingClassifier(
        max_iter=80,
        max_leaf_nodes=15,
        max_features=0.2,
        max_bins=63,
        l2_regularization=1,
        early_stopping=False,
        random_state=seed,
    )
    return detector.fit(values[rows], labels[rows].astype(int))


def _is_sound(detector: object) -> bool:
    """scikit-learn follows a tree's indices unchecked, so those from a file are checked here."""
    if not isinstance(detector, HistGradientBoostingClassifier):
        return isinstance(detector, float)
    for tree in (tree for trees in detector._predictors for tree in trees):
        at = np.flatnonzero(tree.nodes["is_leaf"] == 0)
        splits = tree.nodes[at]
        children, feature = np.stack([splits["left"], splits["right"]]), splits["feature_idx"]
        in_range = (at < children) & (children < len(tree.nodes)) & (feature >= 0) & (feature < detector.n_features_in_)
        if not len(tree.nodes) or not in_range.all() or splits["is_categorical"].any():
            return False
    return detector._preprocessor is None
