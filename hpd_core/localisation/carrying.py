"""Where an animal is while it enters or leaves a side view: its last whole place, carried on by optical flow."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from hpd_core.localisation.pyramid import shrink
from hpd_core.localisation.silhouettes import CONTRASTS, Silhouette, Silhouettes

MAX_GAP_S, MAX_CARRY_S = 0.15, 4.0
MAX_BEYOND_EDGE = 0.45
"""Body lengths by which its centre may be out of the picture."""
STEADY_FRAMES = 9
"""A shorter run of whole views is of something else, such as a handler who comes in first."""


def carried_places(
    pictures: Iterable[tuple[int, float, np.ndarray]], silhouettes: Silhouettes
) -> dict[int, Silhouette]:
    """For (frame, time, picture) in order: the animal in those frames in which the picture's edge cuts it."""
    frames: list[int] = []
    times: list[float] = []
    seen: list[Any] = []
    steps, width = [], 0
    flow, before = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), None
    for frame, time, picture in pictures:
        reduced, width = np.ascontiguousarray(shrink(picture, silhouettes.level)), picture.shape[1]
        animal = next(iter(silhouettes.find(reduced)), None)
        step = complex(np.nan)
        if animal and seen and seen[-1] and time - times[-1] <= MAX_GAP_S:
            step = animal.centre - seen[-1].centre
            if not (animal.whole and seen[-1].whole) and min(reduced.shape) >= 16:
                body = cv2.erode((silhouettes.change(reduced) > CONTRASTS[1]).astype(np.uint8), np.ones((5, 5))) > 0
                back = flow.calc(reduced, before, None)[body]  # type: ignore[call-overload]
                step = -complex(*np.median(back, axis=0)) * 2**silhouettes.level if len(back) else complex(np.nan)
        before = reduced.copy()
        frames.append(frame)
        times.append(time)
        seen.append(animal)
        steps.append(step)

    whole = np.array([bool(one and one.whole) for one in seen])
    edges = np.flatnonzero(np.diff(whole, prepend=False, append=False)).reshape(-1, 2)
    runs = [(start, stop) for start, stop in edges.tolist() if stop - start >= STEADY_FRAMES]
    steady = {at for run in runs for at in range(*run)}
    carried: dict[int, Silhouette] = {}
    for start, stop in runs:
        for end, direction in ((start, -1), (stop - 1, 1)):
            inside = [seen[end - direction * back] for back in range(STEADY_FRAMES)]
            length, centre, at = float(np.median([one.length for one in inside])), inside[0].centre, end + direction
            while 0 <= at < len(seen) and at not in steady and abs(times[at] - times[end]) < MAX_CARRY_S:
                centre += direction * steps[max(at, at - direction)]
                if not abs(centre.real - width / 2) < width / 2 + MAX_BEYOND_EDGE * length:
                    break
                carried[frames[at]] = Silhouette(centre, 1, length, 1, False)
                at += direction
    return carried
