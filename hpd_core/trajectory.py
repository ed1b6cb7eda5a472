"""Where an animal's parts are in each frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

PAUSE_S, PAUSE_FRAMES = 1.0, 5
SURE_LIKELIHOOD = 0.5


class Poses(NamedTuple):
    """Consecutive frames. Where the animal was not found, likelihood is 0 and the other part values are NaN.

    With several animals, all but `time` have an axis for them after the first.
    """

    time: np.ndarray
    """(frames,) seconds from the recording's first frame; NaN for stills."""
    position: np.ndarray
    """(frames, parts) complex: x + iy in source pixels, with pixel centres at whole numbers."""
    likelihood: np.ndarray
    """(frames, parts) from 0 to 1."""
    covariance: np.ndarray
    """(frames, parts, 2, 2) in source pixels squared."""
    appearance: np.ndarray
    """(frames, parts, channels): 0 for the floor's shade, 1 for the animal's usual one."""
    named: np.ndarray
    """(frames, named points), like `position`. One on an object does not depend on the animal being found."""
    named_likelihood: np.ndarray
    """(frames, named points) from 0 to 1; low where the point is hidden."""
    embedding: np.ndarray
    """(frames, features) float16, from the encoder; often with no features."""

    @classmethod
    def absent(
        cls, time: np.ndarray, animals: int, parts: int, channels: int, named: int = 0, features: int = 0
    ) -> "Poses":
        shape = (len(time), animals, parts) if animals > 1 else (len(time), parts)
        return cls(
            time,
            np.full(shape, complex(np.nan, np.nan), np.complex64),
            np.zeros(shape, np.float32),
            np.full((*shape, 2, 2), np.nan, np.float32),
            np.full((*shape, channels), np.nan, np.float32),
            np.full((*shape[:-1], named), complex(np.nan, np.nan), np.complex64),
            np.zeros((*shape[:-1], named), np.float32),
            np.full((*shape[:-1], features), np.nan, np.float16),
        )

    @classmethod
    def join(cls, pieces: Iterable["Poses"]) -> "Poses":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def moved(self, shift: complex) -> "Poses":
        return self._replace(position=self.position + shift, named=self.named + shift)

    @property
    def found(self) -> np.ndarray:
        """(frames,) or (frames, animals) bool. Another tracker's poses have no parts, and any named point counts."""
        seen = np.isfinite(self.position).all(axis=-1)
        return seen if self.position.shape[-1] else seen & (self.named_likelihood > 0).any(axis=-1)

    @property
    def animals(self) -> int:
        return self.position.shape[1] if self.position.ndim > 2 else 1


@dataclass(frozen=True)
class Skeleton:
    """What a model's keypoints are."""

    names: list[str]
    parents: list[int]
    """-1 for a root."""
    rest_pose: np.ndarray
    """(parts,) complex, in body lengths from the body's centre, with the head towards +x."""
    fingerprint: str
    """Equal only for keypoints of the same model, which alone can be compared."""
    named: list[str] = field(default_factory=list)
    """The points that it was taught, beside the parts that it discovered."""
    objects: list[int] = field(default_factory=list)
    """Those of them that are not on a roaming animal."""
    named_fingerprint: str = ""

    @property
    def leaves(self) -> list[int]:
        return [part for part in range(len(self.names)) if part not in self.parents]


@dataclass(frozen=True)
class Trajectory:
    poses: Poses
    skeleton: Skeleton
    provenance: dict[str, Any]
    identity_uncertain: np.ndarray | None = None
    """With several animals, (frames, animals) bool: the moments at which one may have changed places with another."""

    @property
    def view(self) -> str:
        return self.provenance.get("view", "top")

    def each_animal(self) -> list["Trajectory"]:
        if (count := self.poses.animals) == 1:
            return [self]
        each = (Poses(self.poses.time, *(values[:, animal] for values in self.poses[1:])) for animal in range(count))
        return [Trajectory(poses, self.skeleton, self.provenance) for poses in each]


def animal_names(count: int) -> list[str]:
    return [f"animal{number + 1}" for number in range(count)]


def pauses(time: np.ndarray) -> np.ndarray:
    """(frames,) bool: whether the recording stops after the frame, for longer than a few dropped frames explain."""
    steps = np.diff(time)
    return np.append(steps > max(PAUSE_S, PAUSE_FRAMES * np.median(steps)), False) if len(steps) else np.zeros(1, bool)


def frame_durations(time: np.ndarray) -> np.ndarray:
    """Seconds that each frame stands for. The last one, and one before a pause, last as long as is usual."""
    steps = np.diff(time)
    usual = np.median(steps) if len(steps) else 0.0
    return np.where(pauses(time), usual, np.append(steps, usual))


def facing(trajectory: Trajectory) -> np.ndarray:
    """(frames,) complex, for one animal: towards its head, and as long as the rest pose's unit is in pixels.

    From the side it is to the left or right, whatever the posture. In a fixed view it is always to the right.
    """
    leaves, view = trajectory.skeleton.leaves, trajectory.view
    points, rest = trajectory.poses.position[:, leaves].astype(complex), trajectory.skeleton.rest_pose[leaves]
    points, rest = points - points.mean(axis=1, keepdims=True), rest - rest.mean()
    if view == "top":
        return points @ rest.conj() / (abs(rest) ** 2).sum()
    side = np.where(points.real @ rest.real < 0, -1, 1) if view == "side" else 1
    return side * points.std(axis=1) / (rest.std() or 1) + 0j
