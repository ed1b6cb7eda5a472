"""Training a model on extracted frames, and saving it with a record of how."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hpd_core.cores import available_cores
from hpd_core.devices import batch_for_card, torch_threads
from hpd_core.model.manifest import EXAMPLES, WEIGHTS, Manifest, fingerprint_of
from hpd_core.model.model import save_model, weights_of
from hpd_core.model.panels import panels_png
from hpd_core.progress import notice
from hpd_core.recipes import Recipe
from hpd_core.settings import ModelSettings
from hpd_core.stamps import digest_of
from hpd_core.training.calibration import calibrate
from hpd_core.training.checkpoint import Checkpoint
from hpd_core.training.frame_set import FrameSet, usable_frames
from hpd_core.training.lessons import Lessons
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.version import __version__
from hpd_core.video.footage import spread_indices

CPU_BATCH, MAX_GPU_BATCH = 8, 64
MAX_THREADS = 8
"""Batches are too small to gain from more."""
EXAMPLE_CROPS = 6


def batch_size_for(device: torch.device, shape: ModelSettings) -> int:
    """A CPU learns most per second from many small steps. On a GPU, a small step costs as much as a larger one."""
    return batch_for_card(device, shape.bytes_per_frame, MAX_GPU_BATCH) if device.type == "cuda" else CPU_BATCH


def train_model(
    frame_sets: Sequence[FrameSet],
    folder: Path,
    recipe: Recipe,
    device: torch.device,
    checkpoint_path: Path,
    vgg: dict[str, np.ndarray] | None = None,
) -> None:
    """The checkpoint stays: the same call again saves the same model, with no training."""
    started, shape, settings, on_card = time.monotonic(), recipe.shape, recipe.training, device.type == "cuda"
    body, frame_sets = usable_frames(frame_sets, shape)
    frames = FrameSet.join(body, frame_sets)
    batch_size = settings.batch_size or batch_size_for(device, shape)
    inputs = [
        hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
        for array in (*frames.arrays.values(), *(vgg or {}).values())
    ]
    checkpoint = Checkpoint(checkpoint_path, digest_of(__version__, device.type, batch_size, recipe, body, inputs))
    record: dict[str, Any] = {
        "hpd_version": __version__,
        "settings": asdict(settings),
        "recordings": [{"path": one.source, "arena": one.arena, "frames": len(one.frames)} for one in frame_sets],
        "head_cue": "",
        "device": device.type,
        "batch_size": batch_size,
        "resumed_after_step": sum(state["step"] for state in checkpoint.phases.values()),
        "history": {},
        "checks": {},
    }
    with torch.random.fork_rng([device] if on_card else []), torch_threads(min(available_cores(), MAX_THREADS)):
        torch.manual_seed(settings.seed)
        lessons = Lessons(frames, recipe, device, checkpoint, record)
        if body:
            lessons.learn_to_find(body)
        lessons.learn_parts(batch_size, Reconstruction(vgg).to(device))
        networks, camera, stored = lessons.networks.eval(), lessons.camera, lessons.stored
        record["checks"] |= calibrate(networks, camera, stored, shape, settings.seed)
        examples = panels_png(networks.parts, camera.as_filmed(stored[spread_indices(len(stored), EXAMPLE_CROPS)]))
    record["seconds"] = round(time.monotonic() - started, 1)
    manifest = Manifest(shape, body, fingerprint_of(weights := weights_of(networks)), record)
    save_model(folder, manifest, {WEIGHTS: weights, EXAMPLES: examples})
    for doubt in manifest.doubts:
        notice(doubt)
