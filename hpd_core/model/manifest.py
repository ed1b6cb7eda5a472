"""What a model's folder says about it. Reading this needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hpd_core.errors import InputError
from hpd_core.files import read_manifest, write_text
from hpd_core.localisation.body import Body
from hpd_core.settings import ModelSettings

FORMAT_VERSION = 2
MANIFEST, WEIGHTS, EXAMPLES = "model.json", "weights.safetensors", "examples.png"


@dataclass(frozen=True)
class Manifest:
    settings: ModelSettings
    body: Body | None
    """The animal that it was trained on; None if it sees whole pictures."""
    fingerprint: str
    """Of the weights: it identifies this model's keypoints."""
    training: dict[str, Any]
    """Settings, recordings, device and the history of each loss."""

    def write(self, folder: Path) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)
        write_text(folder / MANIFEST, text)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        stored = read_manifest(folder / MANIFEST, FORMAT_VERSION, "model")
        try:
            settings, body = ModelSettings(**stored["settings"]), stored["body"] and Body(**stored["body"])
            manifest = cls(settings, body, stored["fingerprint"], stored["training"])
            if fingerprint_of((folder / WEIGHTS).read_bytes()) != manifest.fingerprint:
                raise ValueError(f"{WEIGHTS} is not the file that was saved")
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
