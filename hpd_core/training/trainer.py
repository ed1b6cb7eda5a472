"""Training a model on extracted frames: any finder first, then the parts on crops that face right."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.cores import available_cores
from hpd_core.devices import batch_for_card, to_device, torch_threads
from hpd_core.errors import InputError
from hpd_core.localisation.body import Body
from hpd_core.localisation.crops import MARGIN
from hpd_core.model.finder import LOOK_REACH, LOOK_SIZE
from hpd_core.model.gaussians import pixel_grid
from hpd_core.model.manifest import Manifest, fingerprint_of
from hpd_core.model.model import Model, Networks
from hpd_core.model.panels import panels_png
from hpd_core.progress import notice
from hpd_core.recipes import Recipe
from hpd_core.settings import ModelSettings
from hpd_core.stamps import digest_of
from hpd_core.training import finder_task
from hpd_core.training.body_plan import plan_body, trace_outline
from hpd_core.training.calibration import calibrate
from hpd_core.training.camera import Camera
from hpd_core.training.checkpoint import Checkpoint
from hpd_core.training.frame_set import FrameSet, usable_frames
from hpd_core.training.heading import find_head_ends, steady_heading, turn_to_heading
from hpd_core.training.limb_task import LimbTask, spread_tree
from hpd_core.training.loop import Task, run_training
from hpd_core.training.part_task import PartTask
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.stage import Stage, matte_of
from hpd_core.training.thesis_task import ThesisTask
from hpd_core.training.views import middle, sample_at
from hpd_core.version import __version__
from hpd_core.video.footage import spread_indices

MAX_FINDER_STEPS = 6000
CPU_BATCH, MAX_GPU_BATCH = 8, 64
MAX_THREADS = 8
"""Batches are too small to gain from more."""
CHUNK, EXAMPLES = 128, 6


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
    inputs = [hashlib.sha256(array.tobytes()).hexdigest() for array in (*frames.arrays.values(), *(vgg or {}).values())]
    checkpoint = Checkpoint(checkpoint_path, digest_of(__version__, device.type, batch_size, recipe, body, inputs))
    record: dict[str, Any] = {
        "hpd_version": __version__,
        "settings": asdict(settings),
        "recordings": [{"path": one.source, "frames": len(one.frames)} for one in frame_sets],
        "head_cue": "",
        "device": device.type,
        "batch_size": batch_size,
        "resumed_after_step": sum(state["step"] for state in checkpoint.phases.values()),
        "history": {},
        "checks": {},
    }
    with torch.random.fork_rng([device] if on_card else []), torch_threads(min(available_cores(), MAX_THREADS)):
        torch.manual_seed(settings.seed)
        lessons = _Lessons(frames, recipe, device, checkpoint, record)
        if body:
            lessons.learn_to_find(body)
        lessons.learn_parts(batch_size, Reconstruction(vgg).to(device))
        networks, camera, stored = lessons.networks.eval(), lessons.camera, lessons.stored
        record["checks"] |= calibrate(networks, camera, stored, shape, settings.seed)
        examples = panels_png(networks.parts, camera.as_filmed(stored[spread_indices(len(stored), EXAMPLES)]))
    record["seconds"] = round(time.monotonic() - started, 1)
    manifest = Manifest(shape, body, fingerprint_of(networks.to_bytes()), record)
    Model(networks, manifest).save(folder, examples)
    for doubt in manifest.doubts:
        notice(doubt)


class _Lessons:
    """The phases of one training. `stored` holds the crops as `camera` takes them."""

    def __init__(
        self, frames: FrameSet, recipe: Recipe, device: torch.device, checkpoint: Checkpoint, record: dict[str, Any]
    ) -> None:
        self._frames, self._shape, self._settings, self._device = frames, recipe.shape, recipe.training, device
        self._checkpoint, self._record, self._random = checkpoint, record, np.random.default_rng(recipe.training.seed)
        self._reach, self._mirrored = MARGIN * recipe.shape.crop_span / 2, np.zeros(len(frames.crops), bool)
        self.networks = Networks(recipe.shape, frames.body).to(device)
        self.stored, self.camera = to_device(frames.crops, device), Camera(recipe.shape, None, device)

    def learn_to_find(self, body: Body) -> None:
        """Afterwards the stored crops face right."""
        frames, shape, device, side_view = self._frames, self._shape, self._device, self._shape.view == "side"
        contrast, elongation = to_device(frames.contrast, device).float(), to_device(frames.elongation, device).float()
        self.stored = torch.cat([body.shades(self.stored.float()), matte_of(contrast), contrast], 1)
        backdrops = body.shades(to_device(frames.backdrops, device).float()) if len(frames.backdrops) else 0 * contrast
        ends = find_head_ends(contrast, frames.elongation, frames.speed, side_view)
        self._record["head_cue"] = ends.cue
        if not side_view and not ends.side.any():
            raise InputError("The animal's two ends look alike in every frame. Film it larger, or from directly above.")

        size, steps = round(LOOK_SIZE * self._reach / LOOK_REACH), min(MAX_FINDER_STEPS, self._settings.steps)
        layers, bare = (functional.interpolate(one, size, mode="bilinear") for one in (self.stored[:, :2], backdrops))
        task = finder_task.FinderTask(
            self.networks.finder, Stage(bare, body, shape, self._reach), side_view, steps, device
        )
        tensors = [layers, to_device(ends.side, device).float(), elongation]
        self._run("finder", "Learning to find the animal", task, tensors, steps, finder_task.BATCH_SIZE)

        self.networks.finder.eval()
        heading, presence = task.judge(layers[:, :1])
        self._record["checks"] |= {
            "found": round((presence > 0).float().mean().item(), 3),
            "ghosts": round((task.judge(bare)[1] > 0).float().mean().item(), 3),
        }
        if not side_view:
            agreeing = heading[:, 0].sign().cpu().numpy() == ends.side
            self._record["checks"]["oriented"] = round(float(agreeing[ends.side != 0].mean()), 3)
        if side_view:
            self._mirrored = (heading[:, 0] < 0).cpu().numpy()
            self.stored[self._mirrored] = self.stored[self._mirrored].flip(-1)
        else:
            for crops, some in zip(
                self.stored.split(CHUNK), steady_heading(heading, elongation).split(CHUNK), strict=True
            ):
                crops.copy_(turn_to_heading(crops, some))
        if self._settings.objective == "animal":
            self.camera = Camera(shape, Stage(backdrops.half(), body, shape, self._reach), device)
        else:
            self.stored = self.stored[:, :1]

    def learn_parts(self, batch_size: int, reconstruction: Reconstruction) -> None:
        parts, shape, settings, camera = self.networks.parts, self._shape, self._settings, self.camera
        task: Task
        if settings.objective == "thesis":
            task, tensors = (
                ThesisTask(parts, shape, settings, reconstruction, camera.margin, self._random),
                [self.stored],
            )
        elif self._frames.body and shape.view == "top":
            contrast = middle(self.stored[:, 2:], shape.crop_size)
            outlines, traced = self._outlines(contrast, self._frames.body)
            pairs = to_device(np.stack([outlines.real, outlines.imag], -1, dtype=np.float32), self._device)
            plan, tensors = plan_body(outlines, shape.tree), [self.stored[traced], pairs]
            task = PartTask(parts, camera, plan, contrast.mean(0).cpu(), settings, reconstruction, self._random)
        else:
            later, fields = self._motion()
            usual = middle(fields[:, 0].mean(0), round(fields.shape[-1] / camera.margin)).cpu().numpy()
            rest_pose, tensors = torch.from_numpy(spread_tree(usual, shape.tree)), [self.stored, later, fields]
            task = LimbTask(parts, camera, rest_pose, settings, reconstruction, self._random)
        self._run("parts", "Learning parts", task, tensors, settings.steps, batch_size)

    def _run(self, phase: str, label: str, task: Task, tensors: list[Tensor], steps: int, batch_size: int) -> None:
        history = run_training(task, tensors, steps, batch_size, self._random, label, self._checkpoint)
        self._record["history"][phase] = history

    def _outlines(self, contrast: Tensor, body: Body) -> tuple[np.ndarray, np.ndarray]:
        """The outlines that could be traced, and which crops they are of."""
        width = body.width / body.length * 2 / self._shape.crop_span
        outlines = np.stack([trace_outline(crop, width) for crop in contrast[:, 0].cpu().numpy()])
        traced = np.flatnonzero(np.isfinite(outlines[:, 0]))
        return outlines[traced], traced

    def _motion(self) -> tuple[Tensor, Tensor]:
        """The later crops as the camera takes them, and the motion fields."""
        frames, mirrored = self._frames, self._mirrored[:, None, None, None]
        after = to_device(np.where(mirrored, frames.later[..., ::-1], frames.later), self._device)
        motion = np.where(mirrored, frames.motion[..., ::-1] * np.reshape([1, -1, 1], (3, 1, 1)), frames.motion)
        fields = to_device(motion.astype(np.float32), self._device)
        if frames.body:  # the matte and the contrast move with the flow
            flow = functional.interpolate(fields[:, 1:], after.shape[-2:], mode="bilinear").flatten(2).mT
            moved = sample_at(self.stored[:, 1:], pixel_grid(after.shape[-1], self._device) - flow)
            after = torch.cat([frames.body.shades(after.float()), moved.view_as(self.stored[:, 1:])], 1)
        return after, fields
