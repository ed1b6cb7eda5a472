"""Going through some frames of a recording as tracking would, to cut windows out of them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hpd_core.model.model import Model
from hpd_core.model.naming import Window
from hpd_core.tracking.crops import Crops
from hpd_core.tracking.framing import framing_for
from hpd_core.tracking.named import WindowCutter
from hpd_core.tracking.stream import batched
from hpd_core.video.footage import Footage, numbered_frames

BATCH, MARGIN_PIXELS = 48, 12
"""A window around an animal is stored with this much more on each side, as room to warp it."""


class Batch(NamedTuple):
    frames: np.ndarray
    found: Crops | None
    """The part model's crops."""
    reduced: list[list[Any]]
    """For each window, what its cutter needs of each picture."""


class Reader:
    def __init__(self, model: Model, footage: Footage) -> None:
        self._model, (framer, self.footage, *_) = model, framing_for(model, footage)
        assert framer
        self.framer = framer

    def batches(self, frames: Collection[int], windows: Sequence[Window]) -> Iterator[Batch]:
        cutters = [WindowCutter(self._model, self.framer, window) for window in windows]
        pictures = numbered_frames(self.footage, frames, self._model.manifest.settings.channels == 3)
        reducers = [self.framer.reduce, *(cutter.reduce for cutter in cutters)]
        reduced = ((*when, *(reduce(picture) for reduce in reducers)) for *when, picture in pictures)
        for batch in batched(reduced, BATCH):
            numbers, time, own, *others = map(list, zip(*batch, strict=True))
            yield Batch(np.array(numbers), self.framer.cut(own, np.array(time)), others)

    def cut(self, window: Window, reduced: list[Any], found: Crops | None) -> Crops | None:
        """With its margin, in half precision, and placed in the stored picture rather than in the arena."""
        crops = WindowCutter(self._model, self.framer, window).cut(reduced, found, MARGIN_PIXELS)
        return crops and crops._replace(pictures=crops.pictures.half(), centre=crops.centre + self.footage.corner)
