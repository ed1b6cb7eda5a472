"""Scoring a trajectory file against labels, and the scores as text."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hpd_analysis.keypoint_scores import Map, score_keypoints
from hpd_core.errors import InputError
from hpd_core.labels.deeplabcut import read_deeplabcut_h5
from hpd_core.labels.matching import Match, match_frames
from hpd_core.labels.reading import read_labels
from hpd_core.model.manifest import Manifest
from hpd_core.trajectory_file import Origin, read_origin

MEANINGS = {
    "frames": "labelled frames that were scored",
    "coverage": "share of the labelled animals that have keypoints",
    "surplus": "animals found beyond those labelled, per frame",
    "taught_frames": "scored frames that the model was taught, which named leaves out",
    "named": "px from each label to the keypoint of the same name",
    "named_coverage": "share of its labels that the worst such keypoint answers",
    "mapped": "px from each label, after a map that is fitted on other frames",
    "nearest": "px from each label to the one keypoint that follows it best",
    "gross": "share of animals whose mapped error is over half their radius",
    "spread": "the keypoints' radius over the labels'; near 0 if they have collapsed",
    "landmark_error": "% of the distance between {landmark_error_between}, after a regression with no bias",
    "pixel_error": "mean squared difference between a picture and its reconstruction",
}


def evaluate(
    trajectory: str | Path,
    labels: str | Path,
    *,
    map: Map = "rigid",
    match: Match = "auto",
    only: str = "",
    skip: Collection[int] = (),
    between: Sequence[str] | None = None,
) -> dict[str, float | str]:
    """Score hpd's trajectory, or any in DeepLabCut's layout, on the labels whose names match the pattern `only`."""
    truth, tracks = read_labels(Path(labels)), read_deeplabcut_h5(Path(trajectory))
    origin = read_origin(Path(trajectory))
    truth, frames = match_frames(truth, origin.source, len(tracks.places), origin.images, match)
    kept = np.flatnonzero([place.frame not in skip for place in truth.places])
    try:
        scored = [at for at, name in enumerate(truth.names) if re.search(only, name)]
    except re.error as error:
        raise InputError(f"{only!r} is not a pattern ({error}). Write one such as 'paw|tail'.") from error
    if not scored:
        raise InputError(f"{truth.path}: has no point that matches {only!r}. It has {', '.join(truth.names)}.")
    leaves = [at for at, name in enumerate(tracks.names) if name not in origin.not_leaves]
    return score_keypoints(
        tracks.position[frames[kept]], tracks.names, leaves, truth.rows(kept), map, scored, between, origin.taught
    )


def origin_of(trajectory: Path, model: Path) -> Origin:
    """What `model` tracked to give the trajectory."""
    origin = read_origin(trajectory)
    if origin.fingerprint != Manifest.read(model).fingerprint:
        raise InputError(f"{trajectory}: was not tracked by {model}. Name the model that it came from.")
    return origin


def scores_json(scores: Mapping[str, Any]) -> str:
    """NaN becomes null."""
    rounded = {
        key: round(value, 6 if key == "pixel_error" else 3) if math.isfinite(value) else None
        for key, value in scores.items()
        if isinstance(value, float)
    }
    return json.dumps({**scores, **rounded})


def score_rows(scores: Mapping[str, Any]) -> list[tuple[str, str, str]]:
    """Name, value and meaning."""

    def text(value: float | None) -> str:
        return "n/a" if value is None or math.isnan(value) else format(value, "," if isinstance(value, int) else ".4g")

    return [(key, text(scores[key]), meaning.format(**scores)) for key, meaning in MEANINGS.items() if key in scores]
