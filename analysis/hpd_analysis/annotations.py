"""Behaviour annotations: tables of `start,stop,behavior`, in seconds from a recording's first frame."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpd_core.errors import InputError
from hpd_core.tables import read_numbers, read_table

OVERRUN_TOLERANCE_S = 1.0
ROUNDING_S = 0.001
"""Times are often written to the millisecond, which must not move a bout's edge by a frame."""
MAX_BEHAVIORS = 100


class Bout(NamedTuple):
    """From `start` up to, but not including, `stop`."""

    start: float
    stop: float
    behavior: str


@dataclass(frozen=True)
class Annotations:
    path: Path
    bouts: list[Bout]

    @property
    def window(self) -> tuple[float, float]:
        """The time that was scored. Nothing says that anyone watched before or after it."""
        return min(bout.start for bout in self.bouts), max(bout.stop for bout in self.bouts)

    def require_within(self, duration: float) -> None:
        if np.isnan(duration):
            raise InputError(f"{self.path}: annotates still images, which have no times. Annotate a video.")
        if self.window[1] > duration + OVERRUN_TOLERANCE_S:
            raise InputError(
                f"{self.path}: runs to {self.window[1]:g} s, but its recording lasts {duration:.1f} s. "
                "Check that it belongs to this recording, and that its times are in seconds."
            )

    def labels(self, time: np.ndarray, behaviors: Sequence[str]) -> np.ndarray:
        """(frames, behaviors): 1 during a bout, 0 elsewhere in the scored window, NaN outside it."""

        def frames(start: float, stop: float) -> slice:
            return slice(*np.searchsorted(time, [start - ROUNDING_S, stop - ROUNDING_S]))

        columns = {behavior.casefold(): column for column, behavior in enumerate(behaviors)}
        labels = np.full((len(time), len(behaviors)), np.nan, np.float32)
        labels[frames(*self.window)] = 0
        for start, stop, behavior in self.bouts:
            if behavior.casefold() in columns:
                labels[frames(start, stop), columns[behavior.casefold()]] = 1
        return labels


def read_annotations(path: Path) -> Annotations:
    rows = read_table(path, required=("start", "stop", "behavior"))
    if not rows:
        raise InputError(f"{path}: has no bouts, so it does not show what time was scored. Add them, or leave it out.")
    for column in ("video", "recording", "file", "subject", "animal", "rater", "observer"):
        if len({row.cells.get(column, "").casefold() for row in rows} - {""}) > 1:
            raise InputError(f"{path}: holds bouts of more than one {column}. Save a file for each.")
    bouts = []
    for row, (start, stop) in zip(rows, read_numbers(rows, ("start", "stop")), strict=True):
        behavior = unicodedata.normalize("NFC", " ".join(row.text("behavior").split()))
        if not 0 <= start < stop:
            raise row.error(f"runs from {start:g} to {stop:g}. A bout starts at 0 or later, and stops after it starts.")
        if behavior.casefold() in ("frame", "time") or behavior.casefold().endswith("_probability"):
            raise row.error(f"{behavior!r} is also the name of a column of the predictions. Rename the behaviour.")
        bouts.append(Bout(start, stop, behavior))
    if len({bout.behavior.casefold() for bout in bouts}) > MAX_BEHAVIORS:
        raise InputError(f"{path}: names over {MAX_BEHAVIORS} behaviours, the limit. Check its behavior column.")
    return Annotations(path, bouts)


def behaviors_in(annotations: Iterable[Annotations]) -> list[str]:
    """Every behaviour in alphabetical order. Letter case does not tell them apart; the first spelling is kept."""
    spellings: dict[str, str] = {}
    for bout in (bout for one in annotations for bout in one.bouts):
        spellings.setdefault(bout.behavior.casefold(), bout.behavior)
    return [spellings[key] for key in sorted(spellings)]
