"""A boosted-tree detector per behaviour, so that behaviours may overlap or be absent."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpd_analysis.classifier_manifest import DETECTORS, ClassifierManifest, Score
from hpd_analysis.features import Features, moving_mean
from hpd_analysis.settings import BehaviorSettings
from hpd_analysis.trees import NODE, Trees
from hpd_core.errors import InputError
from hpd_core.files import atomic_output
from hpd_core.video.footage import spread_indices


@dataclass(frozen=True)
class Classifier:
    behaviors: list[str]
    detectors: list[Trees]
    keypoints: str
    """The fingerprint of the keypoints that it understands."""
    smoothing_s: float
    named: list[str]
    """The named points that it also needs."""

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        labels: np.ndarray,
        behaviors: Sequence[str],
        like: Features,
        settings: BehaviorSettings,
    ) -> "Classifier":
        """`values` is (frames, features), of the kind that `like` has, and `labels` is 0 or 1, (frames, behaviors)."""
        detectors = [_fit_detector(values, column, settings.seed) for column in labels.T]
        return cls(list(behaviors), detectors, like.keypoints, settings.smoothing_s, list(like.named))

    def probabilities(self, features: Features) -> np.ndarray:
        """(frames, behaviors); NaN where the animal was not found."""
        if features.keypoints != self.keypoints:
            raise InputError(
                f"The classifier knows the keypoints of model {self.keypoints}, but this trajectory comes from model "
                f"{features.keypoints}. Track with the classifier's model, or fit a new classifier."
            )
        if list(features.named) != self.named:
            raise ValueError(f"The features have to be computed from the named points {self.named}.")
        raw = np.full((len(features.time), len(self.behaviors)), np.nan)
        columns = np.ascontiguousarray(features.values[features.found].T)
        raw[features.found] = np.column_stack([detector.probability(columns) for detector in self.detectors])
        return np.where(np.isnan(raw), np.nan, moving_mean(raw, features.time, self.smoothing_s).clip(0, 1))

    def save(self, folder: Path, recordings: list[str], held_out_unit: str, scores: list[Score]) -> None:
        """Store it with what it was fitted on and how well it did."""
        with atomic_output(folder / DETECTORS) as scratch:
            np.savez_compressed(scratch, *(detector.nodes for detector in self.detectors))
        ClassifierManifest(
            self.behaviors, self.keypoints, self.smoothing_s, recordings, held_out_unit, scores, self.named
        ).write(folder)

    @classmethod
    def load(cls, folder: Path) -> "Classifier":
        manifest = ClassifierManifest.read(folder)
        try:
            with np.load(folder / DETECTORS) as stored:
                detectors = [Trees(stored[f"arr_{k}"].astype(NODE)) for k in range(len(manifest.behaviors))]
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{folder}: is not a whole hpd classifier ({error}). Copy or fit it again.") from error
        return cls(manifest.behaviors, detectors, manifest.keypoints, manifest.smoothing_s, manifest.named)


def _fit_detector(values: np.ndarray, labels: np.ndarray, seed: int) -> Trees:
    if labels.min() == labels.max():
        return Trees.constant(np.inf if labels[0] else -np.inf)
    # Thin the commoner class halfway to balance: rare behaviours are found without being called everywhere.
    # Class weights would do the same, but make scikit-learn's binning over ten times slower than the fit.
    rare, common = sorted((np.flatnonzero(labels == value) for value in (0, 1)), key=len)
    rows = np.r_[rare, common[spread_indices(len(common), round(np.sqrt(len(rare) * len(common))))]]
    return Trees.grow(values[rows], labels[rows].astype(int), seed)
