"""Filming the simulated animal from above."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hpd_core.simulation.motion import ARENA, SPINE_JOINTS, Motion

BODY_RADII = (0.03, 0.12, 0.175, 0.195, 0.19, 0.17, 0.145, 0.12, 0.11, 0.07, 0.015)
"""At each joint of the spine, in body lengths."""
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Rig:
    body_length: float = 80
    """Pixels."""
    floor: float = 190
    fur: float = 40
    """Grey levels."""

    @property
    def size(self) -> tuple[int, int]:
        return 2 * round(ARENA.real * self.body_length / 2), 2 * round(ARENA.imag * self.body_length / 2)

    def to_pixels(self, position: np.ndarray) -> np.ndarray:
        return position * self.body_length + (complex(*self.size) - 1 - 1j) / 2


def render(motion: Motion, rig: Rig, seed: int, company: Sequence[Motion] = ()) -> Iterator[np.ndarray]:
    """A uint8 (height, width) picture per frame, with uneven light, a mottled floor and sensor noise."""
    random = np.random.default_rng(seed)
    width, height = rig.size
    mottle = cv2.resize(random.normal(0, 4, (12, 16)), rig.size, interpolation=cv2.INTER_CUBIC)
    light = 1 - 0.1 * (np.linspace(-1, 1, width) ** 2 + np.linspace(-1, 1, height)[:, None] ** 2)
    floor = ((rig.floor + mottle) * light).clip(0, 255).astype(np.uint8)
    ink = (rig.floor + rig.fur) / 2
    cv2.putText(floor, "SIMULATED", (4, height - 5), cv2.FONT_HERSHEY_SIMPLEX, rig.body_length / 200, ink, 1)
    noise = random.normal(0, 1.5, (2 * height, width)).astype(np.float32)
    for frame in range(len(motion.behavior)):
        picture = floor.copy()
        for animal in (motion, *company):
            _draw_animal(picture, animal, frame, rig)
        grain = noise[random.integers(height) :][:height]
        yield (cv2.GaussianBlur(picture, (0, 0), 0.6) + grain).clip(0, 255).astype(np.uint8)


def _draw_animal(picture: np.ndarray, motion: Motion, frame: int, rig: Rig) -> None:
    def discs(centres: np.ndarray, radii: np.ndarray | float, furriness: float) -> None:
        shade = rig.floor + furriness * (rig.fur - rig.floor)
        for centre, radius in np.broadcast(rig.to_pixels(centres), radii * rig.body_length):
            x, y, size = (round(value * 2**SUBPIXEL_BITS) for value in (centre.real, centre.imag, radius))
            cv2.circle(picture, (x, y), size, shade, cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)

    def between(joints: np.ndarray, count: int) -> np.ndarray:
        return np.interp(np.linspace(0, len(joints) - 1, count), range(len(joints)), joints)

    girth = np.interp(range(SPINE_JOINTS), [6, 8], [motion.girth[frame], 1])
    discs(between(motion.tail[frame], 50), np.linspace(0.025, 0.008, 50), 0.55)
    discs(motion.paws[frame], 0.035, 0.4)
    discs(between(motion.spine[frame], 41), between(girth * BODY_RADII, 41), 1)
    discs(motion.ears[frame], 0.05, 0.7)
