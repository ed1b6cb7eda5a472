"""Random views of a crop, for which the place that each point came from is known exactly."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.devices import to_device
from hpd_core.model.gaussians import pixel_grid

KNOTS_PER_SIDE, KNOT_RADIUS = 5, 0.35
POLYNOMIAL_TERMS = 6


@dataclass(frozen=True)
class Distortion:
    """The largest changes, in crop coordinates, radians and log scale; `ripple` is a standard deviation."""

    shift: float
    turn: float
    zoom: float
    stretch: float
    bend: float
    ripple: float
    mirror: bool = True


def sample_at(pictures: Tensor, points: Tensor, margin: float = 1.0, beyond: str = "zeros") -> Tensor:
    """(n, channels, points) from (n, points, 2), where the pictures reach from -margin to margin."""
    return functional.grid_sample(pictures, points[:, None] / margin, padding_mode=beyond, align_corners=False)[:, :, 0]


def middle(wide: Tensor, size: int) -> Tensor:
    start = (wide.shape[-1] - size) // 2
    return wide[..., start : start + size, start : start + size]


def as_fractions(pictures: Tensor) -> Tensor:
    """Whole pictures are kept as bytes until they are used."""
    return pictures / 255 if pictures.dtype == torch.uint8 else pictures


class Warps:
    """Smooth maps from a view's coordinates back to its crop's, each a weighted sum of the same basis functions."""

    def __init__(self, distortion: Distortion, size: int, device: torch.device) -> None:
        self._distortion, self._device = distortion, device
        self._knots = pixel_grid(KNOTS_PER_SIDE, device)
        self._pixel_basis = self._basis(pixel_grid(size, device))

    def draw(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Weights (count, terms, 2), and whether each map is also a mirror across the body's axis."""

        def up_to(limit: float) -> np.ndarray:
            return random.uniform(-limit, limit, count)

        most = self._distortion
        bend = up_to(most.bend)
        weights = np.empty((count, POLYNOMIAL_TERMS + KNOTS_PER_SIDE**2), complex)
        weights[:, 0] = up_to(most.shift) + 1j * (up_to(most.shift) - 0.12 * bend)  # a bent body stays centred
        weights[:, 1], weights[:, 2] = np.exp(up_to(most.stretch)), 1j * np.exp(up_to(most.stretch))
        weights[:, 3], weights[:, 4] = 1j * bend, -2 * bend  # an arc, with cross-sections kept square to it
        weights[:, 5] = 1j * up_to(most.bend / 4)  # an S
        weights[:, POLYNOMIAL_TERMS:] = random.normal(0, most.ripple, (count, KNOTS_PER_SIDE**2, 2)) @ [1, 1j]
        weights *= np.exp(up_to(most.zoom) + 1j * up_to(most.turn))[:, None]
        mirrored = random.random(count) < 0.5 * most.mirror
        weights[mirrored] = weights[mirrored].conj()
        pairs = np.stack([weights.real, weights.imag], axis=-1, dtype=np.float32)
        return to_device(pairs, self._device), to_device(mirrored, self._device)

    def places(self, weights: Tensor) -> Tensor:
        """(n, pixels, 2): where each pixel of the views is in its crop."""
        return self._pixel_basis @ weights

    def to_crop(self, points: Tensor, weights: Tensor) -> Tensor:
        """Where the views' points (n, k, 2) are in their crops."""
        return self._basis(points) @ weights

    def _basis(self, points: Tensor) -> Tensor:
        x, y = points.unbind(-1)
        polynomial = torch.stack([torch.ones_like(x), x, y, x * x, x * y, x**3], -1)
        across, down = x[..., None] - self._knots[:, 0], y[..., None] - self._knots[:, 1]
        return torch.cat([polynomial, ((across * across + down * down) * (-0.5 / KNOT_RADIUS**2)).exp()], -1)


def relight(views: Tensor) -> Tensor:
    """Random gamma, gain, offset and noise, for pictures from 0 to 1."""
    gamma, gain, offset, noise = torch.rand(4, len(views), 1, 1, 1, device=views.device) - 0.5
    lit = views.clamp(min=0) ** (0.5 * gamma).exp() * (0.7 * gain).exp()
    return lit + 0.08 * offset + 0.04 * noise * torch.randn_like(views)
