"""A four-legged animal from the side, pacing to and fro or held over a belt. Positions are x + iy in pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from hpd_core.simulation.motion import FRAME_RATE

LENGTH, GROUND, BACKDROP, FUR = 72, 84, 40, 150
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Walk:
    width: int
    """Of the picture."""
    centre: np.ndarray
    """(frames,)."""
    facing: np.ndarray
    """(frames,) +1 to the right, -1 to the left."""
    stride: np.ndarray
    """(frames, 4) each leg's phase, in radians."""

    @classmethod
    def simulate(cls, seconds: float, seed: int, held: bool) -> "Walk":
        random, time = np.random.default_rng(seed), np.arange(round(seconds * FRAME_RATE)) / FRAME_RATE
        # The legs keep their own time, so that one cannot be told from another's place.
        stride = 2 * np.pi * np.outer(time, random.uniform(0.9, 1.5, 4)) + random.uniform(0, 7, 4)
        level = 1j * (GROUND - 0.45 * LENGTH)
        if held:
            return cls(96, np.full(len(time), 48 + level), np.ones(len(time)), stride)
        lap = (time / 6 + random.random()) % 1
        return cls(320, 50 + 440 * np.minimum(lap, 1 - lap) + level, np.where(lap < 0.5, 1, -1), stride)

    @property
    def paws(self) -> np.ndarray:
        """(frames, 4), from the hindmost."""
        swing = 0.08 * np.sin(self.stride) - 0.07j * np.cos(self.stride).clip(0)
        return self.placed(np.array([-0.4, -0.17, 0.1, 0.33]) + 0.4j + swing)

    def placed(self, body_lengths: np.ndarray) -> np.ndarray:
        """(frames, k) from places on an animal that faces right."""
        return self.centre[:, None] + LENGTH * (self.facing[:, None] * body_lengths.real + 1j * body_lengths.imag)

    def pictures(self, seed: int) -> Iterator[np.ndarray]:
        """uint8, with a lamp and a post that belong to the rig."""
        random, rig = np.random.default_rng(seed), np.full((96, self.width), BACKDROP, np.uint8)
        rig[GROUND + 4 :], rig[4:14, 6:10], rig[4:9, -16:-11] = 70, 160, 240
        bones = self.placed(np.array([-0.28, 0.17, 0.36 - 0.2j, -0.3, -0.17, 0.1, 0.2]))
        for (rump, chest, head, *hips), paws in zip(bones, self.paws, strict=True):
            picture = rig.copy()
            legs = [(hip, paw, 0.05, FUR - 30) for hip, paw in zip(hips, paws, strict=True)]
            body = [(rump, chest, 0.3, FUR), (chest, head, 0.14, FUR), (head, head, 0.2, FUR + 20)]
            for start, end, thickness, shade in [*legs, *body, *((paw, paw, 0.09, 230) for paw in paws)]:
                ends = [
                    (round(one.real * 2**SUBPIXEL_BITS), round(one.imag * 2**SUBPIXEL_BITS)) for one in (start, end)
                ]
                cv2.line(picture, ends[0], ends[1], shade, round(thickness * LENGTH), cv2.LINE_AA, SUBPIXEL_BITS)
            yield (picture + random.normal(0, 1.5, picture.shape)).clip(0, 255).astype(np.uint8)
