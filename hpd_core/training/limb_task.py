"""One step of training the part model on limbs that move against the body: from the side, or head-fixed.

A warp of one picture never shows that, so each step sees two real frames and the optical flow between them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.devices import has_fast_bfloat16
from hpd_core.model.gaussians import Gaussians, pixel_grid
from hpd_core.model.parts import PartModel
from hpd_core.part_tree import PartTree
from hpd_core.settings import TrainingSettings
from hpd_core.training.camera import Camera
from hpd_core.training.extraction import k_means
from hpd_core.training.loop import Descent
from hpd_core.training.losses import hierarchy_loss
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.views import Distortion, sample_at

FIRST = Distortion(shift=0.05, turn=0.05, zoom=0.05, stretch=0.03, bend=0.0, ripple=0.01, mirror=False)
SECOND = Distortion(shift=0.1, turn=0.1, zoom=0.1, stretch=0.15, bend=0.15, ripple=0.05, mirror=False)
WEIGHTS = {"variance": 1.0, "coverage": 1.0, "on limbs": 0.03, "flow": 2.0, "found again": 0.02, "rest pose": 0.003}
GUIDED_SHARE = 0.25
"""Over this first share of training, the weight of the rest pose falls from 1 to its final value."""
COVER_SIZE, SOFTNESS = 32, 0.02
FIRST_TROUBLE = 0.25
"""The first frame decides where parts belong, so it is kept clearer than the second, in which they are sought."""


def spread_tree(saliency: np.ndarray, tree: PartTree) -> np.ndarray:
    """(parts, 2): the roots share out a square map by k-means, and each part's share is split between its children."""
    random, weights = (
        np.random.default_rng(0),
        (saliency.ravel().astype(float) - 0.03 * saliency.max()).clip(1e-12) ** 0.5,
    )
    points = pixel_grid(len(saliency)).numpy()[random.choice(len(weights), 200 * len(tree), p=weights / weights.sum())]
    points = points + random.uniform(-1, 1, points.shape) / len(saliency)
    clusters, centres = k_means(points, tree.roots, attempts=5)
    shares = [points[clusters == root] for root in np.argsort(-centres[:, 0])]
    for parent in range(tree.leaves.start):
        along = shares[parent][np.argsort(shares[parent][:, shares[parent].var(axis=0).argmax()])]
        shares += [along[: (len(along) + 1) // 2], along[len(along) // 2 :]]
    return np.array([share.mean(axis=0) for share in shares], np.float32)


class LimbTask:
    """Batches are what the camera films, now and a moment later, and the motion fields."""

    def __init__(
        self,
        model: PartModel,
        camera: Camera,
        rest_pose: Tensor,
        settings: TrainingSettings,
        reconstruction: Reconstruction,
        random: np.random.Generator,
    ) -> None:
        device = model.map_basis.device
        self._model, self._camera, self._random, self._bfloat16 = model, camera, random, has_fast_bfloat16(device)
        self._warps, self._later_warps, self._rest_pose = (
            camera.warps(FIRST),
            camera.warps(SECOND),
            rest_pose.to(device),
        )
        self._cells, self._places = pixel_grid(model.map_size, device), pixel_grid(COVER_SIZE, device)
        self._settings, self._reconstruction = settings, reconstruction
        self._descent = Descent(model.parameters(), settings.learning_rate, settings.steps, settings.schedule)
        self.stateful: Mapping[str, object] = {"model": model, **self._descent.stateful}

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        guidance = {"rest pose": WEIGHTS["rest pose"] ** min(1, done / GUIDED_SHARE)}
        weights = WEIGHTS | self._settings.loss_weights | guidance
        agreement = self._settings.equivariance_weight / TrainingSettings.equivariance_weight
        weights["flow"] *= agreement
        weights["found again"] *= agreement * np.interp(done, [GUIDED_SHARE, 2 * GUIDED_SHARE], [0, 1]).item()
        return self._descent.descend(self._losses, batch, weights, self._settings.frames_at_once)

    def _losses(self, now: Tensor, later: Tensor, fields: Tensor) -> dict[str, Tensor]:
        model, camera, count = self._model, self._camera, len(now)
        layers = torch.cat([now, later])
        warps = torch.cat([one.draw(count, self._random)[0] for one in (self._warps, self._later_warps)])
        most = torch.where(torch.arange(2 * count, device=now.device) < count, FIRST_TROUBLE, 1)
        views, plain = camera.film(layers, self._warps.places(warps), most)
        logits = model.logits(views, self._bfloat16)
        maps = logits.flatten(2).softmax(-1)
        parts = Gaussians.from_maps(maps, model.map_basis)

        # Swapping: each frame is rebuilt from its own shapes in the other frame's colours.
        blobs, colour = model.describe(parts, plain)
        targets = slice(None if self._settings.swapping else count)
        rebuilt = model.decode(model.blob_images(blobs[targets], colour.roll(count, 0)[targets]), self._bfloat16)

        before, after = self._warps.to_crop(parts.mean, warps).chunk(2)
        cells, later_cells = self._warps.to_crop(self._cells, warps).chunk(2)
        # What lies under a part says where it should go, but the part may not seek out places that make that easy.
        under = sample_at(fields, cells, camera.margin).mT
        salient, flow = (
            (maps[:count] @ under[..., :1])[..., 0],
            camera.margin * (maps[:count].detach() @ under[..., 1:]),
        )
        wanted = sample_at(functional.avg_pool2d(fields[:, :1], 2), self._places.expand(count, -1, -1), camera.margin)[
            :, 0
        ]
        crowd = functional.avg_pool2d(wanted.view(count, COVER_SIZE, COVER_SIZE), 7, 1, 3).flatten(1)
        peak, wanted = wanted.amax(1, keepdim=True) + 1e-6, wanted / (crowd + crowd.mean(1, keepdim=True) + 1e-6)
        distances = torch.cdist(self._places.expand(count, -1, -1), before[:, model.tree.leaves])
        nearest = -SOFTNESS * (distances / -SOFTNESS).logsumexp(-1)
        expected = (
            (torch.cdist((before + flow).detach(), later_cells) * model.map_size / 1.2).square().div(-2).softmax(-1)
        )
        return {
            **self._reconstruction(rebuilt, model.at_blob_size(plain[targets])),
            "hierarchy": hierarchy_loss(parts.mean, model.tree),
            "variance": parts.variance.mean(),
            "coverage": ((wanted * nearest).sum(1) / (wanted.sum(1) + 1e-6)).mean(),
            "on limbs": -(salient / peak + 0.01).log().mean(),
            "flow": (after - before - flow).norm(dim=-1).mean(),
            "found again": -(expected * logits[count:].flatten(2).log_softmax(-1)).sum(-1).mean(),
            "rest pose": (before - self._rest_pose).square().sum(-1).mean(),
        }
