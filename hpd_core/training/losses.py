"""Geometric terms of the part model's loss. Points are (n, k, 2) in crop coordinates."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hpd_core.model.gaussians import pixel_grid
from hpd_core.part_tree import PartTree
from hpd_core.training.splines import ThinPlateSpline
from hpd_core.training.views import sample_at


def hierarchy_loss(points: Tensor, tree: PartTree) -> Tensor:
    """The mean squared distance from a part to its parent; 0 for a tree of one level."""
    children = points[:, tree.roots :]
    parents = points[:, : children.shape[1] // 2].repeat_interleave(2, dim=1)
    return (children - parents).square().sum() / max(1, children[..., 0].numel())


def distance_to_polygon(points: Tensor, corners: Tensor) -> Tensor:
    """(n, k): from each point to the nearest edge of its closed polygon."""
    edges = corners.roll(1, dims=1) - corners
    with torch.no_grad():
        x, y = (points[:, :, None, axis] - corners[:, None, :, axis] for axis in (0, 1))
        edge_x, edge_y = edges[:, None, :, 0], edges[:, None, :, 1]
        along = ((x * edge_x + y * edge_y) / (edge_x * edge_x + edge_y * edge_y + 1e-9)).clamp(0, 1)
        nearest = ((x - along * edge_x).square() + (y - along * edge_y).square()).argmin(-1, keepdim=True)
    edge = nearest.expand(-1, -1, 2)
    foot = corners.gather(1, edge) + along.gather(-1, nearest) * edges.gather(1, edge)
    return ((points - foot).square().sum(-1) + 1e-5).sqrt()


class Registration(nn.Module):
    """If the parts mark the same places in every frame, unwarping a frame by its parts gives the average animal."""

    interpolation: Tensor
    rest_pose: Tensor
    average: Tensor
    drift: Tensor

    def __init__(self, rest_pose: Tensor, mean_crop: Tensor, margin: float) -> None:
        """`mean_crop` is (channels, size, size); the crops that are registered reach `margin` times as far."""
        super().__init__()
        self._margin, size = margin, mean_crop.shape[-1]
        rim = size // 20
        body = (torch.maximum(mean_crop, mean_crop.flip(-2)).mean(0, keepdim=True) > 0.3).float()
        near_body = functional.max_pool2d(body, 2 * rim + 1, stride=1, padding=rim).flatten() > 0
        self._spline = ThinPlateSpline(rest_pose, slack=0.003)
        self.register_buffer("interpolation", self._spline(pixel_grid(size)[near_body]))
        self.register_buffer("rest_pose", rest_pose)
        self.register_buffer("average", mean_crop.flatten(1)[:, near_body])
        self.register_buffer("drift", torch.zeros_like(rest_pose))

    def forward(self, crops: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean squared difference from the average animal, and the warp's bending energy."""
        # Only departures from the usual pose count. Otherwise the parts shrink away from the edges, which vary most.
        batch_mean = points.mean(0)
        self.drift.lerp_(batch_mean.detach() - self.rest_pose, 0.1)
        points = points - (batch_mean - batch_mean.detach()) - self.drift
        unwarped = sample_at(crops, self.interpolation @ points, self._margin).clamp(0, 1.2)
        self.average.lerp_(unwarped.detach().mean(0), 0.03)
        return (unwarped - self.average).square().mean(), self._spline.energy(points)
