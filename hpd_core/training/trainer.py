"""Training a model on extracted frames: the heading first, then the parts on crops turned to it."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from hpd_core.cores import available_cores
from hpd_core.devices import torch_threads
from hpd_core.errors import InputError
from hpd_core.localisation.body import Body
from hpd_core.model.heading import steady_heading
from hpd_core.model.manifest import Manifest, fingerprint_of
from hpd_core.model.model import Model, Networks
from hpd_core.model.parts import PartModel
from hpd_core.progress import notice
from hpd_core.settings import ModelSettings, TrainingSettings
from hpd_core.training import heading
from hpd_core.training.body_plan import plan_body, trace_outline
from hpd_core.training.extraction import FrameSet
from hpd_core.training.loop import run_training
from hpd_core.training.part_task import PartTask
from hpd_core.version import __version__

MIN_FRAMES = 30
HEADING_STEPS = 800
MAX_THREADS = 8
"""Batches are too small to gain from more."""
CHUNK = 128


def train_model(
    frame_sets: Sequence[FrameSet], folder: Path, shape: ModelSettings, settings: TrainingSettings, device: torch.device
) -> None:
    started = time.monotonic()
    body, frame_sets = _usable(frame_sets)
    random = np.random.default_rng(settings.seed)
    crops, elongation, speed = (
        np.concatenate([getattr(one, name) for one in frame_sets]) for name in ("crops", "elongation", "speed")
    )
    with torch.random.fork_rng(), torch_threads(min(available_cores(), MAX_THREADS)):
        torch.manual_seed(settings.seed)
        networks = Networks(shape).to(device)
        wide = torch.from_numpy(crops)[:, None].to(device).float()
        ends = heading.find_head_ends(wide, elongation, speed)
        history = {"heading": _learn_heading(networks, wide, ends.side, min(HEADING_STEPS, settings.steps), random)}
        _turn_to_face_right(networks, wide, torch.from_numpy(elongation).float().to(device))
        history["parts"] = _learn_parts(networks, wide, shape, settings, body, random)
        examples = _examples_png(networks.parts, _middle(wide[:: -(-len(wide) // 8)], shape.crop_size))
    training = {
        "hpd_version": __version__,
        "settings": asdict(settings),
        "recordings": [{"path": one.source, "frames": len(one.frames)} for one in frame_sets],
        "head_cue": ends.cue,
        "device": device.type,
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


def _learn_heading(
    networks: Networks, wide: Tensor, side: np.ndarray, steps: int, random: np.random.Generator
) -> dict[str, list[float]]:
    clear = np.flatnonzero(side)
    if not len(clear):
        raise InputError("The animal's two ends look alike in every frame. Film it larger, or from directly above.")
    tensors = [wide[clear], torch.from_numpy(side[clear]).float().to(wide.device)]
    task = heading.HeadingTask(networks.heading, steps, random)
    return run_training(task, tensors, steps, heading.BATCH_SIZE, random, "Learning head from tail")


@torch.no_grad()
def _turn_to_face_right(networks: Networks, wide: Tensor, elongation: Tensor) -> None:
    networks.heading.eval()
    for crops, stretched in zip(wide.split(CHUNK), elongation.split(CHUNK), strict=True):
        crops.copy_(heading.turn_to_heading(crops, steady_heading(networks.heading(crops), stretched)))


def _learn_parts(
    networks: Networks,
    wide: Tensor,
    shape: ModelSettings,
    settings: TrainingSettings,
    body: Body,
    random: np.random.Generator,
) -> dict[str, list[float]]:
    crops = _middle(wide, shape.crop_size)
    body_width = body.width / body.length * 2 / shape.crop_span
    outlines = np.stack([trace_outline(crop, body_width) for crop in crops.mean(1).cpu().numpy()])
    traced = np.flatnonzero(np.isfinite(outlines[:, 0]))
    plan = plan_body(outlines[traced], shape.tree)
    pairs = torch.from_numpy(np.stack([outlines.real, outlines.imag], -1, dtype=np.float32)).to(wide.device)

    task = PartTask(networks.parts, plan, crops.mean(0).cpu(), settings, random)
    tensors = [wide[traced], pairs[traced]]
    history = run_training(task, tensors, settings.steps, settings.batch_size, random, "Learning parts")
    networks.parts.eval()
    with torch.no_grad():
        found = [networks.parts.locate(chunk) for chunk in crops.split(CHUNK)]
        networks.rest_pose.copy_(torch.cat([parts.mean for parts in found]).mean(0))
        networks.usual_variance.copy_(torch.cat([parts.variance for parts in found]).quantile(0.95, dim=0))
    return history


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
