"""Tracking a whole recording in constant memory: decoding, estimation and writing overlap."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from hpd_core.cores import available_cores
from hpd_core.devices import torch_threads
from hpd_core.localisation.locator import Locator
from hpd_core.localisation.scene import Scene, survey
from hpd_core.model.model import CHANNELS, Model
from hpd_core.progress import notice, progress
from hpd_core.stamps import stamp_of
from hpd_core.tracking.poses import estimate_poses
from hpd_core.trajectory import Poses
from hpd_core.trajectory_file import write_trajectory
from hpd_core.version import __version__
from hpd_core.video import Footage, Frame

BATCH_FRAMES = 48
BATCHES_PER_WRITE = 32
MAX_WORKERS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def track_recording(model: Model, footage: Footage, out: Path) -> None:
    stamp = stamp_of(footage.path)
    scene, problem = _scene_for(model, footage)
    if problem := f"{problem} {footage.damage}".strip():
        notice(f"{footage.path}: {problem}")
    provenance = {
        "hpd_version": __version__,
        "source": str(footage.path.absolute()),
        "source_stamp": stamp.digest,
        "size": footage.size,
        "body": asdict(scene.body) if scene else None,
        "problem": problem,
    }
    with torch_threads(1), progress(f"Tracking {footage.path.name}", footage.expected_frames) as advance:

        def pieces() -> Iterator[Poses]:
            for batches in _batched(_poses(model, footage, scene), BATCHES_PER_WRITE):
                yield (piece := Poses.join(batches))
                advance(len(piece.time))

        write_trajectory(out, pieces(), model.skeleton, provenance)


def _scene_for(model: Model, footage: Footage) -> tuple[Scene | None, str]:
    """The recording's scene if it holds the model's kind of animal, and otherwise why not."""
    scene = survey(footage)
    if scene is None:
        return None, "No moving animal was seen, so every frame is marked as not found."
    if not scene.body.resembles(model.manifest.body):
        return None, (
            f"What moves here is {scene.body}, but the model's animal is {model.manifest.body}, so every frame is "
            "marked as not found. If it is the animal, train a model on this set-up."
        )
    return scene, ""


def _poses(model: Model, footage: Footage, scene: Scene | None) -> Iterator[Poses]:
    settings = model.manifest.settings
    if scene is None:
        times = _batched((frame.time for frame in footage.frames()), BATCH_FRAMES)
        return (Poses.absent(np.array(batch), len(settings.tree), CHANNELS) for batch in times)
    locator = Locator(scene, settings.crop_span, settings.crop_size)
    reduced = (Frame(time, None if picture is None else locator.reduce(picture)) for time, picture in footage.frames())
    estimate = partial(estimate_poses, model.networks, locator)
    return _map_ahead(estimate, _batched(reduced, BATCH_FRAMES), min(available_cores(), MAX_WORKERS))


def _batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def _map_ahead(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """`map` on threads. Unlike an executor's own, it reads only a few items ahead."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers + 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
