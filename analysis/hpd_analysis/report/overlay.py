"""The parts drawn on a recording's own pictures: close-ups, and a clip."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hpd_analysis.report.style import data_uri, named_colours, part_colours, video_uri
from hpd_core.trajectory import SURE_LIKELIHOOD, Trajectory
from hpd_core.video.footage import Frame, spread_indices
from hpd_core.video.inputs import open_footage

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
    found = np.unique(np.nonzero(trajectory.poses.found)[0])
    found = found[~(time[found] > time[found[0]] + REACH_S)]
    shown = set(found[spread_indices(len(found), CLOSE_UPS)].tolist())
    filmed = _liveliest(trajectory, found, clip_seconds) if np.isfinite(time).all() and len(time) > 1 else range(0)
    close_ups = []

    def clip_frames() -> Iterator[tuple[float, np.ndarray]]:
        wanted = shown.union(filmed)
        pictures = open_footage(video, one_size=False).frames(colour=True, only=wanted)
        for frame, (_, picture) in zip(sorted(wanted), pictures, strict=False):
            if picture is not None and frame in shown:
                close_ups.append((frame, _jpeg_uri(painter.close_up(picture, frame, CLOSE_UP_SIZE))))
            if picture is not None and frame in filmed:
                yield time[frame] - time[filmed[0]], painter.clip_frame(picture, frame)

    if not filmed:
        list(clip_frames())
        return Overlay(close_ups, None, 0)
    clip = video_uri(clip_frames(), CLIP_MAX_RATE)
    return Overlay(close_ups, clip, time[filmed[0]])


def draw_frames(video: Path, trajectory: Trajectory, frames: list[tuple[int, str]]) -> list[tuple[str, str]]:
    """Captions and data URIs of whole frames, each with its reason, from anywhere in the recording."""
    footage, painter, time, drawn = open_footage(video, one_size=False), _Painter(trajectory), trajectory.poses.time, []
    for frame, why in frames:
        picture = next(footage.frames_after(frame, time[frame - 1], colour=True), Frame(0, None)).picture
        if picture is not None:
            drawn.append((f"Frame {frame}: {why}", _jpeg_uri(painter.whole(picture, frame))))
    return drawn


def _liveliest(trajectory: Trajectory, found: np.ndarray, seconds: float) -> range:
    """The frames of the stretch in which the parts travel furthest."""
    time, points = trajectory.poses.time, trajectory.poses.position.reshape(len(trajectory.poses.time), -1)
    travelled = np.append(0, np.nansum(abs(np.diff(points, axis=0)), axis=1).cumsum())
    ends = np.searchsorted(time, time[found] + seconds).clip(max=len(time) - 1)
    best = np.argmax(travelled[ends] - travelled[found])
    rate = (len(time) - 1) / (time[-1] or 1)
    return range(found[best], ends[best] + 1, max(1, round(rate / CLIP_MAX_RATE)))


class _Painter:
    def __init__(self, trajectory: Trajectory) -> None:
        self._skeleton, self._leaves = trajectory.skeleton, trajectory.skeleton.leaves
        poses = trajectory.poses
        self._position, self._named, self._likelihood = (
            values.reshape(len(poses.time), poses.animals, -1)
            for values in (poses.position, poses.named, poses.named_likelihood)
        )
        self._named_colours = (named_colours(len(self._skeleton.named)) * 255).round().tolist()
        self._colours = (part_colours(trajectory.skeleton) * 255).round().tolist()
        self._body, self._uncertain = trajectory.provenance["body"], trajectory.identity_uncertain

    def whole(self, picture: np.ndarray, frame: int) -> np.ndarray:
        zoom = min(CLIP_HEIGHT / picture.shape[0], CLIP_MAX_WIDTH / picture.shape[1])
        whole = cv2.resize(
            picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
        )
        return self._painted(whole, frame, zoom, (zoom - 1) * (0.5 + 0.5j), 1.8 if self._body else 2.5)

    def clip_frame(self, picture: np.ndarray, frame: int) -> np.ndarray:
        """The whole picture, with a close-up of a lone, roaming animal to its right."""
        whole = self.whole(picture, frame)
        if not self._body or self._uncertain is not None:
            return whole
        whole = cv2.copyMakeBorder(whole, 0, CLIP_HEIGHT - len(whole), 0, 4, cv2.BORDER_CONSTANT)
        return np.hstack([whole, self.close_up(picture, frame, CLIP_HEIGHT)])

    def close_up(self, picture: np.ndarray, frame: int, size: int) -> np.ndarray:
        """Of several animals, the frame's number decides which."""
        if not self._body:
            return self.whole(picture, frame)
        on_animals = np.c_[self._position[frame], np.delete(self._named[frame], self._skeleton.objects, axis=1)]
        animals = [points for points in on_animals if np.isfinite(points).all()]
        if not animals:
            return _written(np.zeros((size, size, 3), np.uint8), "not found", complex(size // 3, size // 2))
        points = animals[frame % len(animals)]
        zoom = size / max(CLOSE_UP_SPAN * self._body["length"], 2.4 * abs(points - points.mean()).max())
        shift = (size - 1) / 2 * (1 + 1j) - zoom * points.mean()
        view = cv2.warpAffine(picture, np.array([[zoom, 0, shift.real], [0, zoom, shift.imag]], float), (size, size))
        return self._painted(view, frame, zoom, shift, math.sqrt(size) / 4)

    def _painted(self, picture: np.ndarray, frame: int, zoom: float, shift: complex, radius: float) -> np.ndarray:
        """A dot for each leaf, a line from each part to its parent, and the number of each of several animals.

        Any named points are drawn in place of the parts: filled, or as a ring where they are unlikely.
        """
        size, named = round(radius * 2**SUBPIXEL_BITS), self._named[frame] * zoom + shift
        for animal, point in np.argwhere(np.isfinite(named)).tolist():
            (place,), colour = _subpixels(named[animal, [point]]), self._named_colours[point]
            thickness = cv2.FILLED if self._likelihood[frame, animal, point] >= SURE_LIKELIHOOD else 1
            cv2.circle(picture, place, size + 8, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        for animal, points in enumerate(self._position[frame] * zoom + shift):
            if not np.isfinite(points).all():
                continue
            places = _subpixels(points)
            for part, parent in enumerate(self._skeleton.parents):
                if parent >= 0 and self._body and not named.size:
                    cv2.line(picture, places[part], places[parent], self._colours[part], 1, cv2.LINE_AA, SUBPIXEL_BITS)
            for part in [] if named.size else self._leaves:
                cv2.circle(picture, places[part], size, self._colours[part], cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)
            if self._uncertain is not None:
                _written(picture, f"{animal + 1}{'?' * int(self._uncertain[frame, animal])}", points.mean() - 6 + 6j)
        return picture


def _subpixels(points: np.ndarray) -> list[list[int]]:
    return (np.c_[points.real, points.imag] * 2**SUBPIXEL_BITS).round().astype(int).tolist()


def _written(picture: np.ndarray, text: str, start: complex) -> np.ndarray:
    for offset, ink in ((1, 0), (0, 255)):
        place = round(start.real) + offset, round(start.imag) + offset
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (ink,) * 3, 2, cv2.LINE_AA)
    return picture


def _jpeg_uri(picture: np.ndarray) -> str:
    return data_uri(cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes(), "image/jpeg")
