"""Estimating poses in a batch of crops. Each is judged alone: nothing is smoothed or carried over."""

import numpy as np
import torch

from hpd_core.model.model import Model
from hpd_core.tracking.framing import Crops
from hpd_core.trajectory import Poses

MIN_LIKELIHOOD = 0.001
"""Zero is kept for an animal that was not found."""


@torch.inference_mode()
def estimate_poses(model: Model, time: np.ndarray, crops: Crops | None) -> Poses:
    networks, settings = model.networks, model.manifest.settings
    poses = Poses.absent(time, len(settings.tree), settings.appearance_channels)
    if crops is None:
        return poses
    rows, parts = crops.rows, networks.parts.locate(crops.pictures)
    matrix = np.stack([crops.axes.real, crops.axes.imag], axis=1)[:, None]
    poses.position[rows] = crops.centre[:, None] + (parts.mean.cpu().numpy() * crops.axes[:, None]).sum(-1)
    poses.covariance[rows] = matrix @ parts.covariance.cpu().numpy() @ matrix.mT
    poses.appearance[rows] = networks.parts.describe(parts, crops.pictures)[1].cpu().numpy()
    sharp = (networks.usual_variance / parts.variance).clamp(max=1).cpu().numpy()
    poses.likelihood[rows] = (crops.confidence[:, None] * sharp).clip(MIN_LIKELIHOOD)
    return poses
