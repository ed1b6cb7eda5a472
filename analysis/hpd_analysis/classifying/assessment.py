"""Held-out predictions beside the annotations, as the tidy tables that the report draws."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpd_analysis.annotations.annotations import consensus
from hpd_analysis.bouts import bouts_of, runs
from hpd_analysis.classifying.examples import AnnotatedRecording
from hpd_analysis.classifying.manifest import ClassifierManifest
from hpd_analysis.classifying.scores import Score, rater_tally, score, tally
from hpd_analysis.predictions import Predictions
from hpd_core.tables import write_table
from hpd_core.trajectory import frame_durations

MIN_UNITS, BLOCKS = 5, 10
"""With fewer animals or recordings than this, the intervals resample this many blocks of each recording."""
MAX_LEVELS, CALIBRATION_BINS = 12, 10
NOTHING = "(none)"
TOTALS = ("annotated_s", "predicted_s", "agreed_s", "negative_s", "ignored_s", "annotated_bouts", "predicted_bouts")


class Assessment:
    """Frames count where a behaviour was judged and the animal was seen."""

    def __init__(self, behaviors: list[str]) -> None:
        self._behaviors, count = behaviors, len(behaviors)
        self._blocks: list[np.ndarray] = []
        self._sources: dict[tuple[str, str], Any] = defaultdict(int)
        self._raters, self._confusion = np.zeros((count, 4)), np.zeros((count + 1, count + 1))
        self._calibration = np.zeros((count, CALIBRATION_BINS, 3))
        self._totals: list[tuple] = []
        self._bouts: list[tuple] = []
        self._examples: dict[tuple[str, str], list[tuple]] = defaultdict(list)
        self._details: dict[str, Any] = {}

    def add(self, recording: AnnotatedRecording, by_rater: np.ndarray, predictions: Predictions) -> None:
        time, labels, name = predictions.time, consensus(by_rater), recording.name
        seconds, judged = frame_durations(time), np.isfinite(labels + predictions.probabilities)
        truth, called = judged & (labels == 1), judged & predictions.called
        self._details[name], tallies = recording.details, []
        self._bouts += [(name, *bout) for bout in bouts_of(time, labels == 1, self._behaviors)]
        for at, behavior in enumerate(self._behaviors):
            frames, on, said, probability = (
                np.flatnonzero(judged[:, at]),
                truth[:, at],
                called[:, at],
                predictions.probabilities[:, at],
            )
            tallies.append(
                [
                    tally(*(one[some] for one in (on, said, probability, seconds)))
                    for some in np.array_split(frames, BLOCKS)
                ]
            )
            self._raters[at] += rater_tally(by_rater[..., at])
            bins = (probability[frames] * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
            np.add.at(
                self._calibration[at], bins, (np.c_[np.ones(len(time)), probability, on] * seconds[:, None])[frames]
            )
            spent = (seconds[mask].sum() for mask in (on, said, on & said, judged[:, at] & ~on, ~judged[:, at]))
            self._totals.append((name, behavior, *spent, len(runs(on)), len(runs(said))))
            for kind, own, other, wanted in (
                ("typical", on, said, True),
                ("missed", on, said, False),
                ("false", said, on, False),
            ):
                self._examples[behavior, kind] += [
                    (name, time[first], time[last] + seconds[last])
                    for first, last in runs(own)
                    if (other[first : last + 1] == wanted).mean() > 0.8
                ]
        if len(self._sources) < MIN_UNITS:
            self._blocks.append(np.array(tallies))
        self._sources[recording.source] += np.sum(tallies, axis=1)
        rows, columns = (np.c_[one, judged.any(axis=1) & ~one.any(axis=1)] for one in (truth, called))
        self._confusion += (rows * seconds[:, None]).T @ columns

    def scores(self) -> list[Score]:
        enough = len(self._sources) >= MIN_UNITS
        units = np.stack(list(self._sources.values()), axis=1) if enough else np.concatenate(self._blocks, axis=1)
        return [score(*each) for each in zip(self._behaviors, units, self._raters, strict=True)]

    def write(self, folder: Path, manifest: ClassifierManifest) -> None:
        names, unit = [*self._behaviors, NOTHING], manifest.held_out_unit
        resampled = unit if len(self._sources) >= MIN_UNITS else "blocks of time"
        totals = pd.DataFrame(self._totals, columns=["recording", "behavior", *TOTALS]).round(4)
        tables = {
            "scores": ([*Score._fields, "held_out", "resampled"], [(*one, unit, resampled) for one in manifest.scores]),
            "totals": (list(totals), totals.itertuples(index=False)),
            "groups": (
                ["column", "group", "behavior", "recordings", "f1", "annotated_s", "predicted_s", "bias"],
                self._groups(totals),
            ),
            "confusion": (
                ["annotated", "predicted", "seconds"],
                (
                    (names[row], names[column], round(value, 4))
                    for (row, column), value in np.ndenumerate(self._confusion)
                ),
            ),
            "calibration": (["behavior", "probability", "annotated_share", "seconds"], self._calibration_rows()),
            "annotated_bouts": (["recording", "start", "stop", "behavior"], self._bouts),
            "examples": (["behavior", "kind", "recording", "start", "stop"], self._example_rows()),
        }
        for name, (header, rows) in tables.items():
            write_table(folder / f"{name}.csv", header, rows)

    def _groups(self, totals: pd.DataFrame) -> Iterator[tuple]:
        """For each column that sorts the recordings into groups. Bias is predicted over annotated time, less 1."""
        details = pd.DataFrame(self._details.values(), self._details.keys()).fillna("")
        for column in (one for one in details if one != "animal" and 1 < details[one].nunique() <= MAX_LEVELS):
            for (group, behavior), own in totals.groupby([totals["recording"].map(details[column]), "behavior"]):
                annotated, predicted, agreed = own[list(TOTALS[:3])].sum()
                f1 = round(2 * agreed / (annotated + predicted), 4) if annotated + predicted else None
                bias = round(predicted / annotated - 1, 4) if annotated else None
                yield column, group, behavior, len(own), f1, round(annotated, 4), round(predicted, 4), bias

    def _calibration_rows(self) -> Iterator[tuple]:
        for behavior, bins in zip(self._behaviors, self._calibration, strict=True):
            for seconds, expected, annotated in bins[bins[:, 0] > 0]:
                yield behavior, round(expected / seconds, 4), round(annotated / seconds, 4), round(seconds, 4)

    def _example_rows(self) -> Iterator[tuple]:
        """A typical bout is one of middling length, and a mistake is the longest of its kind."""
        for (behavior, kind), found in self._examples.items():
            if found := sorted(found, key=lambda one: one[2] - one[1]):
                recording, start, stop = found[len(found) // 2 if kind == "typical" else -1]
                yield behavior, kind, recording, round(start, 4), round(stop, 4)
