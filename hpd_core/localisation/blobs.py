"""The shape of the patches in a mask."""

import math
from typing import NamedTuple

import cv2
import numpy as np


class Blob(NamedTuple):
    """A patch as the ellipse with the same moments, in the mask's pixels."""

    centre: complex
    axis: complex
    """Unit vector along the long axis, towards either end."""
    length: float
    width: float
    box: tuple[int, int, int, int]
    """Its first column and row, and those just after it."""

    @property
    def area(self) -> float:
        return math.pi / 4 * self.length * self.width


def disc(diameter: float) -> np.ndarray:
    """A structuring element of the nearest odd size."""
    size = 2 * int(diameter / 2) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))


def largest_blob(mask: np.ndarray, opening: np.ndarray) -> Blob | None:
    return next(iter(blobs_in(mask, opening, 1)), None)


def blobs_in(mask: np.ndarray, opening: np.ndarray, most: int = 64) -> list[Blob]:
    """The patches, largest first, once everything thinner than `opening` (tail, cable, noise) is removed."""
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, opening)
    outlines, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return list(map(_blob, sorted(outlines, key=cv2.contourArea, reverse=True)[:most]))


def _blob(outline: np.ndarray) -> Blob:
    left, top, width, height = cv2.boundingRect(outline)
    filled = cv2.drawContours(np.zeros((height, width), np.uint8), [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
    moments = cv2.moments(filled, binaryImage=True)
    area = moments["m00"]
    pixel_variance = 1 / 12
    mean_variance = (moments["mu20"] + moments["mu02"]) / (2 * area) + pixel_variance
    anisotropy = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"]) / (2 * area)
    return Blob(
        centre=complex(left + moments["m10"] / area, top + moments["m01"] / area),
        axis=(anisotropy / abs(anisotropy)) ** 0.5 if anisotropy else 1,
        length=4 * math.sqrt(mean_variance + abs(anisotropy)),
        width=4 * math.sqrt(mean_variance - abs(anisotropy)),
        box=(left, top, left + width, top + height),
    )
