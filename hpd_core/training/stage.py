"""Staging what clear frames do not show: the animal anywhere in its arena, in company, half hidden, in other light.

Places are x + iy in body lengths from the animal's centre, in its crop. Shades are 0 for the floor, 1 for the animal.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hpd_core.localisation.body import Body
from hpd_core.model.gaussians import pixel_grid
from hpd_core.settings import ModelSettings
from hpd_core.training.views import sample_at

MAX_OVERLAP = 0.4
"""The share of an animal that another may cover."""


class Staged(NamedTuple):
    pictures: Tensor
    """(n, 1, size, size)."""
    visible: Tensor
    """(n,) the share of the animal that nothing covers."""
    others: Tensor
    """(n, k) complex: the other animals' centres; far away for those that are not there."""


def matte_of(contrast: Tensor) -> Tensor:
    """How much of each pixel is animal. Faint things far from the body, such as reflections, are not."""
    near = functional.max_pool2d((contrast > 0.6).float(), 5, 1, 2)
    return ((contrast - 0.2 + 0.1 * near) / 0.65).clamp(0, 1)


class Stage(nn.Module):
    odds: Tensor
    """(m,) how often each backdrop is used."""

    def __init__(self, backdrops: Tensor, body: Body, shape: ModelSettings, reach: float) -> None:
        """`backdrops` are (m, 1, s, s) shades. They, and the crops to be staged, extend `reach` each way."""
        super().__init__()
        self.register_buffer("odds", torch.ones(len(backdrops), device=backdrops.device))
        self._backdrops, self._body, self.reach = backdrops, body, reach
        self._side, self._company = shape.view == "side", min(2, shape.animals - 1)

    def dwell_on(self, mistaken: Callable[[Tensor], Tensor]) -> None:
        """Favour the backdrops that `mistaken` gives a high chance of holding an animal."""
        chance = mistaken(self._backdrops)
        self.odds.lerp_(1 + chance / (chance.mean() + 0.01), 0.5)

    def film(self, layers: Tensor, places: Tensor, extent: float, present: Tensor, trouble: Tensor) -> Staged:
        """Views that extend `extent` each way, whose pixels show `places` (n, pixels) of `layers`.

        `layers` is (n, 2, s, s): crops and their mattes. Where `present` (n,) is False, the animal is left out.
        `trouble` (n,) is from 0, for the crop as it was filmed, to 1.
        """
        size, present, trouble = math.isqrt(places.shape[1]), present[:, None], trouble[:, None]
        self._rows, self._device = len(layers), layers.device
        crop, matte = self._sampled(layers, places)
        backdrop = self._backdrop(size, extent)
        real = present & self._chance(1 - 0.65 * trouble)
        inside = (8 * (1 - torch.view_as_real(places).abs().amax(-1) / self.reach)).clamp(0, 1)
        picture = torch.where(real, backdrop.lerp(crop, inside), backdrop)

        for shape, chance in ((self._bulk(places), 0.15), (self._speck(places), 0.25)):
            picture = picture.lerp(self._between(0.3, 1.2), shape * (1 - matte * real) * self._chance(chance * trouble))
        reflection, faint = self._sampled(layers.roll(1, 0), self._from(self._around(0.0, 1.0), places))
        picture = picture.lerp(
            reflection, faint * (1 - matte * real) * self._between(0, 0.3) * self._chance(0.2 * trouble)
        )
        picture = self._pasted(crop, matte * (present & ~real), picture)

        area, others = matte.sum(1, keepdim=True) + 1e-3, []
        for other in range(self._company):
            centre = self._around(0.25, 0.95)
            theirs, their_matte = self._sampled(layers.roll(2 + other, 0), self._from(centre, places))
            there = self._chance(0.75 / (1 + other) * trouble) & (
                (matte * their_matte).sum(1, True) < MAX_OVERLAP * area
            )
            over = self._chance(0.5) | ~present
            picture = self._pasted(theirs, their_matte * there * torch.where(over, 1, 1 - matte), picture)
            others.append(torch.where(there, centre, 99))
        cable = self._cable(places) * self._chance(0.2 * trouble)
        picture = picture.lerp(self._between(-0.2, 1.2), cable)
        beyond = self._beyond_edge(places) * self._chance((0.35 if self._side else 0.08) * trouble)
        pictures = self._filmed(self._relit(picture, places, trouble) * (1 - beyond), size, trouble)
        visible = (present * (1 - (matte * beyond).sum(1, keepdim=True) / area))[:, 0]
        return Staged(pictures, visible, torch.cat([places[:, :0], *others], 1))

    def _between(self, least: float, most: float) -> Tensor:
        return torch.empty(self._rows, 1, device=self._device).uniform_(least, most)

    def _chance(self, probability: Tensor | float) -> Tensor:
        return self._between(0, 1) < probability

    def _around(self, least: float, most: float) -> Tensor:
        return torch.polar(self._between(least, most), self._between(0, 2 * math.pi))

    def _from(self, centre: Tensor, places: Tensor) -> Tensor:
        """The places as something at `centre` sees them, facing at random. From the side, gravity is kept."""
        if self._side:
            return torch.where(self._chance(0.5), places - centre, (centre - places).conj())
        return (places - centre) * self._around(0.9, 1.1)

    def _sampled(self, layers: Tensor, places: Tensor) -> tuple[Tensor, ...]:
        return sample_at(layers, torch.view_as_real(places.resolve_conj()), self.reach).unbind(1)

    def _backdrop(self, size: int, extent: float) -> Tensor:
        chosen = self._backdrops[torch.multinomial(self.odds, self._rows, replacement=True)].float()
        places = self._from(self._around(0, 0.3), extent * torch.view_as_complex(pixel_grid(size, self._device)))
        return sample_at(chosen, torch.view_as_real(places.resolve_conj()), self.reach, beyond="border")[:, 0]

    def _pasted(self, crop: Tensor, matte: Tensor, picture: Tensor) -> Tensor:
        """An animal in front of something of its own shade is lit no better than that, and so still shows."""
        fur = crop.lerp(crop.clamp(min=0.8), 1 - matte) * self._between(0.85, 1.15)
        behind = (picture * matte).sum(1, keepdim=True) / (matte.sum(1, keepdim=True) + 1e-3)
        black, floor = self._body.shades(0.0), picture.lerp(behind, 0.5)
        limit = (
            floor + (black - floor) * self._between(0.3, 0.7)
            if self._body.contrast < 0
            else floor + self._between(0, 0.1)
        )
        return picture.lerp(torch.where(floor > 0.5, torch.maximum(fur, limit), fur), matte)

    def _patch(self, places: Tensor, centre: Tensor, length: Tensor, width: Tensor, bend: Tensor | float = 0) -> Tensor:
        local = (places - centre) * self._around(1, 1)
        radius = torch.hypot(local.real / length, (local.imag - bend * local.real**2) / width)
        return (0.5 + (1 - radius) * width / 0.03).clamp(0, 1)

    def _bulk(self, places: Tensor) -> Tensor:
        """A hand or an arm: much larger than the animal."""
        width = self._between(0.4, 0.9)
        return self._patch(places, self._around(0.4, 1.2) * (1 + width), self._between(1, 3), width)

    def _speck(self, places: Tensor) -> Tensor:
        return self._patch(places, self._around(0, 0.9), self._between(0.03, 0.17), self._between(0.03, 0.1))

    def _cable(self, places: Tensor) -> Tensor:
        return self._patch(
            places, self._around(0, 0.6), self._between(1, 3), self._between(0.01, 0.04), self._between(-1, 1)
        )

    def _beyond_edge(self, places: Tensor) -> Tensor:
        if not self._side:
            return ((places * self._around(1, 1)).real > self._between(0, 0.6)).float()
        outwards = torch.where(self._chance(0.8), places.real, places.imag) * self._between(-1, 1).sign()
        return (outwards > self._between(-0.45, 0.5)).float()

    def _relit(self, picture: Tensor, places: Tensor, trouble: Tensor) -> Tensor:
        """Gain, uneven light and gamma act on the true brightness, which is 0 at `black`."""
        body, strength = self._body, (0.25 + 0.75 * trouble) * self._between(0, 1)
        light = (1 - picture / body.black).clamp(min=1e-3) ** (1 + 0.3 * strength * self._between(-1, 1))
        light = light * (strength * (self._between(-1, 0.7) + (places * self._around(0, 0.4)).real)).exp()
        lit = (1 - light) * body.black + 0.1 * strength * self._between(-1, 1)
        return lit.clamp(*sorted((body.shades(0.0), body.shades(255.0))))

    def _filmed(self, picture: Tensor, size: int, trouble: Tensor) -> Tensor:
        pictures, count = picture.view(-1, 1, size, size), len(picture)
        blurred = functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)
        noise = (0.06 * self._between(0, 1) ** 2).view(count, 1, 1, 1) * torch.randn_like(pictures)
        return pictures.lerp(blurred, (trouble * self._between(-1, 1).clamp(min=0)).view(count, 1, 1, 1)) + noise
