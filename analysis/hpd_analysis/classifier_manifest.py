"""What a classifier's folder says about it."""

import json
import math
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from hpd_analysis import features
from hpd_core.errors import InputError
from hpd_core.files import read_manifest, require_version, write_text

FORMAT_VERSION = 2
MANIFEST, DETECTORS = "classifier.json", "detectors.npz"


class Score(NamedTuple):
    """Over all held-out frames. NaN where a ratio has nothing to count."""

    behavior: str
    precision: float
    recall: float
    f1: float
    average_precision: float
    chance: float
    """The behaviour's share of the frames: the precision, and the average precision, of guessing."""
    annotated_s: float
    scored_s: float


@dataclass(frozen=True)
class ClassifierManifest:
    behaviors: list[str]
    keypoints: str
    smoothing_s: float
    recordings: list[str]
    """Those that it was fitted on."""
    held_out_unit: str
    scores: list[Score]
    named: list[str]

    def write(self, folder: Path) -> None:
        versions = {
            "format_version": FORMAT_VERSION,
            "features_version": features.FORMAT_VERSION,
            "scikit_learn": version("scikit-learn"),
        }
        scores = [
            {
                key: None if isinstance(value, float) and math.isnan(value) else value
                for key, value in one._asdict().items()
            }
            for one in self.scores
        ]
        write_text(folder / MANIFEST, json.dumps(versions | asdict(self) | {"scores": scores}, indent=1))

    @classmethod
    def read(cls, folder: Path) -> "ClassifierManifest":
        stored = read_manifest(folder / MANIFEST, FORMAT_VERSION, "classifier")
        try:
            require_version(folder, stored["features_version"], features.FORMAT_VERSION)
            scores = [
                Score._make(math.nan if one[key] is None else one[key] for key in Score._fields)
                for one in stored["scores"]
            ]
            keys = ("behaviors", "keypoints", "smoothing_s", "recordings", "held_out_unit")
            return cls(**{key: stored[key] for key in keys}, scores=scores, named=stored.get("named", []))
        except (KeyError, TypeError) as error:
            raise InputError(f"{folder}: is not a whole hpd classifier ({error}). Copy or fit it again.") from error
