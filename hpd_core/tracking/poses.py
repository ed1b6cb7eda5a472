"""Estimating poses in a batch of pictures. Each picture is judged alone: nothing is smoothed or carried over."""

from collections.abc import Sequence

import numpy as np
import torch

from hpd_core.devices import to_device
from hpd_core.localisation.locator import MAX_AREA, MIN_AREA, Locator
from hpd_core.model.heading import steady_heading
from hpd_core.model.model import CHANNELS, Networks
from hpd_core.trajectory import Poses
from hpd_core.video.footage import Frame

SURE_HEADING = 0.7
"""The length of the heading network's answer from which it counts as certain."""
PLAUSIBLE_AREA = (0.6, 1.5)
MIN_LIKELIHOOD = 0.001
"""Zero is kept for an animal that was not found."""


@torch.inference_mode()
def estimate_poses(networks: Networks, locator: Locator, frames: Sequence[Frame]) -> Poses:
    """`frames` hold pictures that `locator` has reduced."""
    poses = Poses.absent(np.array([frame.time for frame in frames]), len(networks.rest_pose), CHANNELS)
    searched = (None if frame.picture is None else locator.find(frame.picture) for frame in frames)
    sightings = {row: sighting for row, sighting in enumerate(searched) if sighting}
    if not sightings:
        return poses
    rows, seen = list(sightings), list(sightings.values())

    def batch(crops: list[np.ndarray]) -> torch.Tensor:
        return to_device(np.stack(crops), networks.rest_pose.device)[:, None]

    towards_head = networks.heading(batch([locator.wide_crop(one) for one in seen])).cpu()
    turn = steady_heading(towards_head, torch.tensor([one.elongation for one in seen])).numpy() @ [1, 1j]
    heading = np.array([one.axis for one in seen]) * np.exp(1j * np.angle(turn))
    crops = batch([locator.crop(one, facing) for one, facing in zip(seen, heading.tolist(), strict=True)])
    parts = networks.parts.locate(crops)

    to_source = heading[:, None] * locator.span / 2
    matrix = np.stack([to_source.real, -to_source.imag, to_source.imag, to_source.real], -1).reshape(-1, 1, 2, 2)
    poses.position[rows] = np.array([[one.centre] for one in seen]) + to_source * (parts.mean.cpu().numpy() @ [1, 1j])
    poses.covariance[rows] = matrix @ parts.covariance.cpu().numpy() @ matrix.mT
    poses.appearance[rows] = networks.parts.describe(parts, crops)[1].cpu().numpy()

    whole = np.interp([one.relative_area for one in seen], [MIN_AREA, *PLAUSIBLE_AREA, MAX_AREA], [0, 1, 1, 0])
    oriented = (towards_head.norm(dim=-1).numpy() / SURE_HEADING).clip(max=1)
    sharp = (networks.usual_variance / parts.variance).clamp(max=1).cpu().numpy()
    poses.likelihood[rows] = ((whole * oriented)[:, None] * sharp).clip(MIN_LIKELIHOOD)
    return poses
