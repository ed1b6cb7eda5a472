"""One step of training the part model on an animal seen from above, in two views of each crop."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from hpd_core.devices import has_fast_bfloat16
from hpd_core.model.parts import PartModel
from hpd_core.settings import TrainingSettings
from hpd_core.training.body_plan import BodyPlan
from hpd_core.training.camera import Camera
from hpd_core.training.loop import Descent
from hpd_core.training.losses import Registration, distance_to_polygon, hierarchy_loss
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.views import Distortion

DISTORTION = Distortion(shift=0.08, turn=0.4, zoom=0.12, stretch=0.1, bend=0.3, ripple=0.03)
WEIGHTS = {
    "variance": 0.05,
    "registration": 2.0,
    "bending": 0.002,
    "on outline": 0.02,
    "outline covered": 0.05,
    "limbs covered": 0.5,
    "rest pose": 0.001,
}
LIMB_REACH = 0.08
"""An outline that strays further than this from the parts has a wing or a limb stretched out."""
GUIDED_SHARE = 0.1
"""Over this first share of training, the weight of the rest pose falls from 1 to its final value."""


class PartTask:
    """Batches are wide crops that face right, as the camera takes them, and their outlines."""

    def __init__(
        self,
        model: PartModel,
        camera: Camera,
        plan: BodyPlan,
        mean_crop: Tensor,
        settings: TrainingSettings,
        reconstruction: Reconstruction,
        random: np.random.Generator,
    ) -> None:
        device = model.map_basis.device
        self._model, self._random, self._bfloat16 = model, random, has_fast_bfloat16(device)
        self._mirror, self._ring = torch.tensor(plan.mirror, device=device), torch.tensor(plan.ring, device=device)
        self._camera, self._warps = camera, camera.warps(DISTORTION)
        self._registration = Registration(torch.from_numpy(plan.rest_pose), mean_crop, camera.margin).to(device)
        self._settings, self._reconstruction = settings, reconstruction
        self._descent = Descent(model.parameters(), settings.learning_rate, settings.steps, settings.schedule)
        self.stateful: Mapping[str, object] = {
            "model": model,
            "registration": self._registration,
            **self._descent.stateful,
        }

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        weights = (
            WEIGHTS | self._settings.loss_weights | {"rest pose": WEIGHTS["rest pose"] ** min(1, done / GUIDED_SHARE)}
        )
        return self._descent.descend(self._losses, batch, weights, self._settings.frames_at_once)

    def _losses(self, crops: Tensor, outlines: Tensor) -> dict[str, Tensor]:
        model, count = self._model, len(crops)
        crops, outlines = torch.cat([crops, crops]), torch.cat([outlines, outlines])
        warps, mirrored = self._warps.draw(2 * count, self._random)
        staged, views = self._camera.film(crops, self._warps.places(warps))
        parts = model.locate(staged, self._bfloat16)

        # Swapping: each view is rebuilt from its own shapes in the other view's colours.
        blobs, colour = model.describe(parts, views)
        swapped = self._exchange_sides(colour.roll(count, 0), mirrored != mirrored.roll(count))
        targets = slice(None if self._settings.swapping else count)
        rebuilt = model.decode(model.blob_images(blobs[targets], swapped[targets]), self._bfloat16)

        points = self._exchange_sides(self._warps.to_crop(parts.mean, warps), mirrored)
        registration, bending = self._registration(crops[:, 2:], points)
        ring = points.index_select(1, self._ring)
        uncovered = distance_to_polygon(outlines, ring)
        return {
            **self._reconstruction(rebuilt, model.at_blob_size(views[targets])),
            "hierarchy": hierarchy_loss(parts.mean, model.tree),
            "equivariance": (points[:count] - points[count:]).norm(dim=-1).mean(),
            "variance": parts.variance.mean(),
            "registration": registration,
            "bending": bending,
            "on outline": distance_to_polygon(ring, outlines).mean(),
            "outline covered": uncovered.mean(),
            "limbs covered": (uncovered - LIMB_REACH).relu().mean(),
            "rest pose": (points - self._registration.rest_pose).square().sum(-1).mean(),
        }

    def _exchange_sides(self, values: Tensor, where: Tensor) -> Tensor:
        return torch.where(where[:, None, None], values.index_select(1, self._mirror), values)
