"""One step of training the part model as the thesis does (its Chapter 3), or as its baseline does."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hpd_core.devices import has_fast_bfloat16
from hpd_core.model.gaussians import Gaussians
from hpd_core.model.parts import PartModel
from hpd_core.part_tree import PartTree
from hpd_core.settings import ModelSettings, TrainingSettings
from hpd_core.training.loop import Descent
from hpd_core.training.losses import hierarchy_loss
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.thesis_views import ThinPlateWarps, recolour
from hpd_core.training.views import as_fractions, middle

UNIT_SPAN = 0.5
"""The thesis's coordinates run from 0 to 1, and so are half as large as a crop's."""


def summed_hierarchy_loss(points: Tensor, tree: PartTree) -> Tensor:
    """Eq. 3.13: over all children, the sum of the squared distances to their parents."""
    return hierarchy_loss(UNIT_SPAN * points, tree) * (len(tree) - tree.roots)


def equivariance_loss(plain: Gaussians, warped: Gaussians, to_plain: Callable[[Tensor], Tensor]) -> Tensor:
    """How far Eq. 3.12 is from holding: the distance between means plus the L1 distance between covariances."""
    step = 0.01
    nudges = step * torch.eye(2, device=plain.mean.device)
    mean = to_plain(warped.mean)
    slope = torch.stack([(to_plain(warped.mean + nudge) - mean) / step for nudge in nudges], -1).detach()
    difference = plain.covariance - slope @ warped.covariance @ slope.mT
    return (UNIT_SPAN * (plain.mean - mean).norm(dim=-1) + UNIT_SPAN**2 * difference.abs().sum((-2, -1))).mean()


class ThesisTask:
    """Batches are pictures, which reach `margin` times as far as the model's crop."""

    def __init__(
        self,
        model: PartModel,
        shape: ModelSettings,
        settings: TrainingSettings,
        reconstruction: Reconstruction,
        margin: float,
        random: np.random.Generator,
    ) -> None:
        device = model.map_basis.device
        self._model, self._random, self._bfloat16 = model, random, has_fast_bfloat16(device)
        self._settings, self._size, self._reconstruction = settings, shape.crop_size, reconstruction
        self._warps = ThinPlateWarps(shape.crop_size, margin, device)
        self._descent = Descent(model.parameters(), settings.learning_rate, settings.steps, settings.schedule)
        self.stateful: Mapping[str, object] = {"model": model, **self._descent.stateful}

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        swap = self._settings.swapping and self._random.random() < 0.5
        losses = partial(self.losses, swap=swap)
        return self._descent.descend(losses, batch, self._settings.loss_weights, self._settings.frames_at_once)

    def losses(self, pictures: Tensor, swap: bool) -> dict[str, Tensor]:
        """One view is rebuilt from its own shapes, seen in false colours, and from the other view's colours."""
        model, pictures = self._model, as_fractions(pictures)
        warps = self._warps.draw(len(pictures), self._random)
        target, donor = middle(pictures, self._size), self._warps.views(pictures, warps)
        if swap:
            target, donor = donor, target
        found = model.locate(torch.cat([recolour(target), donor]), self._bfloat16)
        pose, donor_pose = map(Gaussians, found.mean.chunk(2), found.moments.chunk(2))
        _, colour = model.describe(donor_pose, donor, self._bfloat16)
        rebuilt = model.decode(model.blob_images(pose.draw(model.blob_basis), colour), self._bfloat16)

        losses = self._reconstruction(rebuilt, model.at_blob_size(target))
        if model.tree.levels > 1:
            losses["hierarchy"] = summed_hierarchy_loss(pose.mean, model.tree)
        if self._settings.equivariance_weight:
            plain, warped = (donor_pose, pose) if swap else (pose, donor_pose)
            losses["equivariance"] = equivariance_loss(plain, warped, partial(self._warps.to_picture, moved=warps))
        return losses
