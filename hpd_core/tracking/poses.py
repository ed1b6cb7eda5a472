"""Estimating poses in a batch of crops. No position is smoothed or carried over from another frame."""

import numpy as np
import torch

from hpd_core.model.model import Model
from hpd_core.tracking.crops import Crops
from hpd_core.trajectory import Poses

MIN_LIKELIHOOD = 0.001
"""Zero is kept for an animal that was not found."""
EMPTY_RIG = 0.05
"""A fixed view has no finder. If most of its parts are less likely than this, the animal is not there."""


@torch.inference_mode()
def estimate_poses(model: Model, time: np.ndarray, crops: Crops | None) -> Poses:
    """Several animals are in no particular order."""
    networks, settings = model.networks, model.manifest.settings
    named = len(naming.names) if (naming := model.manifest.naming) else 0
    poses = Poses.absent(
        time, settings.animals, len(settings.tree), settings.appearance_channels, named, settings.embedding_size
    )
    if crops is None:
        return poses
    at = (crops.rows, crops.ranks) if settings.animals > 1 else crops.rows
    if settings.embedding_size:
        parts, embedding = networks.parts.locate_and_embed(crops.pictures)
        poses.embedding[at] = embedding.cpu().numpy()
    else:
        parts = networks.parts.locate(crops.pictures)
    matrix = np.stack([crops.axes.real, crops.axes.imag], axis=1)[:, None]
    poses.position[at] = crops.to_source(parts.mean.cpu().numpy() @ [1, 1j])
    poses.covariance[at] = matrix @ parts.covariance.cpu().numpy() @ matrix.mT
    poses.appearance[at] = networks.parts.describe(parts, crops.pictures)[1].cpu().numpy()
    poses.likelihood[at] = (crops.confidence[:, None] * networks.likelihood(parts).cpu().numpy()).clip(MIN_LIKELIHOOD)
    if settings.view == "fixed" and model.manifest.training["settings"]["objective"] == "animal":
        gone = np.median(poses.likelihood, axis=1) < EMPTY_RIG
        for values, absent in zip(
            (*poses[1:5], poses.embedding), (complex(np.nan, np.nan), 0, np.nan, np.nan, np.nan), strict=True
        ):
            values[gone] = absent
    return poses
