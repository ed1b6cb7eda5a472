"""Finding the animal in one picture by comparison with its arena, exactly as models of format version 1 need."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from hpd_core.localisation.blobs import Blob, disc, largest_blob
from hpd_core.localisation.crops import MARGIN, cut
from hpd_core.localisation.pyramid import from_source, level_for, shrink, to_source
from hpd_core.localisation.scene import Scene, lighting_gain

SEARCH_LENGTH = 18
"""The animal is searched for at the level where it is between one and two times this many pixels long."""
SILHOUETTE_CONTRASTS = (0.55, 0.78)
SWOLLEN_AREA = 1.3
"""A patch this much larger than usual has merged with a reflection or shadow, and is cut at the second contrast."""
MIN_AREA, MAX_AREA = 0.3, 2.5
"""A patch outside these multiples of the animal's usual area is something else."""
CONTRAST_RANGE = (-0.5, 1.5)


@dataclass(frozen=True)
class Sighting:
    """The animal in one picture. Positions are x + iy in source pixels."""

    centre: complex
    axis: complex
    """Unit vector along the body, towards either end."""
    elongation: float
    relative_area: float
    contrast: np.ndarray
    """The surroundings at `level`: float32, 0 for bare floor and 1 for the animal's usual shade."""
    corner: complex
    """Where `contrast` begins, in pixels of `level`."""
    level: int

    def crop(self, heading: complex, span: float, size: int) -> np.ndarray:
        """A (size, size) square of `span` source pixels around the centre, with `heading` pointing right."""
        right = heading * span / 2 / 2**self.level
        return cut(self.contrast, from_source(self.centre, self.level) - self.corner, right, 1j * right, size)


class Locator:
    """Finds one animal in any picture of a surveyed scene. It keeps no state between pictures."""

    def __init__(self, scene: Scene, span: float, size: int) -> None:
        """`span` (body lengths) and `size` (pixels) are those of the model's crop."""
        self.span, self.size = span * scene.body.length, size
        self.level = level_for(self.span, 0.9 * size)
        self._search_level = max(self.level, level_for(scene.body.length, SEARCH_LENGTH))
        self._reach = math.ceil(MARGIN * self.span / 2**self.level / math.sqrt(2)) + 1
        self._sign = math.copysign(1, scene.body.contrast)

        self._floor = shrink(scene.background, self.level).astype(np.float32)
        # Against a wall of its own shade the animal cannot be seen: do not magnify the noise there.
        depth = self._sign * np.maximum(self._sign * (scene.shade - self._floor), 0.5 * abs(scene.body.contrast))
        self._inverse_depth = (1 / depth).astype(np.float32)
        extra_levels = self._search_level - self.level
        self._search_floor = shrink(scene.background, self._search_level)
        self._thresholds = [
            shrink(self._floor + contrast * depth, extra_levels).clip(0, 255).astype(np.uint8)
            for contrast in SILHOUETTE_CONTRASTS
        ]

        length = scene.body.length / 2**self._search_level
        width = length * scene.body.width / scene.body.length
        self._opening, self._usual_area = disc(0.3 * width), math.pi / 4 * length * width

    def reduce(self, picture: np.ndarray) -> np.ndarray:
        """A source picture at the resolution that `find` takes."""
        return shrink(picture, self.level)

    def find(self, reduced: np.ndarray) -> Sighting | None:
        coarse = shrink(reduced, self._search_level - self.level)
        gain = lighting_gain(coarse, self._search_floor)
        blob = self._silhouette(coarse, gain)
        if blob is None:
            return None
        centre = to_source(blob.centre, self._search_level)
        middle = from_source(centre, self.level)
        column, row = round(middle.real), round(middle.imag)
        left, top = max(0, column - self._reach), max(0, row - self._reach)
        around = np.s_[top : row + self._reach + 1, left : column + self._reach + 1]
        contrast = (reduced[around] * np.float32(1 / gain) - self._floor[around]) * self._inverse_depth[around]
        elongation, area = blob.length / blob.width, blob.area / self._usual_area
        contrast.clip(*CONTRAST_RANGE, out=contrast)
        return Sighting(centre, blob.axis, elongation, area, contrast, complex(left, top), self.level)

    def crop(self, sighting: Sighting, heading: complex) -> np.ndarray:
        return sighting.crop(heading, self.span, self.size)

    def wide_crop(self, sighting: Sighting) -> np.ndarray:
        """At the scale of `crop`, with the body lying left to right or right to left."""
        return sighting.crop(sighting.axis, MARGIN * self.span, round(MARGIN * self.size))

    def _silhouette(self, coarse: np.ndarray, gain: float) -> Blob | None:
        comparison = cv2.CMP_GT if self._sign > 0 else cv2.CMP_LT
        best = None
        for threshold in self._thresholds:
            mask = cv2.compare(coarse, cv2.convertScaleAbs(threshold, alpha=gain), comparison)
            blob = largest_blob(mask, self._opening)
            if blob is None or blob.area < MIN_AREA * self._usual_area:
                break
            best = blob
            if blob.area < SWOLLEN_AREA * self._usual_area:
                break
        return best if best and best.area < MAX_AREA * self._usual_area else None
