"""Telling head from tail with no labels: clear frames are sorted by which end is which, for the finder to learn."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.model.gaussians import pixel_grid
from hpd_core.training.views import sample_at

VIEW_SIZE = 32
ROUND_ELONGATION, AXIS_TRUST = 1.3, 5.0
WALKING_SPEED = 0.4
"""Body lengths per second. An animal that goes faster than this nearly always goes head first.

From the side, a quarter of it is enough, as a length there counts for more.
"""
MIN_WALKING_FRAMES, CLEAR_LEAD = 20, 0.75


class HeadEnds(NamedTuple):
    side: np.ndarray
    """(n,) +1 where the head is at the crop's right, -1 at its left, and 0 where that is unclear."""
    cue: str
    """What told the head from the tail: `movement`; `shape`; or `unclear`, if either end often leads."""


def find_head_ends(crops: Tensor, elongation: np.ndarray, speed: np.ndarray, side_view: bool) -> HeadEnds:
    """Split crops by their main difference between left and right, then decide which kind faces right.

    The head is the end that leads when the animal walks, or, if it is never seen walking, the narrower end.
    """
    views = functional.adaptive_avg_pool2d(crops, VIEW_SIZE).mean(1).clamp(0, 1).cpu().numpy()
    x, y = pixel_grid(VIEW_SIZE).numpy().T
    if not side_view:
        views = np.minimum(views, views[:, ::-1])  # a wall or a reflection lies on one flank only
    asymmetry = (views - views[:, :, ::-1]).reshape(len(views), -1) * (abs(y) < 0.35)
    long = (elongation >= np.quantile(elongation, 0.25)) | side_view
    walking = long & (abs(speed) > WALKING_SPEED / (1 + 3 * side_view))

    if walking.sum() >= MIN_WALKING_FRAMES:
        cue, side = "movement", np.sign(speed, where=walking, out=np.zeros(len(speed)))
    else:
        body = views.reshape(len(views), -1) > 0.7
        offset = x - (body @ x / body.sum(1).clip(1))[:, None]
        cue, side = "shape", np.sign((body * offset**3).sum(1)) * long
    for _ in range(5):
        evidence = asymmetry @ (side @ asymmetry)
        side = np.sign(evidence) * long
    if cue == "movement" and (side * speed > 0)[walking].mean() < CLEAR_LEAD:
        cue = "unclear"
    clear = abs(evidence) >= 0.5 * np.median(abs(evidence[long]))
    return HeadEnds(side * (clear & ~(walking & (side * speed < 0))), cue)


def steady_heading(towards_head: Tensor, elongation: Tensor) -> Tensor:
    """Pull a network's answers (n, 2) towards the silhouette's long axis, which is the crop's x.

    The axis is the more exact of the two for a stretched animal, and means nothing for a curled one.
    """
    pull = AXIS_TRUST * (elongation - ROUND_ELONGATION).clamp(min=0) * towards_head[:, 0].sign()
    return towards_head + functional.pad(pull[:, None], (0, 1))


def turn_to_heading(crops: Tensor, heading: Tensor) -> Tensor:
    """Turn each crop so that its `heading` (n, 2) points right."""
    forward = functional.normalize(heading, dim=-1)
    rotation = torch.stack([forward, torch.stack([-forward[:, 1], forward[:, 0]], -1)], dim=1)
    return sample_at(crops, pixel_grid(crops.shape[-1], crops.device) @ rotation, beyond="border").view(crops.shape)
