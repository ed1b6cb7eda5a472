"""The parts drawn on a recording's own pictures: close-ups, and a clip."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hpd_analysis.report.style import data_uri, part_colours
from hpd_core.trajectory import Trajectory
from hpd_core.video.footage import spread_indices
from hpd_core.video.inputs import open_footage
from hpd_core.video.writing import write_video

CLOSE_UPS, CLOSE_UP_SIZE, CLOSE_UP_SPAN = 8, 256, 1.8
CLIP_HEIGHT, CLIP_MAX_WIDTH, CLIP_MAX_RATE = 400, 800, 30
REACH_S = 300
"""Pictures come from this long after the animal is first found, since reaching a frame means decoding all before it."""
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Overlay:
    close_ups: list[tuple[int, str]]
    """Frame numbers and data URIs."""
    clip: str | None
    """A data URI; None for stills."""
    clip_start_s: float


def draw_overlay(video: Path, trajectory: Trajectory, clip_seconds: float) -> Overlay:
    """The animal has to be found in some frame. Close-ups are evenly spaced, not picked for looking good."""
    time, painter = trajectory.poses.time, _Painter(trajectory)
    found = np.flatnonzero(trajectory.poses.found)
    found = found[~(time[found] > time[found[0]] + REACH_S)]
    shown = set(found[spread_indices(len(found), CLOSE_UPS)].tolist())
    filmed = _liveliest(trajectory, found, clip_seconds) if np.isfinite(time).all() and len(time) > 1 else range(0)
    close_ups = []

    def clip_frames() -> Iterator[tuple[float, np.ndarray]]:
        wanted = shown.union(filmed)
        pictures = open_footage(video, one_size=False).frames(colour=True, only=wanted)
        for frame, (_, picture) in zip(sorted(wanted), pictures, strict=False):
            if picture is not None and frame in shown:
                jpeg = cv2.imencode(".jpg", painter.close_up(picture, frame, CLOSE_UP_SIZE)[..., ::-1])[1]
                close_ups.append((frame, data_uri(jpeg.tobytes(), "image/jpeg")))
            if picture is not None and frame in filmed:
                yield time[frame] - time[filmed[0]], painter.clip_frame(picture, frame)

    if not filmed:
        list(clip_frames())
        return Overlay(close_ups, None, 0)
    with tempfile.TemporaryDirectory() as scratch:
        write_video(clip := Path(scratch, "clip.webm"), clip_frames(), CLIP_MAX_RATE)
        return Overlay(close_ups, data_uri(clip.read_bytes(), "video/webm"), time[filmed[0]])


def _liveliest(trajectory: Trajectory, found: np.ndarray, seconds: float) -> range:
    """The frames of the stretch in which the animal travels furthest."""
    time, centre = trajectory.poses.time, trajectory.poses.position.mean(axis=1)
    travelled = np.append(0, np.nancumsum(abs(np.diff(centre))))
    ends = np.searchsorted(time, time[found] + seconds).clip(max=len(time) - 1)
    best = np.argmax(travelled[ends] - travelled[found])
    rate = (len(time) - 1) / (time[-1] or 1)
    return range(found[best], ends[best] + 1, max(1, round(rate / CLIP_MAX_RATE)))


class _Painter:
    def __init__(self, trajectory: Trajectory) -> None:
        self._poses, self._skeleton = trajectory.poses, trajectory.skeleton
        self._colours = (part_colours(trajectory.skeleton) * 255).round().tolist()
        self._leaves, self._body = trajectory.skeleton.leaves, trajectory.provenance["body"]

    def clip_frame(self, picture: np.ndarray, frame: int) -> np.ndarray:
        """The whole picture, with a close-up of any animal to its right."""
        zoom = min(CLIP_HEIGHT / picture.shape[0], CLIP_MAX_WIDTH / picture.shape[1])
        whole = cv2.resize(
            picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        )
        self._paint(whole, (self._poses.position[frame] + 0.5 + 0.5j) * zoom - (0.5 + 0.5j), 1.8)
        whole = cv2.copyMakeBorder(whole, 0, CLIP_HEIGHT - len(whole), 0, 4, cv2.BORDER_CONSTANT)
        return np.hstack([whole, self.close_up(picture, frame, CLIP_HEIGHT)]) if self._body else whole

    def close_up(self, picture: np.ndarray, frame: int, size: int) -> np.ndarray:
        points, (height, width) = self._poses.position[frame], picture.shape[:2]
        zoom = size / (CLOSE_UP_SPAN * self._body["length"] if self._body else max(height, width))
        if not np.isfinite(points).all():
            blank = np.zeros((size, size, 3), np.uint8)
            return cv2.putText(
                blank, "not found", (size // 3, size // 2), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255)
            )
        shift = (size - 1) / 2 * (1 + 1j) - zoom * (points.mean() if self._body else complex(width - 1, height - 1) / 2)
        view = cv2.warpAffine(picture, np.array([[zoom, 0, shift.real], [0, zoom, shift.imag]], float), (size, size))
        self._paint(view, points * zoom + shift, math.sqrt(size) / 4)
        return view

    def _paint(self, picture: np.ndarray, points: np.ndarray, radius: float) -> None:
        """A dot for each leaf, and a line from each part to its parent."""
        if not np.isfinite(points).all():
            return
        places = (np.c_[points.real, points.imag] * 2**SUBPIXEL_BITS).round().astype(int).tolist()
        for part, parent in enumerate(self._skeleton.parents):
            if parent >= 0:
                cv2.line(picture, places[part], places[parent], self._colours[part], 1, cv2.LINE_AA, SUBPIXEL_BITS)
        size = round(radius * 2**SUBPIXEL_BITS)
        for part in self._leaves:
            cv2.circle(picture, places[part], size, self._colours[part], cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)
