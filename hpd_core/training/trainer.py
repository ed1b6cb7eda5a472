"""Training a model on extracted frames: any heading first, then the parts on crops turned to it."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hpd_core.cores import available_cores
from hpd_core.devices import batch_for_card, to_device, torch_threads
from hpd_core.errors import InputError
from hpd_core.localisation.body import Body
from hpd_core.model.heading import steady_heading
from hpd_core.model.manifest import Manifest, fingerprint_of
from hpd_core.model.model import Model, Networks
from hpd_core.model.panels import panels_png
from hpd_core.progress import notice
from hpd_core.recipes import Recipe
from hpd_core.settings import ModelSettings
from hpd_core.stamps import digest_of
from hpd_core.training import heading
from hpd_core.training.body_plan import BodyPlan, plan_body, trace_outline
from hpd_core.training.checkpoint import Checkpoint
from hpd_core.training.extraction import FrameSet
from hpd_core.training.loop import Task, run_training
from hpd_core.training.part_task import PartTask
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.thesis_task import ThesisTask
from hpd_core.training.views import as_fractions, middle
from hpd_core.version import __version__
from hpd_core.video.footage import spread_indices

MIN_FRAMES = 30
MIN_WHOLE_PICTURES = 2
HEADING_STEPS = 800
CPU_BATCH, MAX_GPU_BATCH = 8, 64
"""A CPU learns most per second from many small steps. On a GPU, a small step costs as much as a larger one."""
MAX_THREADS = 8
"""Batches are too small to gain from more."""
CHUNK, MEASURED_FRAMES, EXAMPLES = 32, 2000, 6


def train_model(
    frame_sets: Sequence[FrameSet],
    folder: Path,
    recipe: Recipe,
    device: torch.device,
    checkpoint_path: Path,
    vgg: dict[str, np.ndarray] | None = None,
) -> None:
    """The checkpoint stays: the same call again saves the same model, with no training."""
    started, shape, settings = time.monotonic(), recipe.shape, recipe.training
    body, frame_sets = _usable(frame_sets, shape)
    random = np.random.default_rng(settings.seed)
    crops, elongation, speed = (
        np.concatenate([getattr(one, name) for one in frame_sets]) for name in ("crops", "elongation", "speed")
    )
    on_card = device.type == "cuda"
    batch_size = settings.batch_size or (
        batch_for_card(device, shape.bytes_per_frame, MAX_GPU_BATCH) if on_card else CPU_BATCH
    )
    inputs = [hashlib.sha256(array.data).hexdigest() for array in (crops, elongation, speed, *(vgg or {}).values())]
    checkpoint = Checkpoint(checkpoint_path, digest_of(__version__, device.type, batch_size, recipe, body, inputs))
    history: dict[str, Any] = {}
    training = {
        "hpd_version": __version__,
        "settings": asdict(settings),
        "recordings": [{"path": one.source, "frames": len(one.frames)} for one in frame_sets],
        "head_cue": "",
        "device": device.type,
        "batch_size": batch_size,
        "resumed_after_step": sum(state["step"] for state in checkpoint.phases.values()),
        "history": history,
    }
    with (
        torch.random.fork_rng([device] if on_card else []),
        torch_threads(min(available_cores(), MAX_THREADS)),
    ):
        torch.manual_seed(settings.seed)
        networks, wide = Networks(shape).to(device), to_device(crops, device)
        if body:
            wide = wide.float()
            ends, steps = heading.find_head_ends(wide, elongation, speed), min(HEADING_STEPS, settings.steps)
            task: Task = heading.HeadingTask(networks.heading, steps, random)
            tensors, training["head_cue"] = _clear_cases(wide, ends.side), ends.cue
            history["heading"] = run_training(
                task, tensors, steps, heading.BATCH_SIZE, random, "Learning head from tail", checkpoint
            )
            _turn_to_face_right(networks, wide, to_device(elongation, device).float())

        reconstruction, narrow = Reconstruction(vgg).to(device), middle(wide, shape.crop_size)
        if settings.objective == "thesis":
            margin = wide.shape[-1] / shape.crop_size
            task, tensors = ThesisTask(networks.parts, shape, settings, reconstruction, margin, random), [wide]
        else:
            assert body
            plan, tensors = _outlined(wide, shape, body)
            task = PartTask(networks.parts, plan, narrow.mean(0).cpu(), settings, reconstruction, random)
        history["parts"] = run_training(task, tensors, settings.steps, batch_size, random, "Learning parts", checkpoint)
        _measure_usual_pose(networks, narrow[spread_indices(len(narrow), MEASURED_FRAMES)])
        examples = panels_png(networks.parts, as_fractions(narrow[spread_indices(len(narrow), EXAMPLES)]))
    training["seconds"] = round(time.monotonic() - started, 1)
    Model(networks, Manifest(shape, body, fingerprint_of(networks.to_bytes()), training)).save(folder, examples)


def _usable(frame_sets: Sequence[FrameSet], shape: ModelSettings) -> tuple[Body | None, list[FrameSet]]:
    """The typical animal, and the recordings that show one like it. Whole pictures need show none."""
    if shape.view == "fixed":
        if (count := sum(len(one.frames) for one in frame_sets)) < MIN_WHOLE_PICTURES:
            raise InputError(f"{frame_sets[0].source}: has {count} picture that can be read. Give more.")
        return None, list(frame_sets)
    bodies = sorted((one.body for one in frame_sets if one.body and len(one.frames)), key=lambda body: body.length)
    usable = []
    for one in frame_sets:
        if one.body and len(one.frames) and one.body.resembles(bodies[len(bodies) // 2]):
            usable.append(one)
        elif bodies:
            notice(f"{one.source}: left out of training, as it shows no animal like the others.")
    if (count := sum(len(one.frames) for one in usable)) < MIN_FRAMES:
        raise InputError(
            f"{frame_sets[0].source}: an animal was found in {count} frames, and training needs {MIN_FRAMES}. "
            "Give recordings from a fixed camera, in which the animal moves and is lighter or darker than the floor."
        )
    return bodies[len(bodies) // 2], usable


def _clear_cases(wide: Tensor, side: np.ndarray) -> list[Tensor]:
    clear = np.flatnonzero(side)
    if not len(clear):
        raise InputError("The animal's two ends look alike in every frame. Film it larger, or from directly above.")
    return [wide[clear], to_device(side[clear], wide.device).float()]


@torch.no_grad()
def _turn_to_face_right(networks: Networks, wide: Tensor, elongation: Tensor) -> None:
    networks.heading.eval()
    for crops, stretched in zip(wide.split(CHUNK), elongation.split(CHUNK), strict=True):
        crops.copy_(heading.turn_to_heading(crops, steady_heading(networks.heading(crops), stretched)))


def _outlined(wide: Tensor, shape: ModelSettings, body: Body) -> tuple[BodyPlan, list[Tensor]]:
    """Where the parts start, and the crops that have an outline, with their outlines."""
    crops, body_width = middle(wide, shape.crop_size), body.width / body.length * 2 / shape.crop_span
    outlines = np.stack([trace_outline(crop, body_width) for crop in crops.mean(1).cpu().numpy()])
    traced = np.flatnonzero(np.isfinite(outlines[:, 0]))
    pairs = to_device(np.stack([outlines.real, outlines.imag], -1, dtype=np.float32), wide.device)
    return plan_body(outlines[traced], shape.tree), [wide[traced], pairs[traced]]


@torch.no_grad()
def _measure_usual_pose(networks: Networks, crops: Tensor) -> None:
    networks.parts.eval()
    found = [networks.parts.locate(as_fractions(chunk)) for chunk in crops.split(CHUNK)]
    networks.rest_pose.copy_(torch.cat([parts.mean for parts in found]).mean(0))
    networks.usual_variance.copy_(torch.cat([parts.variance for parts in found]).quantile(0.95, dim=0))
    if not networks.rest_pose.isfinite().all():
        raise InputError("Learning parts: the weights turned NaN in the last step. Lower learning_rate.")
