"""Per-frame features of a trajectory: in the animal's own frame, in body lengths and seconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpd_core.errors import InputError
from hpd_core.files import atomic_output, require_version
from hpd_core.trajectory import SURE_LIKELIHOOD, Trajectory, facing, pauses

FORMAT_VERSION = 1
"""Classifiers store this too: any change to what a feature means needs a new version."""
WINDOWS_S = (0.25, 1.0, 3.0)
SPEED_LAG_S = 1 / 15
"""Speeds are taken over this long before and after a frame, so that they do not depend on the frame rate."""
REACH_S = max(WINDOWS_S) / 2 + SPEED_LAG_S
"""How far in time a frame's features look, each way."""


@dataclass(frozen=True)
class Features:
    time: np.ndarray
    values: np.ndarray
    """(frames, features) float32; NaN where the frames that a feature needs are missing."""
    found: np.ndarray
    """(frames,) bool: whether the animal was found."""
    keypoints: str
    """The fingerprint of the keypoints that they come from."""
    named: Sequence[str] = ()
    """The named points that they also come from."""

    def save(self, path: Path) -> None:
        with atomic_output(path) as scratch, scratch.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **vars(self))

    @classmethod
    def load(cls, path: Path) -> "Features":
        with np.load(path) as stored:
            require_version(path, stored["format_version"], FORMAT_VERSION)
            return cls(
                stored["time"], stored["values"], stored["found"], str(stored["keypoints"]), stored["named"].tolist()
            )


def compute_features(trajectory: Trajectory, named: Sequence[str] | None = None) -> Features:
    """Each signal of `posture_and_movement`, then its mean and deviation over each window.

    Of the trajectory's named points, those in `named` are used; by default, all.
    """
    if trajectory.poses.animals > 1:
        raise InputError("Behaviour is classified for one animal in the picture, and this trajectory has several.")
    time = trajectory.poses.time
    named = trajectory.skeleton.named if named is None else named
    if lacking := [name for name in named if name not in trajectory.skeleton.named]:
        raise InputError(
            f"The classifier uses the named points {', '.join(lacking)}, which this trajectory lacks. Track with a "
            "model that was taught them, or fit a new classifier."
        )
    signals = posture_and_movement(trajectory, list(map(trajectory.skeleton.named.index, named)))
    blocks = [signals.astype(np.float32)]
    for seconds in WINDOWS_S:
        mean = moving_mean(signals, time, seconds)
        deviation = np.sqrt((moving_mean(signals**2, time, seconds) - mean**2).clip(0))
        blocks += [mean.astype(np.float32), deviation.astype(np.float32)]
    return Features(time, np.hstack(blocks), trajectory.poses.found, trajectory.skeleton.fingerprint, named)


@np.errstate(invalid="ignore")
def posture_and_movement(trajectory: Trajectory, named: Sequence[int] = ()) -> np.ndarray:
    """(frames, signals): forward, sideways and turning speed; length; width; then each leaf's place and speed.

    From above, sideways measures have no sign, as a behaviour is the same to the left and to the right. In other views
    they are downwards. Each of the `named` points adds its place and speed, which are NaN where it is unlikely, its
    distance from the animal's tip, and its likelihood.
    """
    time, leaves, found = trajectory.poses.time, trajectory.skeleton.leaves, trajectory.poses.found
    points, fit = trajectory.poses.position[:, leaves].astype(complex), facing(trajectory)
    # A high quantile: the animal at full stretch, however much of the recording it spends hunched.
    body_length = np.quantile(abs(fit[found]), 0.9) if found.any() else np.nan
    centre, heading = points.mean(axis=1), np.exp(1j * np.angle(fit))
    named = list(named)
    upright = trajectory.provenance.get("view", "top") != "top"

    def as_it_sees(offsets: np.ndarray) -> np.ndarray:
        """(frames, k), with +x ahead."""
        turned = offsets * heading.conj()[:, None] / body_length
        return turned.real + 1j * offsets.imag / body_length if upright else turned

    def across(offsets: np.ndarray) -> np.ndarray:
        return offsets.imag if upright else abs(offsets.imag)

    posture = as_it_sees(points - centre[:, None])

    before, after = _neighbours(time)
    stretch = np.append(0, np.cumsum(pauses(time)))
    elapsed = np.where(
        (time[after] > time[before]) & (stretch[after] == stretch[before]), time[after] - time[before], np.nan
    )
    velocity = as_it_sees((centre[after] - centre[before])[:, None])[:, 0] / elapsed
    turning = np.angle(heading[after] * heading[before].conj()) / elapsed
    limb_speed = abs(posture[after] - posture[before]) / elapsed[:, None]
    whole_body = [velocity.real, across(velocity), abs(turning), np.ptp(posture.real, 1), np.ptp(posture.imag, 1)]
    likelihood = np.where(found[:, None], trajectory.poses.named_likelihood[:, named], np.nan)
    spots = np.where(likelihood >= SURE_LIKELIHOOD, trajectory.poses.named[:, named], complex(np.nan, np.nan))
    local = as_it_sees(spots - centre[:, None])
    # An object's speed is over the floor, and that of a point on the animal is against its body.
    moving = np.where(np.isin(named, trajectory.skeleton.objects), spots / body_length, local)
    of_named = [
        local.real,
        across(local),
        abs(moving[after] - moving[before]) / elapsed[:, None],
        abs(local - posture[:, :1]),
    ]
    return np.column_stack([*whole_body, posture.real, across(posture), limb_speed, *of_named, likelihood])


def moving_mean(values: np.ndarray, time: np.ndarray, seconds: float) -> np.ndarray:
    """Per column, the mean of the values that exist in a window centred on each frame; NaN if none do."""
    half = seconds / 2 + 1e-6
    first, last = np.searchsorted(time, time - half), np.searchsorted(time, time + half, side="right")
    present = np.isfinite(values)
    totals, counts = (
        np.cumsum(np.pad(part, ((1, 0), (0, 0))), axis=0, dtype=float)
        for part in (np.where(present, values, 0), present)
    )
    count = counts[last] - counts[first]
    return (totals[last] - totals[first]) / np.where(count > 0, count, np.nan)


def _neighbours(time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames nearest to SPEED_LAG_S before and after each frame, and at least one frame away."""
    frames = np.arange(len(time))
    before, after = (np.interp(time + lag, time, frames).round().astype(int) for lag in (-SPEED_LAG_S, SPEED_LAG_S))
    return np.minimum(before, frames - 1).clip(0), np.maximum(after, frames + 1).clip(max=len(time) - 1)
