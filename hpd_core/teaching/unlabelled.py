"""Unlabelled video as more to learn from: where several pointers agree, and neighbouring frames bear them out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hpd_core.devices import has_fast_bfloat16
from hpd_core.errors import InputError
from hpd_core.model.model import Model
from hpd_core.model.naming import Window
from hpd_core.model.pointer import STRIDE, Pointer, Pointing
from hpd_core.progress import notice
from hpd_core.teaching.point_task import Targets
from hpd_core.teaching.reading import BATCH, Batch, Reader
from hpd_core.training.extraction import frames_per_recording
from hpd_core.training.views import middle
from hpd_core.video.footage import Footage, spread_indices

RUN, DECODED_FRAMES = 12, 60_000
"""Frames are taken in runs of this length, from this many at the start of the recordings together."""
SAME_ANIMAL = 0.25
"""Between frames, an animal's window moves and turns by less than this share of its half-width."""
JUMP_CHANCE, SURE_MASS = 0.002, 0.6
CELLS_AT_ONCE = 64 * 10**6


class Unlabelled(NamedTuple):
    pictures: Tensor
    before: np.ndarray
    """(n,) the row that shows the same animal a frame earlier; -1 if there is none."""


def gather_unlabelled(
    model: Model, recordings: Sequence[Footage], windows: Sequence[Window], count: int
) -> list[Unlabelled | None]:
    """For each window, about `count` of them; None if there are none."""
    pictures: list[list[Tensor]] = [[] for _ in windows]
    before: list[list[np.ndarray]] = [[] for _ in windows]
    shares = frames_per_recording(count // model.manifest.settings.animals, max(1, len(recordings)))
    for footage, share in ((footage, share) for footage, share in zip(recordings, shares, strict=False) if share):
        for reader, batch in _runs(model, footage, share, DECODED_FRAMES // len(recordings)):
            for number, window in enumerate(windows):
                if crops := reader.cut(window, batch):
                    frames, right = batch.frames[crops.rows], crops.axes[:, 0]
                    moved = np.maximum(abs(crops.centre[:, None] - crops.centre), abs(right[:, None] - right))
                    moved[(frames[:, None] != frames + 1) | bool(footage.images)] = np.inf
                    earlier = moved.argmin(axis=1) + sum(map(len, before[number]))
                    before[number].append(np.where(moved.min(axis=1) < SAME_ANIMAL * abs(right), earlier, -1))
                    pictures[number].append(crops.pictures)
    return [
        Unlabelled(torch.cat(some), np.concatenate(rows)) if some else None
        for some, rows in zip(pictures, before, strict=True)
    ]


def _runs(model: Model, footage: Footage, count: int, reach: int) -> Iterator[tuple[Reader, Batch]]:
    """About `count` of the first `reach` frames. A recording that fails is used as far as it goes."""
    try:
        reader = Reader(model, footage)
        starts = spread_indices(max(1, min(footage.expected_frames, reach) - RUN + 1), -(-count // RUN))
        for batch in reader.batches({start + step for start in starts for step in range(RUN)}):
            yield reader, batch
    except InputError as error:
        notice(f"Left out of teaching: {error}")


@torch.no_grad()
def joint_maps(pointers: Sequence[Pointer], pictures: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The mean of the pointers' `linked_maps`, for windows that may have a margin."""
    bfloat16, batches = has_fast_bfloat16(pictures.device), []
    for some in middle(pictures, size).split(BATCH):
        each = zip(*(pointer.linked_maps(some.float(), bfloat16) for pointer in pointers), strict=True)
        batches.append([torch.stack(maps).mean(0) for maps in each])
    maps, shown = map(torch.cat, zip(*batches, strict=True))
    return maps, shown


def guessed_targets(pointers: Sequence[Pointer], unlabelled: Unlabelled, window: Window) -> Targets:
    count = max(RUN, CELLS_AT_ONCE // len(window.points) // (window.size // STRIDE) ** 2)
    pieces = (
        _guessed(
            pointers,
            unlabelled.pictures[first : first + count],
            unlabelled.before[first : first + count] - first,
            window.size,
        )
        for first in range(0, len(unlabelled.before), count)
    )
    return Targets(unlabelled.pictures, *map(torch.cat, zip(*pieces, strict=True)))


def _guessed(pointers: Sequence[Pointer], pictures: Tensor, before: np.ndarray, size: int) -> tuple[Tensor, ...]:
    maps, shown = joint_maps(pointers, pictures, size)
    alone, heard = Pointing.from_maps(maps, shown), over_time(maps, before)
    pointing = Pointing.from_maps(heard, shown)
    # Neighbours settle which peak is right. Its exact place is the frame's own, as they would make it lag.
    agreed = (alone.position - pointing.position).norm(dim=-1, keepdim=True) < 4 / maps.shape[-1]
    seen = pointing.shown.sigmoid()
    weight = ((pointing.mass - SURE_MASS) / (1 - SURE_MASS)).clamp(0, 1) * (seen > 0.5)
    return alone.position.where(agreed, pointing.position), weight, seen


def over_time(maps: Tensor, before: np.ndarray) -> Tensor:
    """`maps` (n, points, size, size), each weighed by those before and after it, as points move little in a frame."""
    size, later = maps.shape[-1], np.flatnonzero(before >= 0)
    if not len(later):
        return maps
    peaks = Pointing.from_maps(maps, maps).position * size / 2
    step = (peaks[later] - peaks[before[later]]).norm(dim=-1).quantile(0.75, dim=0).clamp(min=0.5) * 1.5
    cells = torch.arange(size, device=maps.device)
    kernel = (-0.5 * ((cells[:, None] - cells) / step[:, None, None]).square().clamp(max=100)).exp()
    heard = maps.clone()
    onwards = np.c_[before[later], later]
    for pairs in (onwards, np.flip(onwards)):
        beliefs: dict[int, Tensor] = {}
        for source, target in pairs.tolist():
            message = kernel @ beliefs.pop(source, maps[source]) @ kernel + JUMP_CHANCE
            heard[target] *= message
            beliefs[target] = (belief := maps[target] * message) / belief.sum((1, 2), keepdim=True)
    return heard.div_(heard.sum((2, 3), keepdim=True))
