"""Fitting a classifier, and scoring it only on animals, recordings or stretches of time that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from hpd_analysis.annotations import Annotations, behaviors_in
from hpd_analysis.classifier import Classifier
from hpd_analysis.classifier_manifest import Score
from hpd_analysis.features import REACH_S, Features
from hpd_analysis.predictions import decide
from hpd_analysis.settings import BehaviorSettings
from hpd_core.errors import InputError
from hpd_core.progress import progress
from hpd_core.trajectory import frame_durations

FOLDS = 5
MAX_TRAINING_FRAMES = 30_000
"""Neighbouring frames say nearly the same, so larger sets are thinned evenly."""


@dataclass(frozen=True)
class AnnotatedRecording:
    name: str
    animal: str
    """Empty if unknown."""
    features: Features
    annotations: Annotations


@dataclass(frozen=True)
class Evaluation:
    classifier: Classifier
    """Fitted on everything."""
    held_out_unit: str
    scores: list[Score]
    probabilities: dict[str, np.ndarray]
    """Per recording, (frames, behaviors), each frame from a classifier that did not train on it.

    Where that one had no example of a behaviour, it is from `classifier`. The scores count such frames as missed.
    """


class Fold(NamedTuple):
    """A mask of frames for each recording."""

    train: list[np.ndarray]
    test: list[np.ndarray]


def fit_and_evaluate(recordings: Sequence[AnnotatedRecording], settings: BehaviorSettings) -> Evaluation:
    behaviors = behaviors_in(one.annotations for one in recordings)
    durations = [frame_durations(one.features.time) for one in recordings]
    labels = [one.annotations.labels(one.features.time, behaviors) for one in recordings]
    scored = [np.isfinite(label[:, 0]) & one.features.found for one, label in zip(recordings, labels, strict=True)]
    for one, mask, duration in zip(recordings, scored, durations, strict=True):
        one.annotations.require_within(one.features.time[-1] + duration[-1])
        if not mask.any():
            raise InputError(
                f"{one.annotations.path}: the animal was not found in the time that it scores. Leave it out."
            )

    def fit(masks: list[np.ndarray]) -> Classifier:
        chosen = [np.flatnonzero(mask & usable) for mask, usable in zip(masks, scored, strict=True)]
        if not (total := sum(map(len, chosen))):
            raise InputError(f"{recordings[0].annotations.path}: scores too little time to test on. Annotate more.")
        chosen = [frames[:: -(-total // MAX_TRAINING_FRAMES)] for frames in chosen]
        values = np.vstack([one.features.values[frames] for one, frames in zip(recordings, chosen, strict=True)])
        targets = np.vstack([label[frames] for label, frames in zip(labels, chosen, strict=True)])
        return Classifier.fit(values, targets, behaviors, recordings[0].features, settings)

    unit, folds = split(recordings, gap_s=2 * REACH_S + settings.smoothing_s)
    held_out, published = ([np.full(label.shape, np.nan) for label in labels] for _ in range(2))
    with progress("Fitting classifiers", len(folds) + 1) as advance:
        final = fit(scored)
        advance(1)
        for fold in folds:
            classifier = fit(fold.train)
            unlearned = np.array([detector.is_constant for detector in classifier.detectors])
            for k, (one, test) in enumerate(zip(recordings, fold.test, strict=True)):
                if test.any():
                    held_out[k][test] = published[k][test] = classifier.probabilities(one.features)[test]
                    if unlearned.any():
                        published[k][np.ix_(test, unlearned)] = final.probabilities(one.features)[
                            np.ix_(test, unlearned)
                        ]
            advance(1)

    truth, estimate, seconds = (np.concatenate(each)[np.concatenate(scored)] for each in (labels, held_out, durations))
    scores = [score(name, truth[:, k] == 1, estimate[:, k], seconds) for k, name in enumerate(behaviors)]
    return Evaluation(final, unit, scores, dict(zip((one.name for one in recordings), published, strict=True)))


def split(recordings: Sequence[AnnotatedRecording], gap_s: float) -> tuple[str, list[Fold]]:
    """Folds that test every frame once, by the strictest unit of which there are at least two."""
    animals = [("animal", one.animal.casefold()) if one.animal else ("recording", one.name) for one in recordings]
    times = [one.features.time for one in recordings]
    if len(recordings) > 1:
        by_animal = len(set(animals)) > 1
        groups = animals if by_animal else [("recording", one.name) for one in recordings]
        fold_of = {group: index % FOLDS for index, group in enumerate(dict.fromkeys(groups))}
        folds = []
        for fold in range(min(FOLDS, len(fold_of))):
            test = [np.full(len(time), fold_of[group] == fold) for time, group in zip(times, groups, strict=True)]
            folds.append(Fold([~mask for mask in test], test))
        return "animals" if all(kind == "animal" for kind, _ in groups) else "recordings", folds
    edges = np.linspace(*recordings[0].annotations.window, FOLDS + 1)
    edges[[0, -1]] = -np.inf, np.inf
    time = times[0]
    return "blocks of time", [
        Fold([(time < start - gap_s) | (time >= stop + gap_s)], [(time >= start) & (time < stop)])
        for start, stop in pairwise(edges)
    ]


def score(behavior: str, truth: np.ndarray, probability: np.ndarray, seconds: np.ndarray) -> Score:
    """All three arrays have a value per frame."""

    def ratio(part: float, whole: float) -> float:
        return float(part / whole) if whole else np.nan

    called = decide(probability) == 1
    hits = (truth & called).sum()
    return Score(
        behavior,
        precision=ratio(hits, called.sum()),
        recall=ratio(hits, truth.sum()),
        f1=ratio(2 * hits, called.sum() + truth.sum()),
        average_precision=float(average_precision_score(truth, probability)) if truth.any() else np.nan,
        chance=float(truth.mean()),
        annotated_s=float(seconds[truth].sum()),
        scored_s=float(seconds.sum()),
    )
