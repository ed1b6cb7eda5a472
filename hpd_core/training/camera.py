"""From stored crops to the views that the part model trains on, each with some trouble added."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.localisation.crops import MARGIN
from hpd_core.settings import ModelSettings
from hpd_core.training.stage import Stage
from hpd_core.training.views import Distortion, Warps, as_fractions, middle, relight, sample_at


class Camera:
    """With a stage, stored crops are (n, 3, s, s): shades, matte and contrast. Without, they are plain pictures."""

    def __init__(self, shape: ModelSettings, stage: Stage | None, device: torch.device) -> None:
        self._shape, self._stage, self._device = shape, stage, device
        self.margin = 1.0 if shape.view == "fixed" else MARGIN

    def warps(self, distortion: Distortion) -> Warps:
        return Warps(distortion, self._shape.crop_size, self._device)

    def as_filmed(self, stored: Tensor) -> Tensor:
        """What tracking would show the model of these crops."""
        return as_fractions(middle(stored[:, : self._shape.channels], self._shape.crop_size))

    def film(self, stored: Tensor, places: Tensor, most: Tensor | float = 1) -> tuple[Tensor, Tensor]:
        """Views whose pixels show `places` (n, pixels, 2) of the crops: with up to the `most` trouble, and plain."""
        size, count = math.isqrt(places.shape[1]), len(stored)
        trouble = torch.rand(count, device=stored.device).sqrt() * most
        if self._stage is None:
            plain = sample_at(as_fractions(stored), places, self.margin, beyond="border").unflatten(-1, (size, size))
            light = functional.interpolate(torch.randn(count, 1, 5, 5, device=stored.device), size, mode="bilinear")
            unevenly_lit = plain * (0.3 * trouble.view(-1, 1, 1, 1) * light).exp()
            return relight(_with_obstacles(unevenly_lit, places, trouble)), plain
        extent, present = self._shape.crop_span / 2, torch.ones_like(trouble, dtype=torch.bool)
        staged = self._stage.film(stored[:, :2], torch.view_as_complex(places * extent), extent, present, trouble)
        return staged.pictures, sample_at(stored[:, 2:], places, self.margin).unflatten(-1, (size, size))


def _with_obstacles(views: Tensor, places: Tensor, trouble: Tensor) -> Tensor:
    """A rod and a small object, of any shades, come into some of the views."""
    brightest = views.amax((1, 2, 3))[:, None, None]
    for longest, widest in ((1.2, 0.035), (0.1, 0.09)):
        x, y, turn, length, width, shade, chance = torch.rand(7, len(views), 1, device=views.device)
        centre, along = torch.complex(2 * x - 1, 2 * y - 1), torch.polar(torch.ones_like(x), math.pi * turn)
        local, width = (torch.view_as_complex(places) - centre) * along, widest * (0.3 + 0.7 * width)
        radius = torch.hypot(local.real / (longest * (0.3 + 0.7 * length)), local.imag / width)
        cover = (0.5 + (1 - radius) * width / 0.015).clamp(0, 1) * (chance < trouble[:, None])
        views = views.flatten(2).lerp(1.1 * shade[..., None].sqrt() * brightest, cover[:, None]).view_as(views)
    return views
