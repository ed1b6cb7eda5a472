"""Cutting training examples out of a picture: each animal that is seen clearly, and stretches of bare arena."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from hpd_core.localisation.blobs import disc
from hpd_core.localisation.camera_motion import camera_moves, floor_pattern, floor_shift
from hpd_core.localisation.crops import MARGIN, cut
from hpd_core.localisation.pyramid import from_source, level_for, shrink, to_source
from hpd_core.localisation.scene import Sample, Scene
from hpd_core.localisation.silhouettes import CONTRASTS, OUTLINE, Silhouette, Silhouettes
from hpd_core.settings import ModelSettings

CLEARED_RADIUS = 1.0
"""Body lengths around an animal in which a backdrop shows the empty arena, and not the picture."""
STEADYING_S = 0.8
"""From the side, a silhouette's size changes with each stride, so its median over this time is taken."""
HAUNTED_SHARE = 0.15
"""A place that stirs in this share of the pictures, while an animal is missing, may be where it rests."""


class Glimpse(NamedTuple):
    time: float
    picture: np.ndarray
    """At the crops' level."""
    gain: float
    animals: list[Silhouette]
    carried: Silhouette | None
    """The animal's true place, if the picture's edge cuts it."""


class Example(NamedTuple):
    """As the rows of a `FrameSet`."""

    crop: np.ndarray
    later: np.ndarray | None
    contrast: np.ndarray
    elongation: float
    speed: float
    whole: bool


class Cutter:
    def __init__(self, scene: Scene, sample: Sample, shape: ModelSettings) -> None:
        self._shape, self._body, self.silhouettes = shape, scene.body, Silhouettes(scene, shape)
        self._size, self._random = round(MARGIN * shape.crop_size), np.random.default_rng(0)
        self._level = min(self.silhouettes.level, level_for(shape.crop_span * scene.body.length, 0.9 * shape.crop_size))
        if shape.view == "side":
            self._level = self.silhouettes.level
        self._floor = shrink(scene.background, self._level)
        self._visited: deque[complex] = deque(maxlen=1000)
        self._lengths: list[tuple[float, float]] = []
        some = sample.pictures[:: -(-len(sample.pictures) // 8)]
        self._camera_moves = camera_moves([self._pattern(shrink(one, self.silhouettes.level)) for one in some])
        self._haunts = self._find_haunts(sample) if shape.animals > 1 else np.zeros(0)

    def glimpse(self, time: float, picture: np.ndarray, carried: Silhouette | None) -> Glimpse:
        reduced = shrink(picture, self._level).copy()
        coarse = shrink(reduced, self.silhouettes.level - self._level)
        gain = self.silhouettes.gain(coarse)
        animals = self.silhouettes.find(coarse) if 0.3 < gain < 3 else []
        if carried:
            return Glimpse(time, reduced, gain, [carried], carried)
        if self._shape.view == "side" and len(animals) == 1 and animals[0].whole and np.isfinite(time):
            self._lengths = [*(one for one in self._lengths if one[0] > time - STEADYING_S), (time, animals[0].length)]
            animals = [animals[0]._replace(length=float(np.median(self._lengths, axis=0)[1]))]
        return Glimpse(time, reduced, gain, animals, None)

    def examples(self, now: Glimpse, soon: Glimpse, after: Glimpse) -> Iterator[Example]:
        """`soon` shows how the parts move, and `after` where the animal is going."""
        for animal in now.animals[: self._shape.animals]:
            if not (animal.whole or now.carried) or self._haunted(animal.centre, 0.8):
                continue
            window = animal.centre, animal.axis * animal.length
            crop, floor = self._cut(now.picture, *window), self._cut(self._floor, *window).astype(np.float32)
            if self._shape.view == "side":  # its patterns are lost at a crop's size
                contrast = self._cut(self.silhouettes.change(now.picture), *window, fill=0)
            else:
                contrast = self.silhouettes.contrast(crop * np.float32(1 / now.gain), floor)
            cores, contrast = contrast > CONTRASTS[0], self.silhouettes.with_dim_parts(contrast)
            if self._shape.animals > 1:
                width = self._size / MARGIN / self._shape.crop_span * self._body.width / self._body.length
                if (others := _others_in(cores, contrast > OUTLINE, width)) is None:
                    continue
                crop[others], contrast[others] = (floor[others] * now.gain).clip(0, 255), 0
            self._visited.append(animal.centre)
            later = self._cut(soon.picture, *window) if self._shape.view == "side" else None
            yield Example(
                crop,
                later,
                contrast.astype(np.float16),
                animal.elongation,
                self._speed(animal, now, after),
                animal.whole,
            )

    def backdrops(self, now: Glimpse, count: int) -> Iterator[np.ndarray]:
        """Many lie where the animal has been. A picture that may hide an animal gives way to the empty arena."""
        accounted_for = sum(one.whole for one in now.animals) >= self._shape.animals
        cleared = now.animals[: self._shape.animals] if self._shape.animals == 1 else now.animals
        steps = ((np.arange(self._size) + 0.5) / self._size - 0.5) * MARGIN * self._shape.crop_span
        rim = 0.4 * self._body.length
        for _ in range(count):
            if self._visited and self._random.random() < 0.4:
                centre = self._visited[self._random.integers(len(self._visited))]
            else:
                centre = complex(
                    *self._random.uniform(-rim, np.multiply(self._floor.shape[::-1], 2**self._level) + rim)
                )
            if self._haunted(centre, 1.3):
                continue
            turn = 1 if self._shape.view == "side" else np.exp(2j * np.pi * self._random.random())
            window = centre, turn * self._body.length
            backdrop = self._cut(self._floor, *window) * np.float32(now.gain)
            if accounted_for:
                places = centre + window[1] * (steps + 1j * steps[:, None]).astype(np.complex64)
                distance = np.min([abs(places - one.centre) / one.length for one in cleared], axis=0)
                backdrop += (self._cut(now.picture, *window) - backdrop) * (5 * (distance - CLEARED_RADIUS)).clip(0, 1)
            yield backdrop.clip(0, 255).astype(np.uint8)

    def _cut(self, picture: np.ndarray, centre: complex, length: complex, fill: float | None = None) -> np.ndarray:
        right = length * MARGIN * self._shape.crop_span / 2 / 2**self._level
        fill = self._body.floor if fill is None else fill
        return cut(picture, from_source(centre, self._level), right, 1j * right, self._size, fill or 0)

    def _speed(self, animal: Silhouette, now: Glimpse, after: Glimpse) -> float:
        if not after.time > now.time or not after.animals:
            return np.nan
        moved = min((one.centre - animal.centre for one in after.animals[: self._shape.animals]), key=abs)
        if self._camera_moves:
            level = self.silhouettes.level
            patterns = (self._pattern(shrink(one.picture, level - self._level)) for one in (now, after))
            moved -= floor_shift(*patterns) * 2**level
        return (moved / animal.axis).real / animal.length / (after.time - now.time)

    def _pattern(self, coarse: np.ndarray) -> np.ndarray:
        return floor_pattern(coarse, self.silhouettes.change(coarse))

    def _haunted(self, place: complex, radius: float) -> bool:
        return bool((abs(self._haunts - place) < radius * self._body.length).any())

    def _find_haunts(self, sample: Sample) -> np.ndarray:
        """Where an animal may have become part of the empty arena, in source pixels."""
        level, stirring = self.silhouettes.level, np.zeros(1)
        for coarse in (shrink(picture, level) for picture in sample.pictures):
            if sum(one.whole for one in self.silhouettes.find(coarse)) < self._shape.animals:
                vacated = (self.silhouettes.change(coarse) < -0.3).astype(np.uint8)
                stirring = stirring + cv2.dilate(cv2.erode(vacated, disc(3)), disc(7))
        places = np.argwhere(np.atleast_2d(stirring) > HAUNTED_SHARE * len(sample.pictures)) @ [1j, 1]
        return to_source(places, level)


def _others_in(cores: np.ndarray, outlined: np.ndarray, body_width: float) -> np.ndarray | None:
    """From masks of bodies without and with their dim parts: what belongs to others than the one in the middle.

    None if one of them touches it.
    """
    thick = (
        cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, disc(0.3 * body_width)) for mask in (cores, outlined)
    )
    bodies, animals = (cv2.connectedComponents(mask)[1] for mask in thick)
    middle = len(cores) // 2, len(cores) // 2
    own, theirs = animals == animals[middle], (bodies > 0) & (bodies != bodies[middle])
    if not bodies[middle] or (own & theirs).sum() > 0.15 * (bodies == bodies[middle]).sum():
        return None
    to_own, to_others = (
        cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3) for mask in (own, (animals > 0) & ~own)
    )
    return to_others < np.minimum(to_own, body_width)
