"""How the simulated animal moves. Positions are x + iy in body lengths from the arena's centre."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

BEHAVIORS = ("walk", "rest", "groom", "rear")
LANDMARKS = ("snout", "left_ear", "right_ear", "tail_base")
FRAME_RATE = 30
ARENA = 5.6 + 4.2j
"""Width and height in body lengths."""
SPINE_JOINTS, TAIL_JOINTS = 11, 8
EAR_JOINT = 8


@dataclass(frozen=True)
class Motion:
    behavior: np.ndarray
    """(frames,) indices into BEHAVIORS."""
    spine: np.ndarray
    """(frames, SPINE_JOINTS) from the tail base to the snout."""
    tail: np.ndarray
    """(frames, TAIL_JOINTS) from its base to its tip."""
    ears: np.ndarray
    """(frames, 2): left, right."""
    paws: np.ndarray
    """(frames, 4)."""
    girth: np.ndarray
    """(frames,) the trunk's width over its usual one."""

    @property
    def landmarks(self) -> np.ndarray:
        """(frames, 4) in the order of LANDMARKS."""
        return np.c_[self.spine[:, -1], self.ears, self.spine[:, 0]]

    def bouts(self) -> list[tuple[float, float, str]]:
        """Start and stop in seconds, and the behaviour."""
        edges = np.flatnonzero(np.diff(self.behavior, prepend=-1, append=-1)).tolist()
        return [
            (start / FRAME_RATE, stop / FRAME_RATE, BEHAVIORS[self.behavior[start]]) for start, stop in pairwise(edges)
        ]


def simulate_motion(seconds: float, seed: int) -> Motion:
    random = np.random.default_rng(seed)
    frames = round(seconds * FRAME_RATE)
    time = np.arange(frames) / FRAME_RATE

    def wander(smoothness_s: float) -> np.ndarray:
        width = smoothness_s * FRAME_RATE
        return gaussian_filter1d(random.normal(size=frames), width) * np.sqrt(2 * np.sqrt(np.pi) * width)

    behavior = _behavior_sequence(frames, random)
    walk, _, groom, rear = gaussian_filter1d(np.eye(len(BEHAVIORS))[behavior], 2.5, axis=0).T
    speed = walk * (1.4 + 0.3 * wander(0.5)).clip(0.7)
    centre, heading = _path(speed, wander(0.4), random)

    turning = gaussian_filter1d(np.gradient(heading) * FRAME_RATE, 3)
    curl = (0.25 * turning + 0.12 * wander(0.7) + 0.4 * groom * np.tanh(wander(2))).clip(-0.9, 0.9)
    neck = (0.2 + 0.15 * rear) * wander(0.25) + 0.4 * groom * np.sin(2 * np.pi * 4 * time)
    stretch = 1 + 0.06 * walk - 0.12 * groom - 0.26 * rear + 0.02 * wander(0.4)

    along = np.linspace(-0.5, 0.5, SPINE_JOINTS - 1)
    angles = heading[:, None] + curl[:, None] * along + neck[:, None] * np.clip((along - 0.1) / 0.25, 0, 1)
    forward = np.exp(1j * angles)
    spine = np.cumsum(np.c_[np.zeros(frames), forward * stretch[:, None] / (SPINE_JOINTS - 1)], axis=1)
    spine += (centre - spine[:, 4])[:, None]

    swing = (0.5 * wander(0.6) - 0.3 * turning)[:, None] * np.linspace(0, 1.5, TAIL_JOINTS - 1)
    tail = np.cumsum(np.c_[spine[:, 0], -0.1 * forward[:, :1] * np.exp(1j * swing)], axis=1)
    # Pictures have y downwards, so the animal's left is at -i times its heading.
    ears = spine[:, [EAR_JOINT]] + 0.12j * np.array([-1, 1]) * forward[:, [EAR_JOINT]]
    stride = 0.07 * walk * np.sin(2 * np.pi * np.cumsum(speed) / FRAME_RATE / 0.5)
    hips = [2, 2, 6, 6]
    paws = spine[:, hips] + forward[:, hips] * (
        np.outer(stride, [1, -1, -1, 1]) + np.array([0.2j, -0.2j, 0.15j, -0.15j])
    )
    return Motion(behavior, spine, tail, ears, paws, stretch**-0.5)


def _behavior_sequence(frames: int, random: np.random.Generator) -> np.ndarray:
    """Walks alternate with the other behaviours, which take turns in random order."""
    sequence: list[int] = []
    while len(sequence) < frames:
        for pause in random.permutation(range(1, len(BEHAVIORS))):
            for behavior in (0, pause):
                sequence += [behavior] * round(random.uniform(1.2, 3) * FRAME_RATE)
    return np.array(sequence[:frames])


def _path(speed: np.ndarray, whim: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Centre and unwrapped heading of an animal that turns as it likes, and away from walls."""
    centre, heading = complex(*random.uniform(-0.7, 0.7, 2)), random.uniform(0, 2 * np.pi)
    centres, headings = [], []
    for step, turn in zip(speed / FRAME_RATE, whim, strict=True):
        ahead = centre + 0.8 * np.exp(1j * heading)
        crowding = max(abs(ahead.real) - ARENA.real / 2, abs(ahead.imag) - ARENA.imag / 2) + 0.9
        inwards = np.sign(np.angle(-centre / np.exp(1j * heading)))
        heading += step * (0.7 * turn + 6 * inwards * np.clip(crowding, 0, 0.6))
        centre += step * np.exp(1j * heading)
        centres.append(centre)
        headings.append(heading)
    return np.array(centres), np.array(headings)
