"""Any tracker's file as a trajectory: hpd's own, DeepLabCut's and Lightning Pose's tables, or SLEAP's."""

import gzip
import math
import zlib
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd

from hpd_analysis.matching import TRACK_SUFFIXES
from hpd_core.errors import InputError
from hpd_core.labels.deeplabcut import NOT_AN_ANIMAL, csv_header
from hpd_core.pandas_file import read_stored_table
from hpd_core.progress import notice
from hpd_core.tables import MAX_LINES_ABOVE_HEADER
from hpd_core.trajectory import Poses, Skeleton, Trajectory
from hpd_core.trajectory_file import read_trajectory

MAX_FRAMES, MAX_ANIMALS = 10**7, 32
USUAL_COUNT = 0.9
"""The quantile of the instances in a frame that is taken for the number of animals."""
Columns = list[tuple[str, ...]]
"""Each is an animal, a point, and x, y or likelihood."""


class Tracks(NamedTuple):
    """A file, with what it may not say itself."""

    path: Path
    fps: float | None = None
    view: str = "top"

    def read(self) -> Trajectory:
        return read_tracks(*self)


def read_tracks(path: Path, fps: float | None = None, view: str = "top") -> Trajectory:
    """Another tracker's points are all named, and its frames need a rate. hpd's file has its own times and view."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path of the tracks.")
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise InputError(f"fps is {fps}. Give the frames per second.")
    if not path.name.lower().endswith(TRACK_SUFFIXES):
        raise InputError(f"{path}: is not a file of tracks. Those end in {', '.join(TRACK_SUFFIXES)}.")
    if "hpd" in (contents := _contents(path)):
        return _own(path, fps)
    if fps is None:
        raise InputError(
            f"{path}: does not say its frame rate. Give it, as --fps or in a column fps of the recordings."
        )
    if path.suffix.lower() == ".slp" or "node_names" in contents:
        frames, columns, values = _sleap(path)
    elif path.suffix.lower() in (".h5", ".hdf5"):
        index, stored, values = read_stored_table(path)
        frames, columns = pd.to_numeric(index, errors="coerce"), [("", *column[1:])[-3:] for column in stored]
    else:
        frames, columns, values = _csv(path)
    return _trajectory(path, frames, columns, values, fps, view)


def _contents(path: Path) -> list[str]:
    if not h5py.is_hdf5(path):
        return []
    try:
        with h5py.File(path, "r", locking=False) as file:
            return list(file)
    except OSError as error:
        raise InputError(f"{path}: is damaged ({error}). Copy it again.") from error


def _own(path: Path, fps: float | None) -> Trajectory:
    trajectory = read_trajectory(path)
    time = trajectory.poses.time
    if fps and np.isnan(time).all():
        time[:] = np.arange(len(time)) / fps
    elif fps and len(time) > 1 and abs((own := (len(time) - 1) / time[-1]) / fps - 1) > 0.02:
        raise InputError(
            f"{path}: has its own times, at {own:.4g} frames a second and not {fps:g}. Give no rate for it."
        )
    return trajectory


def _csv(path: Path) -> tuple[np.ndarray, Columns, np.ndarray]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            header = csv_header(path, start := list(islice(file, MAX_LINES_ABOVE_HEADER + 20)))
        decimal = "," if header.separator != "," and "," in "".join(start[header.lines :]) else "."
        table = pd.read_csv(
            path,
            sep=header.separator,
            decimal=decimal,
            header=None,
            skiprows=header.lines,
            index_col=False,
            names=range(len(header.columns)),
            skipinitialspace=True,
            encoding="utf-8-sig",
            compression="gzip" if path.suffix.lower() == ".gz" else None,
        ).dropna(how="all")
        used = [at for at, column in enumerate(header.columns) if column[2] in ("x", "y", "likelihood")]
        frames = pd.to_numeric(table[header.first - 1], errors="coerce").to_numpy(float)
        return frames, [header.columns[at] for at in used], table[used].to_numpy(float)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, 'CSV UTF-8').") from error
    except (ValueError, KeyError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as a table of tracks ({error}). Export it again.") from error


def _sleap(path: Path) -> tuple[np.ndarray, Columns, np.ndarray]:
    import sleap_io

    try:
        stored = (
            sleap_io.load_slp(str(path.absolute()), open_videos=False)
            if path.suffix.lower() == ".slp"
            else sleap_io.load_analysis_h5(str(path.absolute()))
        )
        if len({frame.video.filename for frame in stored.labeled_frames}) != 1:
            raise ValueError("it has to have the tracks of one video")
        values = stored.numpy(stored.labeled_frames[0].video, untracked=not stored.tracks, return_confidence=True)
    except (OSError, KeyError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path}: cannot be read as SLEAP's tracks ({error}). Export it again.") from error
    # SLEAP leaves out the points that it doubts. The scores of the others are not probabilities.
    values[..., 2] = 1
    values = _packed(path, values)
    names = stored.skeleton.node_names
    columns: Columns = [
        (str(animal), name, axis)
        for animal in range(values.shape[1])
        for name in names
        for axis in ("x", "y", "likelihood")
    ]
    return np.arange(len(values)), columns, values.reshape(len(values), -1)


def _packed(path: Path, values: np.ndarray) -> np.ndarray:
    """From (frames, tracks, ...) to as many animals as there usually are.

    One that is lost often comes back on a new track, so each track goes to the animal that is most often free then.
    """
    found = np.isfinite(values[..., 0]).any(axis=-1)
    count = (
        max(1, int(np.quantile(found.sum(axis=1)[found.any(axis=1)], USUAL_COUNT, method="higher")))
        if found.any()
        else 1
    )
    packed, free = np.full((len(values), count, *values.shape[2:]), np.nan), np.ones((len(values), count), bool)
    for track in np.argsort(-found.sum(axis=0), kind="stable"):
        frames = found[:, track] & free[:, (animal := free[found[:, track]].sum(axis=0).argmax())]
        packed[frames, animal], free[frames, animal] = values[frames, track], False
    if dropped := found.sum() - (~free).sum():
        notice(f"{path}: usually has {count} animal(s), so {dropped} further sightings are left out.")
    return packed


def _trajectory(
    path: Path, frames: np.ndarray, columns: Columns, values: np.ndarray, fps: float, view: str
) -> Trajectory:
    if (
        not len(frames)
        or not ((frames >= 0) & (frames < MAX_FRAMES) & (frames % 1 == 0)).all()
        or len(set(frames.tolist())) < len(frames)
    ):
        raise InputError(
            f"{path}: its rows are not numbered as a video's frames are, each once and below {MAX_FRAMES:,}. "
            "Give a tracker's output for one video, and not labels."
        )
    columns = [tuple(text.strip() for text in column) for column in columns]
    owners, at = list(dict.fromkeys(column[0] for column in columns)), {column: at for at, column in enumerate(columns)}
    animals = [one for one in owners if one != NOT_AN_ANIMAL] or owners
    own, scenery = (
        list(dict.fromkeys(one[1] for one in columns if (one[0] in animals) == mine)) for mine in (True, False)
    )
    if len(at) < len(columns) or not own or len(animals) > MAX_ANIMALS:
        raise InputError(f"{path}: has no points, a column twice, or over {MAX_ANIMALS} animals. Export it again.")
    poses = Poses.absent(np.arange(int(frames.max()) + 1) / fps, len(animals), 0, 1, len(own) + len(scenery))
    position, likelihood = (
        one.reshape(len(poses.time), len(animals), -1) for one in (poses.named, poses.named_likelihood)
    )
    for number, animal in enumerate(animals):
        for point, key in enumerate([*((animal, name) for name in own), *((NOT_AN_ANIMAL, name) for name in scenery)]):
            x, y, sure = (
                values[:, at[*key, axis]] if (*key, axis) in at else np.nan for axis in ("x", "y", "likelihood")
            )
            known = np.isfinite(place := x + 1j * y) & (place != 0) & (place != -1 - 1j)
            position[frames.astype(int), number, point] = np.where(known, place, complex(np.nan, np.nan))
            likelihood[frames.astype(int), number, point] = np.where(known, np.nan_to_num(sure, nan=1), 0).clip(0, 1)
    skeleton = Skeleton([], [], np.zeros(0, complex), "", own + scenery, list(range(len(own), len(own) + len(scenery))))
    return Trajectory(poses, skeleton, {"source": str(path.absolute()), "view": view, "body": None, "problem": ""})
