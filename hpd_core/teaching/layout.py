"""Where labelled points lie relative to the animal, and so which windows they need."""

import math

import numpy as np

from hpd_core.model.manifest import Manifest
from hpd_core.model.naming import Window
from hpd_core.settings import ModelSettings

WHOLE_SIZE, USUAL_SIZE, LEAST_PIXELS_PER_LENGTH = 192, 128, 48
STEPS, FIXED_STEPS = 1600, 5000
"""For a window of the usual size; and for a fixed view, whose limbs are the hardest to tell apart."""
FURTHEST_POINT, MOST_SCATTER = 1.75, 0.75
"""In body lengths. The tip of a rodent's tail stays within both."""
ROOM = 0.15
"""Body lengths between the furthest label and a window's edge."""
SURE_OFFSET, LEAST_OFFSET = 4.0, 1.0
"""Standard errors and pixels, beyond both of which labels count as lying off the animal."""


def whole_window(points: list[int], longest_side: int, manifest: Manifest) -> Window:
    return Window(points, 0.0, min(WHOLE_SIZE, 16 * math.ceil(max(32, longest_side) / 16)), _width(manifest))


def animal_window(points: list[int], reach: float, manifest: Manifest) -> Window:
    """For points that are up to `reach` body lengths from the animal's centre. A small animal needs fewer pixels."""
    assert manifest.body
    span = max(manifest.settings.crop_span, 2 * (min(reach, FURTHEST_POINT) + ROOM))
    size = max(LEAST_PIXELS_PER_LENGTH * span, min(USUAL_SIZE, 1.25 * manifest.body.length * span))
    return Window(points, float(span), 16 * math.ceil(size / 16), _width(manifest))


def steps_for(window: Window, manifest: Manifest) -> int:
    return round(STEPS * min(1.5, USUAL_SIZE / window.size)) if manifest.body else FIXED_STEPS


def _width(manifest: Manifest) -> int:
    return (manifest.settings if manifest.settings.networks == "small" else ModelSettings).width


def on_objects(local: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """(points,) bool: those that do not go with the animal.

    Both are (animals, points) complex, in body lengths: in each animal's own frame, and in the picture.
    """
    local, placed = np.ma.masked_invalid(local), np.ma.masked_invalid(placed)
    scatter = _scatter(local)
    apart = (np.ma.median(abs(local), axis=0) > FURTHEST_POINT) | (scatter > MOST_SCATTER)
    return (apart | (_scatter(placed) < scatter / 2)).filled(False)


def _scatter(points: np.ndarray) -> np.ma.MaskedArray:
    """The median distance from the median, which one wrong label does not move."""
    middle = np.ma.median(points.real, axis=0) + 1j * np.ma.median(points.imag, axis=0)
    return np.ma.median(abs(points - middle), axis=0)


def constant_offset(away: np.ndarray, heading: np.ndarray) -> complex:
    """The part of the labels' places that does not turn with the animal; 0 unless it is beyond doubt.

    It comes of a slanted camera or light, or of a labelling tool that is out, and a turned window cannot learn it.
    `away` is (animals, points) complex pixels from each animal's centre, and `heading` (animals,) of unit length.
    """
    labelled, turned = np.isfinite(away), np.nan_to_num(away / heading[:, None])
    back = labelled / heading[:, None]

    def estimate(kept: np.ndarray) -> complex:
        known = labelled & kept[:, None]
        cause, effect = (known * (one - (one * known).sum(0) / known.sum(0).clip(1)) for one in (back, turned))
        offset = 0j
        for _ in range(3):  # steady points count for most
            weight = known.sum(0) / ((abs(effect - offset * cause) ** 2).sum(0) + known.sum(0) + 1)
            offset = (weight * cause.conj() * effect).sum() / ((weight * abs(cause) ** 2).sum() + 1e-9)
        return offset

    if (count := len(away)) < 6:
        return 0j
    blocks = min(count, 20)
    offset, *without_one = (estimate(np.arange(count) * blocks // count != block) for block in range(-1, blocks))
    return offset if abs(offset) > max(LEAST_OFFSET, SURE_OFFSET * np.std(without_one) * math.sqrt(blocks - 1)) else 0j
