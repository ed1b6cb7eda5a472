"""Choosing a bounded, diverse set of training crops from a recording."""

from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np

from hpd_core.files import atomic_output, require_version
from hpd_core.localisation.body import Body
from hpd_core.localisation.locator import MARGIN, Locator
from hpd_core.localisation.scene import survey
from hpd_core.localisation.whole import squared
from hpd_core.progress import progress
from hpd_core.settings import ModelSettings
from hpd_core.video.footage import Footage, spread_indices

FORMAT_VERSION = 1
CANDIDATES_PER_FRAME = 3
POSTURES = 40
SPEED_LAG_S = 0.15


@dataclass(frozen=True)
class FrameSet:
    """Training frames of one recording."""

    source: str
    body: Body | None
    """None for whole pictures; and, with no frames, if no animal was seen."""
    frames: np.ndarray
    """(n,) frame numbers."""
    crops: np.ndarray
    """(n, channels, size, size): float16 wide crops with the head at either end, or uint8 whole pictures."""
    elongation: np.ndarray
    """(n,) the silhouette's length over its width."""
    speed: np.ndarray
    """(n,) body lengths per second towards the crop's right; NaN where unknown, as for stills."""

    def save(self, path: Path) -> None:
        arrays = vars(self).copy()
        arrays["body"] = list(asdict(self.body).values()) if self.body else []
        with atomic_output(path) as scratch, scratch.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, path: Path) -> "FrameSet":
        with np.load(path) as stored:
            require_version(path, stored["format_version"], FORMAT_VERSION)
            body = Body(*stored["body"].tolist()) if len(stored["body"]) else None
            return cls(
                str(stored["source"]), body, *(stored[key] for key in ("frames", "crops", "elongation", "speed"))
            )


def frames_per_recording(total: int, recordings: int) -> list[int]:
    """Shares that add up to `total` and differ by at most one."""
    return np.diff(np.arange(recordings + 1) * total // recordings).tolist()


def extract_frames(footage: Footage, settings: ModelSettings, count: int) -> FrameSet:
    """At most `count` frames: candidates are spread evenly in time, and rare postures among them come first."""
    if settings.view == "fixed":
        return _whole_pictures(footage, settings, count)
    source, size = str(footage.path.absolute()), round(MARGIN * settings.crop_size)
    if (scene := survey(footage)) is None:
        return FrameSet(source, None, np.zeros(0, int), np.zeros((0, 1, size, size)), np.zeros(0), np.zeros(0))
    locator = Locator(scene, settings.crop_span, settings.crop_size)
    candidates = set(spread_indices(footage.expected_frames, max(CANDIDATES_PER_FRAME * count, POSTURES)))
    timed = np.isfinite(footage.duration)
    lag = max(1, round(SPEED_LAG_S * footage.expected_frames / footage.duration)) if timed else 0
    wanted = candidates | {frame + lag for frame in candidates if frame + lag < footage.expected_frames}

    crops = np.empty((len(candidates), 1, size, size), np.float16)
    frames: list[int] = []
    seen: dict[int, tuple[float, complex, complex, float]] = {}
    with progress(f"Extracting frames from {footage.path.name}", len(wanted)) as advance:
        for frame, (time, picture) in zip(sorted(wanted), footage.frames(only=wanted), strict=False):
            if picture is not None and (sighting := locator.find(locator.reduce(picture))):
                seen[frame] = time, sighting.centre, sighting.axis, sighting.elongation
                if frame in candidates:
                    crops[len(frames)] = locator.wide_crop(sighting)
                    frames.append(frame)
            advance(1)

    def speed(frame: int) -> float:
        (start, origin, axis, _), (stop, destination, *_) = seen[frame], seen.get(frame + lag, seen[frame])
        return ((destination - origin) / axis).real / scene.body.length / (stop - start) if stop > start else np.nan

    chosen = choose_diverse(crops[: len(frames)], count)
    kept = np.array(frames, int)[chosen]
    elongation, speeds = np.array([seen[frame][3] for frame in kept]), np.array([speed(frame) for frame in kept])
    return FrameSet(source, scene.body, kept, crops[chosen], elongation, speeds)


def _whole_pictures(footage: Footage, settings: ModelSettings, count: int) -> FrameSet:
    candidates = spread_indices(footage.expected_frames, max(CANDIDATES_PER_FRAME * count, POSTURES))
    crops = np.empty((len(candidates), settings.channels, settings.crop_size, settings.crop_size), np.uint8)
    frames: list[int] = []
    with progress(f"Extracting frames from {footage.path.name}", len(candidates)) as advance:
        pictures = footage.frames(settings.channels == 3, only=set(candidates))
        for frame, (_, picture) in zip(candidates, pictures, strict=False):
            if picture is not None:
                crops[len(frames)] = squared(picture, settings.crop_size)
                frames.append(frame)
            advance(1)
    chosen = choose_diverse(crops[: len(frames)], count)
    unknown = np.full(len(chosen), np.nan)
    return FrameSet(str(footage.path.absolute()), None, np.array(frames, int)[chosen], crops[chosen], unknown, unknown)


def choose_diverse(crops: np.ndarray, count: int) -> np.ndarray:
    """Sorted indices of at most `count` crops, taken in turn from clusters of similar ones.

    An animal that sleeps through most of a recording then does not fill the training set.
    """
    if len(crops) <= count:
        return np.arange(len(crops))
    thumbnails = np.stack([squared(crop.mean(axis=0, dtype=np.float32), 16) for crop in crops])
    cv2.setRNGSeed(0)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0)
    start = np.empty((len(crops), 1), np.int32)
    clusters = cv2.kmeans(
        thumbnails.reshape(len(crops), -1), min(POSTURES, count), start, stop, 1, cv2.KMEANS_PP_CENTERS
    )
    random, turn = np.random.default_rng(0), np.empty(len(crops))
    for cluster in np.unique(clusters[1]):
        members = np.flatnonzero(clusters[1] == cluster)
        turn[members] = random.permutation(len(members)) + random.random()
    return np.sort(np.argsort(turn)[:count])
