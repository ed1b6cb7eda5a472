"""Teaching one window's pointer.

Scouts each learn from all but a block of the labelled frames. Their answers on those blocks measure the error, and
their answers on unlabelled video are what the last pointer learns from, beside all the labels.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch

from hpd_core.devices import to_device
from hpd_core.model.layers import Encoder
from hpd_core.model.model import Model, new_pointer
from hpd_core.model.pointer import STRIDE, Pointer, Pointing
from hpd_core.settings import TeachingSettings
from hpd_core.teaching.examples import Examples
from hpd_core.teaching.point_task import BATCH_SIZE, PointTask, Targets
from hpd_core.teaching.relations import find_links, mirror_images
from hpd_core.teaching.unlabelled import Unlabelled, guessed_targets, joint_maps
from hpd_core.training.checkpoint import Checkpoint
from hpd_core.training.loop import run_training

SCOUTS, SCOUT_SHARE = 3, 0.35
"""How many there are, and each one's steps as a share of the last pointer's."""
LABELLED_SHARE = 0.4
"""Of the last pointer's batches."""


class Taught(NamedTuple):
    pointer: Pointer
    held_out: np.ndarray
    """(n, points, 2): each example's points, from the scout that did not see it. NaN if that one saw no such label."""
    likelihood: np.ndarray
    """(n, points), of those."""
    history: dict[str, Any]


def teach_window(
    model: Model,
    examples: Examples,
    names: list[str],
    unlabelled: Unlabelled | None,
    settings: TeachingSettings,
    steps: int,
    checkpoint: Checkpoint,
) -> Taught:
    (window, crops, points, _), device, random = examples, model.device, np.random.default_rng(settings.seed)
    known, what = np.isfinite(points[..., 0]), "points" if window.span else "points in the whole picture"
    values = (to_device(one.astype(np.float32), device) for one in (np.nan_to_num(points), known, known))
    labelled = Targets(crops.pictures, *values)
    mirror = to_device(mirror_images(points, [names[point] for point in window.points]), device)

    def learn(pointer: Pointer, targets: Targets, rows: np.ndarray, count: int, label: str) -> dict[str, Any]:
        task = PointTask(pointer.train(), targets, window, model.manifest.settings.view, mirror, count, random)
        history = run_training(task, [to_device(rows, device)], count, BATCH_SIZE, random, label, checkpoint)
        pointer.partners, pointer.links = (
            to_device(one, device)
            for one in find_links(points[np.unique(rows[rows < len(points)])], window.size // STRIDE)
        )
        pointer.eval()
        return history

    frame = np.unique(crops.rows, return_inverse=True)[1]
    block = frame * min(SCOUTS, frame.max() + 1) // (frame.max() + 1)
    held_out, likelihood = np.full_like(points, np.nan), np.zeros(known.shape)
    scouts = [new_pointer(model.manifest, window).to(device) for _ in range(block.max() + 1)]
    for number, scout in enumerate(scouts):
        if settings.start == "model" and isinstance(encoder := model.networks.parts.encoder, Encoder):
            scout.start_from(encoder)
        tested, label = block == number, f"Testing {what} on held-out frames ({number + 1} of {len(scouts)})"
        learn(scout, labelled, np.flatnonzero(~tested), max(2, round(SCOUT_SHARE * steps)), label)
        pointing = Pointing.from_maps(*joint_maps([scout], crops.pictures[tested], window.size))
        held_out[tested] = np.where(known[~tested].any(axis=0)[:, None], pointing.position.cpu().numpy(), np.nan)
        likelihood[tested] = pointing.likelihood.cpu().numpy()

    pointer, targets, rows = copy.deepcopy(scouts[-1]), labelled, np.arange(len(points))
    if unlabelled:
        targets = Targets(*map(torch.cat, zip(labelled, guessed_targets(scouts, unlabelled, window.size), strict=True)))
        repeats = max(1, round(len(unlabelled.pictures) * LABELLED_SHARE / (1 - LABELLED_SHARE) / len(points)))
        rows = np.r_[rows.repeat(repeats), len(points) : len(targets.pictures)]
    return Taught(pointer, held_out, likelihood, learn(pointer, targets, rows, steps, f"Learning {what}"))
