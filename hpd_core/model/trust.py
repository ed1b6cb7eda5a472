"""How far the part model's answers can be trusted: part by part, and for a whole recording."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hpd_core.model.gaussians import Gaussians
from hpd_core.model.parts import PartModel

POSTURES, SIGNS = 8, 5
LOOKS = 5
UNFAMILIAR = 1.5
"""A crop is unfamiliar if it is this much further from the usual one than nearly all training crops were."""


class Trust(nn.Module):
    """A logistic model of whether a part is in its place, from how sharp its map is and how plausible the pose."""

    usual: Tensor
    postures: Tensor
    weights: Tensor
    usual_look: Tensor
    look_range: Tensor

    def __init__(self, parts: int) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(parts, 3))
        self.register_buffer("postures", torch.zeros(2 * parts, POSTURES))
        self.register_buffer("weights", torch.zeros(SIGNS + 1))
        self.register_buffer("usual_look", torch.zeros(LOOKS))
        self.register_buffer("look_range", torch.ones(LOOKS))

    def forward(self, parts: Gaussians) -> Tensor:
        """(n, parts) probabilities."""
        return (self._signs(parts) @ self.weights).sigmoid()

    def unfamiliar_share(self, model: PartModel, crops: Tensor) -> float:
        away = (self._looks(model.locate(crops), crops) - self.usual_look).abs() > UNFAMILIAR * self.look_range
        return away.any(-1).float().mean().item()

    def learn_usual(self, parts: Gaussians, crops: Tensor) -> None:
        """From training crops as they were filmed."""
        self.usual.copy_(torch.cat([parts.mean, parts.variance.log()[..., None]], -1).mean(0))
        offsets = self._offsets(parts)
        self.postures[:, : offsets.shape[1]] = torch.linalg.eigh(offsets.T @ offsets)[1].flip(1)[:, :POSTURES]
        looks = self._looks(parts, crops)
        self.usual_look.copy_(looks.median(0).values)
        self.look_range.copy_((looks - self.usual_look).abs().quantile(0.99, dim=0).clamp(min=0.2))

    def learn_odds(self, parts: Gaussians, right: Tensor) -> None:
        """From staged crops, for which it is known which parts (n, parts) came out in their places."""
        signs, right = self._signs(parts).flatten(0, 1).double(), right.flatten().double()
        weights, ridge = signs.new_zeros(SIGNS + 1), torch.eye(SIGNS + 1).to(signs)
        for _ in range(20):  # Newton's method
            chance = (signs @ weights).sigmoid()
            curvature = signs.T @ (signs * (chance * (1 - chance))[:, None]) + ridge
            weights += torch.linalg.solve(curvature, signs.T @ (right - chance) - weights)
        self.weights.copy_(weights)

    def _offsets(self, parts: Gaussians) -> Tensor:
        offsets = parts.mean - self.usual[:, :2]
        return (offsets - offsets.mean(1, keepdim=True)).flatten(1)

    def _signs(self, parts: Gaussians) -> Tensor:
        """(n, parts, SIGNS + 1)."""
        offsets, blur = self._offsets(parts), parts.variance.log() - self.usual[:, 2]
        odd = (offsets - offsets @ self.postures @ self.postures.T).unflatten(1, (-1, 2)).norm(dim=-1)
        odd, far = (odd + 0.01).log() + 3.5, offsets.unflatten(1, (-1, 2)).norm(dim=-1)
        whole = [one.mean(1, keepdim=True).expand_as(one) for one in (blur, odd)]
        return torch.stack([blur, odd, far, *whole, torch.ones_like(blur)], -1)

    def _looks(self, parts: Gaussians, crops: Tensor) -> Tensor:
        """(n, LOOKS): the crop's darker and lighter shades, its contrast and grain, and how the parts take to it."""
        grey = crops.mean(1, keepdim=True)
        shades = functional.avg_pool2d(grey, grey.shape[-1] // 16).flatten(1).sort().values
        low, high = shades[:, shades.shape[1] // 20], shades[:, -shades.shape[1] // 20]
        grain = (grey - functional.avg_pool2d(grey, 3, 1, 1, count_include_pad=False)).abs().mean((1, 2, 3))
        fit = self._signs(parts)[:, 0, 3]
        return torch.stack([low, high, (high - low + 0.02).log(), (grain + 0.005).log() / 2, fit], -1)
