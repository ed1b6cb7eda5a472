"""Training a model on extracted frames: the heading first, then the parts on crops turned to it."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from hpd_core.cores import available_cores
from hpd_core.devices import to_device, torch_threads
from hpd_core.errors import InputError
from hpd_core.localisation.body import Body
from hpd_core.model.heading import steady_heading
from hpd_core.model.manifest import Manifest, fingerprint_of
from hpd_core.model.model import Model, Networks
from hpd_core.model.parts import PartModel
from hpd_core.progress import notice
from hpd_core.settings import ModelSettings, TrainingSettings
from hpd_core.stamps import digest_of
from hpd_core.training import heading
from hpd_core.training.body_plan import BodyPlan, plan_body, trace_outline
from hpd_core.training.checkpoint import Checkpoint
from hpd_core.training.extraction import FrameSet
from hpd_core.training.loop import Task, run_training
from hpd_core.training.part_task import PartTask, batch_size_for
from hpd_core.version import __version__

MIN_FRAMES = 30
HEADING_STEPS = 800
MAX_THREADS = 8
"""Batches are too small to gain from more."""
CHUNK = 128


def train_model(
    frame_sets: Sequence[FrameSet],
    folder: Path,
    shape: ModelSettings,
    settings: TrainingSettings,
    device: torch.device,
    checkpoint_path: Path,
) -> None:
    """The checkpoint stays: the same call again saves the same model, with no training."""
    started = time.monotonic()
    body, frame_sets = _usable(frame_sets)
    random = np.random.default_rng(settings.seed)
    crops, elongation, speed = (
        np.concatenate([getattr(one, name) for one in frame_sets]) for name in ("crops", "elongation", "speed")
    )
    pixels = hashlib.sha256(crops.data).hexdigest()
    batch_size = settings.batch_size or batch_size_for(device, shape)
    inputs = body, pixels, elongation.tobytes(), speed.tobytes()
    checkpoint = Checkpoint(checkpoint_path, digest_of(__version__, device.type, batch_size, shape, settings, inputs))

    resumed_after = sum(state["step"] for state in checkpoint.phases.values())
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch_threads(min(available_cores(), MAX_THREADS)),
    ):
        torch.manual_seed(settings.seed)
        networks = Networks(shape).to(device)
        wide = to_device(crops, device)[:, None].float()
        ends, steps = heading.find_head_ends(wide, elongation, speed), min(HEADING_STEPS, settings.steps)
        task: Task = heading.HeadingTask(networks.heading, steps, random)
        tensors = _clear_cases(wide, ends.side)
        history = {
            "heading": run_training(
                task, tensors, steps, heading.BATCH_SIZE, random, "Learning head from tail", checkpoint
            )
        }
        _turn_to_face_right(networks, wide, to_device(elongation, device).float())

        middle = _middle(wide, shape.crop_size)
        plan, tensors = _outlined(wide, shape, body)
        task = PartTask(networks.parts, plan, middle.mean(0).cpu(), settings, random)
        history["parts"] = run_training(task, tensors, settings.steps, batch_size, random, "Learning parts", checkpoint)
        _measure_usual_pose(networks, middle)
        examples = _examples_png(networks.parts, middle[:: -(-len(wide) // 8)])
    training = {
        "hpd_version": __version__,
        "settings": asdict(settings),
        "recordings": [{"path": one.source, "frames": len(one.frames)} for one in frame_sets],
        "head_cue": ends.cue,
        "device": device.type,
        "batch_size": batch_size,
        "resumed_after_step": resumed_after,
        "seconds": round(time.monotonic() - started, 1),
        "history": history,
    }
    Model(networks, Manifest(shape, body, fingerprint_of(networks.to_bytes()), training)).save(folder, examples)


def _usable(frame_sets: Sequence[FrameSet]) -> tuple[Body, list[FrameSet]]:
    """The typical animal, and the recordings that show one like it."""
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
    crops, body_width = _middle(wide, shape.crop_size), body.width / body.length * 2 / shape.crop_span
    outlines = np.stack([trace_outline(crop, body_width) for crop in crops.mean(1).cpu().numpy()])
    traced = np.flatnonzero(np.isfinite(outlines[:, 0]))
    pairs = to_device(np.stack([outlines.real, outlines.imag], -1, dtype=np.float32), wide.device)
    return plan_body(outlines[traced], shape.tree), [wide[traced], pairs[traced]]


@torch.no_grad()
def _measure_usual_pose(networks: Networks, crops: Tensor) -> None:
    networks.parts.eval()
    found = [networks.parts.locate(chunk) for chunk in crops.split(CHUNK)]
    networks.rest_pose.copy_(torch.cat([parts.mean for parts in found]).mean(0))
    networks.usual_variance.copy_(torch.cat([parts.variance for parts in found]).quantile(0.95, dim=0))
    if not networks.rest_pose.isfinite().all():
        raise InputError("Learning parts: the weights turned NaN in the last step. Lower learning_rate.")


def _middle(wide: Tensor, size: int) -> Tensor:
    start = (wide.shape[-1] - size) // 2
    return wide[..., start : start + size, start : start + size]


@torch.no_grad()
def _examples_png(model: PartModel, crops: Tensor) -> bytes:
    """A column per crop. Rows: the crop, each level's blob image, and the picture rebuilt from the last level."""
    blob_images = model.blob_images(*model.describe(model.locate(crops), crops))
    rows = torch.cat([model.at_blob_size(crops)[None], blob_images, model.decode(blob_images)[-1:]]).mean(2)
    sheet = rows.permute(0, 2, 1, 3).flatten(2).flatten(0, 1).clamp(0, 1).mul(255).byte().cpu().numpy()
    return cv2.imencode(".png", cv2.resize(sheet, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC))[1].tobytes()
