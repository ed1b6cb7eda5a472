"""Estimating poses in a stream of frames, in constant memory: decoding and estimation overlap."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from hpd_core.cores import available_cores
from hpd_core.devices import batch_for_card
from hpd_core.localisation.locator import Locator
from hpd_core.localisation.scene import Scene
from hpd_core.model.model import CHANNELS, Model
from hpd_core.tracking.poses import estimate_poses
from hpd_core.trajectory import Poses
from hpd_core.video.footage import Frame

CPU_BATCH, MAX_GPU_BATCH, MAX_BATCH_BYTES = 48, 384, 64 * 10**6
MAX_WORKERS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def estimate_all(model: Model, scene: Scene | None, frames: Iterable[Frame]) -> Iterator[tuple[Poses, int]]:
    """Batch by batch, the poses and how many of the frames had no picture."""
    settings, device = model.manifest.settings, model.networks.rest_pose.device
    if scene is None:
        for batch in _batched(((time, picture is None) for time, picture in frames), CPU_BATCH):
            times, unreadable = zip(*batch, strict=True)
            yield Poses.absent(np.array(times), len(settings.tree), CHANNELS), sum(unreadable)
        return
    locator = Locator(scene, settings.crop_span, settings.crop_size)
    size = (
        CPU_BATCH
        if device.type != "cuda"
        else batch_for_card(device, MAX_WORKERS * settings.bytes_per_frame, MAX_GPU_BATCH)
    )
    size = max(1, min(size, MAX_BATCH_BYTES // locator.reduce(scene.background).size))

    def estimate(batch: list[Frame]) -> tuple[Poses, int]:
        return estimate_poses(model.networks, locator, batch), sum(frame.picture is None for frame in batch)

    reduced = (Frame(time, None if picture is None else locator.reduce(picture)) for time, picture in frames)
    yield from _map_ahead(estimate, _batched(reduced, size), min(available_cores(), MAX_WORKERS))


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
