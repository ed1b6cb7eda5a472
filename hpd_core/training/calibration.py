"""Measuring a trained part model on its own frames: its usual pose, when it is right, and whether it has learned."""

import numpy as np
import torch
from torch import Tensor

from hpd_core.errors import InputError
from hpd_core.model.gaussians import Gaussians
from hpd_core.model.model import Networks
from hpd_core.settings import ModelSettings
from hpd_core.training.camera import Camera
from hpd_core.training.views import Distortion
from hpd_core.video.footage import spread_indices

FRAMES, THESIS_FRAMES, CHUNK = 1024, 128, 32
DISTORTION = Distortion(shift=0.1, turn=0.1, zoom=0.12, stretch=0.05, bend=0.05, ripple=0.01, mirror=False)
BODY_TOLERANCE, PICTURE_TOLERANCE = 0.05, 0.025
"""How near to its place a part counts as right: in body lengths, or as a share of a whole picture's side."""


@torch.no_grad()
def calibrate(networks: Networks, camera: Camera, stored: Tensor, shape: ModelSettings, seed: int) -> dict[str, object]:
    """A part's place is where the model puts it in the crop as it was filmed. Returns what the report checks."""
    model, warps, random = networks.parts, camera.warps(DISTORTION), np.random.default_rng(seed)
    count = THESIS_FRAMES if shape.networks == "thesis" else FRAMES
    chosen = stored[np.resize(spread_indices(len(stored), count), max(count // 4, min(count, len(stored))))]
    torch.manual_seed(seed)
    plain, troubled, errors, shifts = [], [], [], []
    for some in chosen.split(CHUNK):
        weights, _ = warps.draw(len(some), random)
        plain.append(model.locate(camera.as_filmed(some)))
        troubled.append(model.locate(camera.film(some, warps.places(weights))[0]))
        errors.append((warps.to_crop(troubled[-1].mean, weights) - plain[-1].mean).norm(dim=-1))
        shifts.append((warps.to_crop(plain[-1].mean, weights) - plain[-1].mean).norm(dim=-1))
    usual, staged = (Gaussians(*map(torch.cat, zip(*each, strict=True))) for each in (plain, troubled))
    if not usual.mean.isfinite().all():
        raise InputError("Learning parts: the weights turned NaN in the last step. Lower learning_rate.")
    tolerance = 2 * (PICTURE_TOLERANCE if shape.view == "fixed" else BODY_TOLERANCE / shape.crop_span)
    networks.rest_pose.copy_(usual.mean.mean(0))
    networks.trust.learn_usual(usual, camera.as_filmed(chosen))
    networks.trust.learn_odds(staged, torch.cat(errors) < tolerance)
    slip = torch.cat(errors).median(0).values / torch.cat(shifts).median(0).values
    return {
        "right": round((torch.cat(errors) < tolerance).float().mean().item(), 3),
        "slip": slip.cpu().numpy().astype(float).round(3).tolist(),
        "spread": round(usual.mean[:, model.tree.leaves].var(1, correction=0).sum(-1).sqrt().median().item(), 3),
    }
