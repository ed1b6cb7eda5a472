"""One step of teaching a pointer, on warped and partly covered views of windows whose points are known."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.devices import has_fast_bfloat16
from hpd_core.model.gaussians import pixel_grid
from hpd_core.model.naming import Window
from hpd_core.model.pointer import STRIDE, Pointer, Pointing
from hpd_core.training.loop import Descent
from hpd_core.training.views import Distortion, Warps, relight, sample_at

DISTORTIONS = {
    "top": Distortion(shift=0.08, turn=0.35, zoom=0.12, stretch=0.1, bend=0.3, ripple=0.03),
    "side": Distortion(shift=0.1, turn=0.15, zoom=0.15, stretch=0.1, bend=0.1, ripple=0.04, mirror=False),
    "whole": Distortion(shift=0.15, turn=0.08, zoom=0.12, stretch=0.12, bend=0.08, ripple=0.04, mirror=False),
}
WEIGHTS = {"place": 1.0, "distance": 1.0, "shown": 1.0}
BATCH_SIZE, LEARNING_RATE = 8, 0.006
TARGET_CELLS = 0.7
"""The standard deviation of the map that is asked for."""
COVERS, COVERED_SHARE, COVER_RADII = 2, 0.4, (0.05, 0.2)


class Targets(NamedTuple):
    pictures: Tensor
    """(n, channels, size, size) windows, with any margin."""
    points: Tensor
    """(n, points, 2) in the windows' coordinates."""
    weight: Tensor
    """(n, points): how much each of those counts; 0 where it is not known."""
    shown: Tensor
    """(n, points): the probability that each can be seen."""


class PointTask:
    """A batch is rows of `targets`. `mirror` gives each point's mirror image, or -1 where it has none."""

    def __init__(
        self,
        pointer: Pointer,
        targets: Targets,
        window: Window,
        view: str,
        mirror: Tensor,
        steps: int,
        random: np.random.Generator,
    ) -> None:
        device = targets.pictures.device
        self._pointer, self._targets, self._mirror, self._random = pointer, targets, mirror, random
        self._size, self._margin = window.size, targets.pictures.shape[-1] / window.size
        self._warps = Warps(DISTORTIONS[view if window.span else "whole"], window.size, device)
        self._pixels, self._cells = pixel_grid(window.size, device), pixel_grid(window.size // STRIDE, device)
        self._bfloat16, self._descent = has_fast_bfloat16(device), Descent(pointer.parameters(), LEARNING_RATE, steps)
        self.stateful: Mapping[str, object] = {"pointer": pointer, **self._descent.stateful}

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        return self._descent.descend(self._losses, batch, WEIGHTS)

    def _losses(self, rows: Tensor) -> dict[str, Tensor]:
        pictures, points, weight, shown = (values[rows] for values in self._targets)
        warps, mirrored = self._warps.draw(len(rows), self._random)
        order = torch.where(mirrored[:, None], self._mirror, torch.arange(len(self._mirror), device=rows.device))
        known, order = order >= 0, order.clamp(min=0)
        points = points.gather(1, order[..., None].expand(-1, -1, 2))
        weight, shown = weight.gather(1, order) * known, shown.gather(1, order)

        cell = 2 * STRIDE / self._size
        distances = torch.cdist(points, self._warps.to_crop(self._cells, warps)) / cell
        nearest, at = distances.min(-1)
        views, covered = self._film(pictures.float(), self._warps.places(warps), self._cells[at], weight)
        shown = shown * ~((weight > 0) & ((nearest > 1) | (covered > 0.3)))
        known, weight = known & ~((weight > 0) & (covered.abs() <= 0.3)), weight * (nearest <= 1)

        logits, shown_maps = self._pointer.logits(views, self._bfloat16)
        logs, wanted = logits.log_softmax(-1), (distances / TARGET_CELLS).square().clamp(max=100).div(-2).softmax(-1)
        pointing = Pointing.from_maps(logs.clamp(min=-50).exp().view(shown_maps.shape), shown_maps)
        miss = (self._warps.to_crop(pointing.position, warps) - points).norm(dim=-1) / cell
        return {
            "place": -(weight * (wanted * logs).sum(-1)).mean(),
            "distance": (weight * miss.clamp(max=2)).mean(),
            "shown": functional.binary_cross_entropy_with_logits(pointing.shown, shown, known.float()),
        }

    def _film(self, pictures: Tensor, places: Tensor, points: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        """Views, and (n, points) how deep each point is under a cover: 1 at its middle, and below 0 outside it.

        A cover is a patch of one shade, or of another place in the same picture.
        """
        count, device = len(pictures), pictures.device
        shades, covered = torch.zeros(2, count, len(self._pixels), device=device), torch.full_like(weight, -1)
        for _ in range(COVERS):
            chance, flat, shade, *radii = torch.rand(5, count, 1, device=device)
            radius = COVER_RADII[0] * (torch.stack(radii, -1) * math.log(COVER_RADII[1] / COVER_RADII[0])).exp()
            chosen = (torch.rand_like(weight) + (weight > 0)).argmax(1)[:, None, None].expand(-1, 1, 2)
            centre = (
                points.gather(1, chosen)
                + 0.6 * radius * torch.randn_like(radius)
                + 9 * (chance > COVERED_SHARE)[..., None]
            )
            depth = 1 - ((self._pixels - centre) / radius).square().sum(-1)
            covered = covered.maximum(1 - ((points - centre) / radius).norm(dim=-1))
            places = places + ((depth > 0) & (flat > 0.5))[..., None] * 0.6 * torch.randn_like(radius)
            opacity = (4 * depth).clamp(0, 1) * (flat <= 0.5)
            shades = shades.lerp(torch.stack([torch.ones_like(shade), shade]), opacity)
        views = sample_at(pictures, places, self._margin, beyond="border")
        low, high = views.amin((1, 2), keepdim=True), views.amax((1, 2), keepdim=True)
        views = views * (1 - shades[0, :, None]) + low * shades[0, :, None] + (high - low) * shades[1, :, None]
        light = functional.interpolate(torch.randn(count, 1, 5, 5, device=device), self._size, mode="bilinear")
        views = views.view(count, -1, self._size, self._size) * (0.15 * light).exp()
        return relight(views) + views.clamp(max=0), covered
