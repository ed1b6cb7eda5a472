"""Stretches of one behaviour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpd_core.trajectory import frame_durations, pauses


class Bout(NamedTuple):
    """From `start` up to, but not including, `stop`."""

    start: float
    stop: float
    behavior: str


def runs(on: np.ndarray, unbroken: np.ndarray | bool = True) -> np.ndarray:
    """(runs, 2): the first and the last index of each. `unbroken` says which neighbours may be in the same one."""
    goes_on = on[:-1] & on[1:] & unbroken
    return np.c_[np.flatnonzero(on & ~np.append(False, goes_on)), np.flatnonzero(on & ~np.append(goes_on, False))]


def bouts_of(time: np.ndarray, on: np.ndarray, behaviors: Sequence[str]) -> list[Bout]:
    """In order of time, from (frames, behaviors) bool. A pause in the recording ends a bout."""
    starts, stops, unbroken = (
        time.round(6).tolist(),
        (time + frame_durations(time)).round(6).tolist(),
        ~pauses(time)[:-1],
    )
    each = zip(behaviors, on.T, strict=True)
    return sorted(Bout(starts[first], stops[last], name) for name, one in each for first, last in runs(one, unbroken))
