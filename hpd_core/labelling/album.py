"""The pictures that a page's labels will name, laid out beside it as DeepLabCut does."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hpd_core.errors import InputError
from hpd_core.files import atomic_output
from hpd_core.labels.files import PICTURES
from hpd_core.labels.labels import Place
from hpd_core.video.stills import Stills


class Album:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / PICTURES
        self._used: set[Path] = set()

    def add(self, picture: np.ndarray, titles: Sequence[str], name: str) -> dict[str, Any]:
        """Save an RGB picture in the first of these folders where no other has its name, and describe it."""
        for title in titles:
            file = self._folder / title / name
            if (file := file if file.exists() else file.with_suffix(".png")) not in self._used and self._holds(
                file, picture
            ):
                self._used.add(file)
                jpeg = base64.b64encode(
                    cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1].data
                )
                return {"path": [PICTURES, title, file.name], "image": f"data:image/jpeg;base64,{jpeg.decode()}"}
        raise InputError(f"{file}: is another picture than the recording now has there. Label in a new folder.")

    def has(self, title: str, name: str) -> bool:
        return self._folder / title / name in self._used

    def frames_in(self, title: str) -> list[int]:
        """The numbers in the names of the pictures that have been added to one folder."""
        return [max(0, Place.named(file.name).frame) for file in self._used if file.parent.name == title]

    def _holds(self, file: Path, picture: np.ndarray) -> bool:
        if file.exists():
            stored = next(Stills(file, [file]).frames(colour=True)).picture
            return stored is not None and np.array_equal(stored, picture)
        with atomic_output(file) as scratch:
            scratch.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
        return True
