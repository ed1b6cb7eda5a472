"""The features of format version 1, which the classifiers that were fitted on them go on seeing."""

import numpy as np

from hpd_analysis.features.windows import Windows, neighbours
from hpd_core.trajectory import Trajectory, facing

WINDOWS_S = (0.25, 1.0, 3.0)
SPEED_LAG_S = 1 / 15
"""Speeds are taken over this long before and after a frame, so that they do not depend on the frame rate."""


def compute_features(trajectory: Trajectory) -> np.ndarray:
    """(frames, features): each signal of `posture_and_movement`, then its mean and deviation over each window."""
    signals = posture_and_movement(trajectory)
    plain, squares = (Windows(trajectory.poses.time, one) for one in (signals, signals**2))
    blocks = [signals.astype(np.float32)]
    for seconds in WINDOWS_S:
        mean = plain.around(seconds)
        blocks += [mean.astype(np.float32), np.sqrt((squares.around(seconds) - mean**2).clip(0)).astype(np.float32)]
    return np.hstack(blocks)


@np.errstate(invalid="ignore")
def posture_and_movement(trajectory: Trajectory) -> np.ndarray:
    """(frames, signals): forward, sideways and turning speed; length; width; then each leaf's place and speed.

    From above, sideways measures have no sign, as a behaviour is the same to the left and to the right. In other views
    they are downwards.
    """
    time, leaves, found = trajectory.poses.time, trajectory.skeleton.leaves, trajectory.poses.found
    points, fit = trajectory.poses.position[:, leaves].astype(complex), facing(trajectory)
    # A high quantile: the animal at full stretch, however much of the recording it spends hunched.
    body_length = np.quantile(abs(fit[found]), 0.9) if found.any() else np.nan
    centre, heading = points.mean(axis=1), np.exp(1j * np.angle(fit))
    upright = trajectory.view != "top"

    def as_it_sees(offsets: np.ndarray) -> np.ndarray:
        """(frames, k), with +x ahead."""
        turned = offsets * heading.conj()[:, None] / body_length
        return turned.real + 1j * offsets.imag / body_length if upright else turned

    def across(offsets: np.ndarray) -> np.ndarray:
        return offsets.imag if upright else abs(offsets.imag)

    posture = as_it_sees(points - centre[:, None])

    before, after, elapsed = neighbours(time, SPEED_LAG_S)
    velocity = as_it_sees((centre[after] - centre[before])[:, None])[:, 0] / elapsed
    turning = np.angle(heading[after] * heading[before].conj()) / elapsed
    limb_speed = abs(posture[after] - posture[before]) / elapsed[:, None]
    whole_body = [velocity.real, across(velocity), abs(turning), np.ptp(posture.real, 1), np.ptp(posture.imag, 1)]
    return np.column_stack([*whole_body, posture.real, across(posture), limb_speed])
