"""A recording's annotations, frame by frame."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hpd_analysis.annotations.options import Reading
from hpd_analysis.annotations.scoring import Scoring
from hpd_analysis.bouts import Bout
from hpd_core.errors import InputError
from hpd_core.trajectory import frame_durations

TOLERANCE_S, POINT_S = 1.0, 0.3
"""By how much annotations and their recording may differ in length; and how long a point event is taken to last."""
ROUNDING_S = 0.001
"""Times are often written to the millisecond, which must not move a bout's edge by a frame."""
MARKERS = ("start_end", "scored")
"""Not behaviours: the scored window runs from the first of these to the last."""
MAX_BEHAVIORS = 100


@dataclass(frozen=True)
class Annotations:
    scorings: list[Scoring]
    """One for each rater."""
    reading: Reading = Reading()  # noqa: RUF009
    unscored: tuple[str, ...] = ()
    """Labels that mean that nobody judged the time."""

    @property
    def behaviors(self) -> list[str]:
        """Those that it has a bout of."""
        bouts = (
            bout for one in self.scorings for some in (*self._subjects(one).values(), *one.streams) for bout in some
        )
        skipped = {name.casefold() for name in (*MARKERS, *self.unscored)}
        return [name for name in dict.fromkeys(bout.behavior for bout in bouts) if name.casefold() not in skipped]

    @property
    def is_clip(self) -> bool:
        """Whether it is one label for the whole recording."""
        return self.scorings[0].window == (0, math.inf)

    def by_rater(self, time: np.ndarray, behaviors: Sequence[str], several: bool) -> np.ndarray:
        """(raters, frames, behaviors): 1 in a bout, 0 where it was looked for and is absent, and otherwise NaN.

        Where `several` animals are tracked, a behaviour is there if any subject shows it.
        """
        if np.isnan(time).any():
            raise InputError(f"{self.scorings[0].path}: annotates still images, which have no times. Annotate a video.")
        return np.array([self._labels(one, time, behaviors, several) for one in self.scorings])

    def _subjects(self, scoring: Scoring) -> dict[str, list[Bout]]:
        wanted, named = self.reading.subject.casefold(), [subject for subject in scoring.bouts if subject]
        if wanted and len(named) > 1 and wanted not in map(str.casefold, named):
            raise InputError(f"{scoring.path}: has no subject {self.reading.subject}. It has {', '.join(named)}.")
        return {
            key: bouts
            for key, bouts in scoring.bouts.items()
            if not wanted or len(named) < 2 or key.casefold() in ("", wanted)
        }

    def _labels(self, scoring: Scoring, time: np.ndarray, behaviors: Sequence[str], several: bool) -> np.ndarray:
        if scoring.fault:
            raise InputError(f"{scoring.path}: {' '.join([*scoring.names[:1], scoring.fault])}")
        if len(subjects := [name for name in self._subjects(scoring) if name]) > 1 and not several:
            raise InputError(
                f"{scoring.path}: is about {', '.join(subjects)}, and one animal is tracked. Say which in a column "
                "subject of the table of recordings."
            )
        ends = np.append(time, time[-1] + frame_durations(time)[-1])

        def seconds(value: float) -> float:
            if scoring.in_frames:
                value = np.interp(value, range(len(ends)), ends) if value < len(time) else ends[-1] * value / len(time)
            return value + self.reading.offset_s

        def frames(start: float, stop: float) -> slice:
            return slice(*np.searchsorted(time, [seconds(start) - ROUNDING_S, seconds(stop) - ROUNDING_S]))

        point = POINT_S / 2 * (len(time) / ends[-1] if scoring.in_frames else 1)
        every = [bout for bouts in scoring.bouts.values() for bout in bouts]
        watched = [bout for bout in every if bout.behavior.casefold() in MARKERS] or every
        window = scoring.window or (
            min((one.start for one in watched), default=0),
            max((one.stop for one in watched), default=0),
        )
        last = max(window[1] if scoring.length is None else 0, *(bout.stop for bout in every), 0)
        self._require_fitting(scoring, seconds(last), seconds(scoring.length) if scoring.length else None, ends[-1])

        column = {behavior.casefold(): at for at, behavior in enumerate(behaviors)}
        labels = np.full((len(time), len(behaviors)), np.nan, np.float32)
        sought = self.reading.looked_for or scoring.looked_for or behaviors
        labels[
            frames(*window), [column[key] for name in (*sought, *self.behaviors) if (key := name.casefold()) in column]
        ] = 0
        own, inside = [bout for bouts in self._subjects(scoring).values() for bout in bouts], np.isfinite(labels)
        for start, stop, behavior in (bout for bouts in (own, *scoring.streams) for bout in bouts):
            if behavior.casefold() in column:
                widened = (start - point, stop + point) if start == stop else (start, stop)
                labels[frames(*widened), column[behavior.casefold()]] = 1
        unjudged = {name.casefold() for name in self.unscored}
        for start, stop, behavior in [
            *scoring.unscored,
            *(one._replace(behavior="") for one in own if one.behavior.casefold() in unjudged),
        ]:
            if not behavior or behavior.casefold() in column:
                inside[frames(start, stop), column[behavior.casefold()] if behavior else slice(None)] = False
        return np.where(inside, labels, np.nan)

    def _require_fitting(self, scoring: Scoring, last: float, length: float | None, duration: float) -> None:
        tolerance = max(TOLERANCE_S, duration / 1000)
        if last > duration + tolerance and not self.is_clip:
            claim = f"runs to {last:g} s"
        elif length and abs(length - duration) > tolerance and not self.reading.offset_s:
            claim = f"is of a video of {length:.1f} s"
        else:
            return
        raise InputError(
            f"{scoring.path}: {claim}, but its recording lasts {duration:.1f} s. Check that the two belong together, "
            "that neither was trimmed, the frame rate, and that columns of frames are named start_frame and stop_frame."
        )


def consensus(by_rater: np.ndarray) -> np.ndarray:
    """(frames, behaviors): 1 where at least half of the raters who judged it say so; NaN where none did."""
    judged = np.isfinite(by_rater).sum(axis=0)
    return np.where(judged, 2 * np.nansum(by_rater, axis=0) >= judged, np.nan).astype(np.float32)


def behaviors_in(annotations: Iterable[Annotations]) -> list[str]:
    """Every behaviour in alphabetical order. Letter case does not tell them apart; the first spelling is kept."""
    spellings: dict[str, str] = {}
    for one in annotations:
        for name in one.behaviors:
            spellings.setdefault(key := name.casefold(), name)
            if key in ("frame", "time") or key.endswith("_probability"):
                raise InputError(f"{one.scorings[0].path}: {name!r} is also a column of the predictions. Rename it.")
            if len(spellings) > MAX_BEHAVIORS:
                raise InputError(f"{one.scorings[0].path}: brings the behaviours to over {MAX_BEHAVIORS}, the limit.")
    return [spellings[key] for key in sorted(spellings)]
