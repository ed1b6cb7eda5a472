"""Sums over windows of real time, of values that may be missing."""

import numpy as np

from hpd_core.trajectory import pauses

ROUNDING_S = 1e-6


class Windows:
    """For `values` (rows, columns) at rising `time`, each standing for `counts` frames. NaN counts for none."""

    def __init__(self, time: np.ndarray, values: np.ndarray, counts: np.ndarray | float = 1) -> None:
        present, self._time = np.isfinite(values), time
        self._totals, self._counts = (
            np.cumsum(np.pad(part * counts, ((1, 0), (0, 0))), axis=0, dtype=np.result_type(part, float))
            for part in (np.where(present, values, 0), present)
        )

    def between(self, start: float, stop: float) -> np.ndarray:
        """Each row's mean from `start` to `stop` seconds after it; NaN where there is nothing."""
        first = np.searchsorted(self._time, self._time + start - ROUNDING_S)
        last = np.searchsorted(self._time, self._time + stop + ROUNDING_S, side="right")
        count = self._counts[last] - self._counts[first]
        return (self._totals[last] - self._totals[first]) * (1 / np.where(count > 0, count, np.nan))

    def around(self, seconds: float) -> np.ndarray:
        return self.between(-seconds / 2, seconds / 2)


def neighbours(time: np.ndarray, lag: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frames nearest to `lag` before and after each, at least one away; and the seconds between those two.

    That is NaN across a pause.
    """
    frames, stretch = np.arange(len(time)), np.append(0, np.cumsum(pauses(time)))
    before, after = (np.interp(time + shift, time, frames).round().astype(int) for shift in (-lag, lag))
    before, after = np.minimum(before, frames - 1).clip(0), np.maximum(after, frames + 1).clip(max=len(time) - 1)
    unbroken = (time[after] > time[before]) & (stretch[after] == stretch[before])
    return before, after, np.where(unbroken, time[after] - time[before], np.nan)


def bridged(time: np.ndarray, present: np.ndarray, longest: float) -> np.ndarray:
    """(frames,) bool: `present`, and the frames between two of those that are at most `longest` seconds apart."""
    before = np.maximum.accumulate(np.where(present, time, -np.inf))
    after = np.minimum.accumulate(np.where(present, time, np.inf)[::-1])[::-1]
    return after - before <= longest + ROUNDING_S
