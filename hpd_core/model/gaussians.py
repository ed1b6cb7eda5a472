"""From part maps to Gaussians, and from Gaussians to colours and a blob image."""

from typing import NamedTuple

import torch
from torch import Tensor

MIN_VARIANCE = 1e-3
"""Keeps a part that sits in one cell of its map drawable."""


def pixel_grid(size: int, device: torch.device | None = None) -> Tensor:
    """(size * size, 2): the pixels' centres in crop coordinates, row by row."""
    steps = (torch.arange(size, device=device) + 0.5) / size * 2 - 1
    return torch.cartesian_prod(steps, steps).flip(-1)


def moment_basis(size: int) -> Tensor:
    """(size * size, 6): x, y, xx, xy, yy, 1. Taking moments and drawing Gaussians are each one product with it."""
    x, y = pixel_grid(size).T
    return torch.stack([x, y, x * x, x * y, y * y, torch.ones_like(x)], dim=-1)


class Gaussians(NamedTuple):
    mean: Tensor
    """(n, parts, 2)."""
    moments: Tensor
    """(n, parts, 3): the covariance's xx, xy and yy."""

    @classmethod
    def from_logits(cls, logits: Tensor, basis: Tensor) -> "Gaussians":
        """The moments of each map's spatial softmax. `logits` is (n, parts, size, size)."""
        return cls.from_maps(logits.flatten(2).softmax(-1), basis)

    @classmethod
    def from_maps(cls, maps: Tensor, basis: Tensor) -> "Gaussians":
        """`maps` is (n, parts, pixels), and each adds up to 1."""
        x, y, xx, xy, yy, _ = (maps @ basis).unbind(-1)
        central = [xx - x * x + MIN_VARIANCE, xy - x * y, yy - y * y + MIN_VARIANCE]
        return cls(torch.stack([x, y], -1), torch.stack(central, -1))

    @property
    def covariance(self) -> Tensor:
        """(n, parts, 2, 2)."""
        return self.moments[..., [0, 1, 1, 2]].unflatten(-1, (2, 2))

    @property
    def variance(self) -> Tensor:
        """(n, parts): the mean squared distance from the centre."""
        return self.moments[..., 0] + self.moments[..., 2]

    def draw(self, basis: Tensor) -> Tensor:
        """(n, parts, pixels), each peaking at 1."""
        (x, y), (xx, xy, yy) = self.mean.unbind(-1), self.moments.unbind(-1)
        determinant = xx * yy - xy * xy
        a, b, c = yy / determinant, -xy / determinant, xx / determinant
        along_x, along_y = a * x + b * y, b * x + c * y
        exponent = torch.stack([along_x, along_y, -a / 2, -b, -c / 2, -(along_x * x + along_y * y) / 2], -1)
        return (exponent @ basis.T).clamp_(min=-30).exp_()


def colours(blobs: Tensor, pictures: Tensor) -> Tensor:
    """(n, parts, channels): the mean of `pictures` (n, channels, size, size) under each of `blobs`."""
    return blobs @ pictures.flatten(2).mT / blobs.sum(-1, keepdim=True)


def blob_image(blobs: Tensor, colour: Tensor) -> Tensor:
    """(n, channels, pixels): the maximum over parts of each blob in its colour."""
    return (blobs[:, :, None] * colour[..., None]).max(dim=1).values
