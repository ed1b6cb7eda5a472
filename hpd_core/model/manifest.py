"""What a model's folder says about it. Reading this needs no torch."""

import hashlib
import json
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hpd_core.errors import InputError
from hpd_core.files import read_manifest, write_text
from hpd_core.localisation.body import Body
from hpd_core.model.naming import Naming
from hpd_core.settings import ModelSettings

FORMAT_VERSION = 3
MANIFEST, WEIGHTS, EXAMPLES = "model.json", "weights.safetensors", "examples.png"
NAMED_WEIGHTS, DISAGREEMENTS = "named.safetensors", "disagreements.jpg"


@dataclass(frozen=True)
class Manifest:
    settings: ModelSettings
    body: Body | None
    """The animal that it was trained on; None if it sees whole pictures."""
    fingerprint: str
    """Of the weights: it identifies this model's keypoints."""
    training: dict[str, Any]
    """Settings, recordings, device and the history of each loss."""
    naming: Naming | None = None
    """The named points, if it has been taught any."""

    @property
    def signature(self) -> str:
        """Identifies all of its keypoints, discovered and named."""
        return self.fingerprint + (self.naming.fingerprint if self.naming else "")

    @property
    def doubts(self) -> list[str]:
        """Ways in which it did not learn, with what to do about each."""
        checks, doubts = self.training.get("checks"), []
        if not checks:
            return []
        more = f"Train it for more steps than {self.training['settings']['steps']}"
        if checks.get("found", 1) < 0.9 or checks.get("ghosts", 0) > 0.02:
            doubts.append(
                f"The model did not learn to find the animal: it sees {checks['found']:.0%} of its clear examples, and "
                f"a ghost in {checks['ghosts']:.0%} of the empty ones. {more}, or set an arena that leaves out "
                "whatever looks like the animal."
            )
        if checks.get("oriented", 1) < 0.9:
            doubts.append(
                f"The model did not learn head from tail: it reverses {1 - checks['oriented']:.0%} of its clear "
                f"examples. {more}, on recordings in which the animal walks."
            )
        if checks["spread"] < 0.12:
            doubts.append(
                f"The model did not learn: its parts have collapsed into one place. {more}, or with a lower "
                "hierarchy_weight."
            )
        elif statistics.median(checks["slip"]) > 0.6:
            doubts.append(
                f"The model did not learn: its parts stay put when the picture moves. {more}, on recordings in which "
                "the animal is large and sharp, and check that `view` is right."
            )
        return doubts

    def write(self, folder: Path) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)
        write_text(folder / MANIFEST, text)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        stored = read_manifest(folder / MANIFEST, FORMAT_VERSION, "model")
        try:
            settings, body = ModelSettings(**stored["settings"]), stored["body"] and Body(**stored["body"])
            naming = Naming.of(stored["naming"]) if stored.get("naming") else None
            manifest = cls(settings, body, stored["fingerprint"], stored["training"], naming)
            for name, owner in ((WEIGHTS, manifest), (NAMED_WEIGHTS, naming)):
                if owner and fingerprint_of((folder / name).read_bytes()) != owner.fingerprint:
                    raise ValueError(f"{name} is not the file that was saved")
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder}: is not a whole hpd model ({error}). Copy or train it again.") from error
        return manifest


def fingerprint_of(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()[:12]


def require_place_for_model(folder: Path) -> None:
    """A model may only go where there is nothing, an earlier model, or one whose manifest Snakemake took back."""
    if not folder.exists() or (folder / MANIFEST).is_file():
        return
    if not folder.is_dir() or {path.name for path in folder.iterdir()} not in (set(), {WEIGHTS, EXAMPLES}):
        raise InputError(f"{folder}: exists and is not an hpd model. Name a new folder for the model.")
