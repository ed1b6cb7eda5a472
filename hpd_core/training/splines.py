"""Thin-plate splines: the smoothest warp of the plane that takes a few anchors to new places."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class ThinPlateSpline(nn.Module):
    """If the anchors (k, 2) move to P, places move to `self(places) @ P`, and the warp bends by `self.energy(P)`."""

    anchors: Tensor
    solution: Tensor

    def __init__(self, anchors: Tensor, slack: float = 0) -> None:
        """With `slack`, anchors need not be met exactly, and so may nearly coincide."""
        super().__init__()
        self.register_buffer("anchors", anchors, persistent=False)
        count, rows = len(anchors), self._terms(anchors).double()
        rows[:, :count] += slack * torch.eye(count)
        solution = torch.cat([rows, functional.pad(rows[:, count:].T, (0, 3))]).inverse()[:, :count]
        self.register_buffer("solution", solution.float(), persistent=False)

    def forward(self, places: Tensor) -> Tensor:
        """(..., 2) to (..., k)."""
        return self._terms(places) @ self.solution

    def energy(self, moved: Tensor) -> Tensor:
        """The mean over (n, k, 2)."""
        return (moved * (self.solution[: len(self.anchors)] @ moved)).sum() / len(moved)

    def _terms(self, places: Tensor) -> Tensor:
        squared = (places[..., None, :] - self.anchors).square().sum(-1)
        radial = squared * squared.clamp(min=1e-12).log() / 2
        return torch.cat([radial, torch.ones_like(places[..., :1]), places], -1)
