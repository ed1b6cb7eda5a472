"""Measuring a recording from a fixed camera: the empty arena, and the animal's size and shade."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from hpd_core.errors import InputError
from hpd_core.localisation.background import MIN_CONTRAST, empty_arena, without_remnant
from hpd_core.localisation.blobs import disc, largest_blob
from hpd_core.localisation.body import Body
from hpd_core.localisation.pyramid import level_for, shrink
from hpd_core.video.footage import Footage

SAMPLED_PICTURES = 64
SURVEY_SIDE = 320
"""The animal is measured on pictures reduced to between one and two times this many pixels across."""
MIN_LENGTH = 10
"""Pixels. Anything shorter has no parts to find."""


@dataclass(frozen=True)
class Scene:
    background: np.ndarray
    """The arena without the animal: uint8 (height, width)."""
    body: Body
    shade: float
    """The animal's grey level."""
    guessed: bool = False
    """Whether part of the background was never seen, as the animal never moved off it."""
    core: Body | None = None
    """The animal without its dim parts, if `body` has any."""


def lighting_gain(picture: np.ndarray, background: np.ndarray) -> float:
    """How much brighter a picture is lit than the background, judged on a sparse grid of pixels."""
    step = max(1, len(picture) // 16)
    ratios = ((picture[::step, ::step] + np.float32(8)) / (background[::step, ::step] + np.float32(8))).ravel()
    return float(np.partition(ratios, len(ratios) // 2)[len(ratios) // 2])


class Sample(NamedTuple):
    """Pictures spread over a recording, brought to the same lighting."""

    pictures: list[np.ndarray]
    small: list[np.ndarray]
    """The same at `level`."""
    level: int
    typical: np.ndarray


def survey(footage: Footage) -> Scene | None:
    return scene_in(sample_of(footage))


def sample_of(footage: Footage) -> Sample:
    pictures = [picture.copy() for picture in footage.sample(SAMPLED_PICTURES)]
    if not pictures:
        raise InputError(f"{footage.path}: is too damaged to read. Copy or export the video again.")
    level = level_for(max(footage.size), SURVEY_SIDE)
    small = [shrink(picture, level) for picture in pictures]
    detail = np.array([picture.std() for picture in small])  # little or none while the lights are off
    typical = np.median(np.array(small)[detail >= 0.2 * np.quantile(detail, 0.9)], axis=0)
    gains = [lighting_gain(picture, typical) for picture in small]
    lit = [index for index, gain in enumerate(gains) if 0.5 < gain < 2] or [int(np.argsort(gains)[len(gains) // 2])]
    small = [cv2.convertScaleAbs(small[index], alpha=1 / gains[index]) for index in lit]
    pictures = [cv2.convertScaleAbs(pictures[index], alpha=1 / gains[index]) for index in lit]
    return Sample(pictures, small, level, typical)


def scene_in(sample: Sample) -> Scene | None:
    """None if nothing like an animal moves in the pictures."""
    pictures, small, level, typical = sample
    sign = max((-1, 1), key=lambda sign: _roaming_contrast(small, typical, sign))
    scene = scene_against(empty_arena(pictures, level, sign), small, level, sign)
    if (
        scene
        and (repaired := without_remnant(scene.background, small, level, scene.shade, scene.body.contrast)) is not None
    ):
        scene = scene_against(repaired, small, level, sign, guessed=True)
    return scene if scene and scene.body.length >= MIN_LENGTH else None


def scene_against(
    background: np.ndarray, small: list[np.ndarray], level: int, sign: int, guessed: bool = False
) -> Scene | None:
    floor = shrink(background, level).astype(np.float32)
    sightings = np.array([_measure(picture, floor, sign) for picture in small])
    sightings = sightings[np.isfinite(sightings).all(axis=1)]
    if not len(sightings):
        return None
    # Where the animal is often out of view, the faint sightings are of other things.
    clear = sightings[sightings[:, 0] >= 0.5 * np.quantile(sightings[:, 0], 0.9, method="lower")]
    contrast, shade, length, width = np.median(clear, axis=0).tolist()
    body = Body(length * 2**level, width * 2**level, sign * contrast, math.hypot(*background.shape))
    return Scene(background, body, shade, guessed)


def _blurred(change: np.ndarray) -> np.ndarray:
    return cv2.blur(change.astype(np.float32), (5, 5))


def _roaming_contrast(pictures: list[np.ndarray], typical: np.ndarray, sign: int) -> float:
    """Evidence for a light (+1) or dark (-1) animal: the strongest change per picture, each place counted once.

    A blinking lamp is as strong, but stays in one place. The hole that a resting animal leaves in the median is too,
    but does not stand out from the floor around it.
    """
    around = cv2.medianBlur(typical.astype(np.uint8), min(255, min(typical.shape) // 2 | 1))
    reference = np.maximum(typical, around) if sign > 0 else np.minimum(typical, around)
    peaks = [cv2.minMaxLoc(_blurred(sign * (picture - reference))) for picture in pictures]
    strength = np.array([peak[1] for peak in peaks]).clip(0)
    place = np.array([complex(*peak[3]) for peak in peaks])
    near = abs(place[:, None] - place) < 0.05 * max(typical.shape)
    return float(((strength**2) ** 2 / (near @ strength**2 + 1)).sum())


def _measure(picture: np.ndarray, floor: np.ndarray, sign: int) -> tuple[float, float, float, float]:
    """Contrast, shade, length and width of the thing that differs most from the floor; NaN if nothing does."""
    nothing = (np.nan,) * 4
    change = sign * (picture - floor)
    peak = float(_blurred(change).max())
    mask = (change > peak / 2).astype(np.uint8)
    if peak < MIN_CONTRAST:
        return nothing
    thickness = 2 * cv2.distanceTransform(mask, cv2.DIST_L2, 3).max()
    if thickness > min(mask.shape) or (blob := largest_blob(mask, disc(0.3 * thickness))) is None:
        return nothing
    rows, columns = np.nonzero(mask)
    core = abs(columns + 1j * rows - blob.centre) < blob.length / 2
    if not core.any():
        return nothing
    inside = rows[core], columns[core]
    return float(np.median(change[inside])), float(np.median(picture[inside])), blob.length, blob.width
