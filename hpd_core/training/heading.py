"""Learning the heading with no labels: sort clear frames by which end is which, and let a network generalise."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.devices import has_fast_bfloat16
from hpd_core.model.gaussians import pixel_grid
from hpd_core.model.heading import VIEW_SIZE, HeadingNet
from hpd_core.training.loop import Descent
from hpd_core.training.views import Distortion, Warps, relight, sample_at

DISTORTION = Distortion(shift=0.08, turn=math.pi, zoom=0.15, stretch=0.3, bend=0.6, ripple=0.03)
BATCH_SIZE, LEARNING_RATE = 32, 0.005
WALKING_SPEED = 0.4
"""Body lengths per second. An animal that goes faster than this nearly always goes head first."""
MIN_WALKING_FRAMES = 20


class HeadEnds(NamedTuple):
    side: np.ndarray
    """(n,) +1 where the head is at the crop's right, -1 at its left, and 0 where that is unclear."""
    cue: str
    """What told the head from the tail: `movement` or `shape`."""


def find_head_ends(crops: Tensor, elongation: np.ndarray, speed: np.ndarray) -> HeadEnds:
    """Split crops by their main difference between left and right, then decide which kind faces right.

    The head is the end that leads when the animal walks, or, if it is never seen walking, the narrower end.
    """
    views = functional.adaptive_avg_pool2d(crops, VIEW_SIZE).mean(1).clamp(0, 1).cpu().numpy()
    x, y = pixel_grid(VIEW_SIZE).numpy().T
    views = np.minimum(views, views[:, ::-1])  # a wall or a reflection lies on one flank only
    asymmetry = (views - views[:, :, ::-1]).reshape(len(views), -1) * (abs(y) < 0.35)
    long = elongation >= np.quantile(elongation, 0.25)
    walking = long & (abs(speed) > WALKING_SPEED)

    if walking.sum() >= MIN_WALKING_FRAMES:
        cue, side = "movement", np.sign(speed, where=walking, out=np.zeros(len(speed)))
    else:
        body = views.reshape(len(views), -1) > 0.7
        offset = x - (body @ x / body.sum(1).clip(1))[:, None]
        cue, side = "shape", np.sign((body * offset**3).sum(1)) * long
    for _ in range(5):
        evidence = asymmetry @ (side @ asymmetry)
        side = np.sign(evidence) * long
    clear = abs(evidence) >= 0.5 * np.median(abs(evidence[long]))
    return HeadEnds(side * (clear & ~(walking & (side * speed < 0))), cue)


class HeadingTask:
    """Batches are wide crops and the side that their head is on."""

    def __init__(self, network: HeadingNet, steps: int, random: np.random.Generator) -> None:
        device = network.disc.device
        self._network, self._random, self._bfloat16 = network, random, has_fast_bfloat16(device)
        self._warps = Warps(DISTORTION, 2 * VIEW_SIZE, 1.0, device)
        self._descent = Descent(network.parameters(), LEARNING_RATE, steps)
        self.stateful: Mapping[str, object] = {"network": network, **self._descent.stateful}

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        return self._descent.descend(self._losses, batch, {"heading": 1})

    def _losses(self, crops: Tensor, side: Tensor) -> dict[str, Tensor]:
        weights, mirrored = self._warps.draw(len(crops), self._random)
        # The crop's +x in the view, by inverting the warp's linear terms.
        along = torch.stack([weights[:, 2, 1], -weights[:, 1, 1]], -1) * (side * (1 - 2 * mirrored.float()))[:, None]
        views = relight(functional.avg_pool2d(self._warps.views(crops, weights), 2))
        return {"heading": functional.mse_loss(self._network(views, self._bfloat16), functional.normalize(along))}


def turn_to_heading(crops: Tensor, heading: Tensor) -> Tensor:
    """Turn each crop so that its `heading` (n, 2) points right."""
    forward = functional.normalize(heading, dim=-1)
    rotation = torch.stack([forward, torch.stack([-forward[:, 1], forward[:, 0]], -1)], dim=1)
    return sample_at(crops, pixel_grid(crops.shape[-1], crops.device) @ rotation).view(crops.shape)
