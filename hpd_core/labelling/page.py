"""The labelling page, and beside it the pictures that its labels will name, laid out as DeepLabCut does."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import jinja2
import numpy as np

from hpd_core.arena import Source
from hpd_core.errors import InputError
from hpd_core.files import atomic_output, unused_name, write_text
from hpd_core.labelling.choosing import choose, describe
from hpd_core.labels.files import SAVED
from hpd_core.labels.labels import Labels
from hpd_core.labels.matching import Matched
from hpd_core.model.model import Model
from hpd_core.progress import notice
from hpd_core.stamps import digest_of
from hpd_core.tracking.labelled import poses_at
from hpd_core.trajectory import Poses
from hpd_core.video.footage import Footage, numbered_frames, spread_indices
from hpd_core.video.inputs import open_footage

PAGE, PICTURES = "label.html", "labeled-data"
CANDIDATES, MAX_RECORDINGS = 1200, 12
Name = tuple[str, str]
"""A picture's folder and file."""


def write_page(
    model: Model, recordings: Sequence[Source], earlier: Sequence[tuple[Footage, Matched]], count: int, folder: Path
) -> Path:
    """`count` new frames, and after them the `earlier` ones, so that one saved file has all the labels."""
    skeleton, shape = model.skeleton, model.manifest.settings
    objects = skeleton.objects if shape.animals > 1 else []
    names = {
        "points": [name for at, name in enumerate(skeleton.named) if at not in objects],
        "objects": [skeleton.named[at] for at in objects],
    }
    frames: dict[Name, dict[str, Any]] = {}
    animals = shape.animals
    if earlier:
        labels = Labels.join([matched.labels for _, matched in earlier])
        names = {"points": labels.names, "objects": labels.scenery.names if labels.scenery else []}
        frames = _earlier_frames(earlier, labels, folder)
        animals = max(animals, *(len(one["labels"]) for one in frames.values()))
    new = dict(_new_frames(model, recordings, set(frames), count, folder))
    if not new:
        raise InputError(
            f"{recordings[0].path}: has no unlabelled frame in which the model is sure of every animal. "
            "Name other recordings."
        )
    if len(new) < count:
        notice(f"Only {len(new)} unlabelled frames were found in which the model is sure of every animal.")
    content = {**names, "animals": animals, "file": f"{SAVED}.csv", "frames": [*new.values(), *frames.values()]}
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    text = templates.get_template("label.html.j2").render(content=content | {"id": digest_of(json.dumps(content))})
    if (page := folder / PAGE).exists() and page.read_bytes() != text.encode():
        notice(f"The earlier page is kept as {page.rename(unused_name(folder / 'label.previous', '.html'))}")
    write_text(page, text)
    return page


def _earlier_frames(
    earlier: Sequence[tuple[Footage, Matched]], labels: Labels, folder: Path
) -> dict[Name, dict[str, Any]]:
    """`labels` is all of `earlier`'s. A picture with several arenas has a row there for each."""
    frames: dict[Name, dict[str, Any]] = {}
    points, first = labels.with_scenery(), 0
    for footage, (_, numbers) in earlier:
        row_of = {number: first + row for row, number in enumerate(numbers.tolist())}
        for number, _, picture in numbered_frames(footage.whole, list(row_of), colour=True):
            place, position = labels.places[row_of[number]], points.position[row_of[number]]
            source = PureWindowsPath(place.source)
            name = (
                (source.name if place.image else source.stem) or footage.path.stem,
                place.image or f"img{number:06}.png",
            )
            if np.isfinite(position).any():
                frame = frames.setdefault(name, _frame(picture, name, folder) | {"labels": []})
                frame["labels"] += [
                    _marks(points.names, one, hidden=True) for one in position if np.isfinite(one).any()
                ]
        first += len(numbers)
    return frames


def _new_frames(
    model: Model, recordings: Sequence[Source], labelled: set[Name], count: int, folder: Path
) -> Iterator[tuple[Name, dict[str, Any]]]:
    shape, skeleton, paths = model.manifest.settings, model.skeleton, {one.path for one in recordings}
    some = [recordings[at] for at in spread_indices(len(recordings), MAX_RECORDINGS)]
    candidates: list[tuple[Footage, int, Name]] = []
    pieces = []
    for path, arena in some:
        footage = open_footage(path, shape.needs_one_size, arena)
        stem = path.name if path.is_dir() else path.stem
        title = f"{path.parent.name}_{stem}" if sum(one.stem == path.stem for one in paths) > 1 else stem
        files = [f"{one.stem}.png" for one in footage.images] or [
            f"img{at:06}.png" for at in range(footage.expected_frames)
        ]
        numbers = {
            *spread_indices(len(files), CANDIDATES // len(some)),
            *(at for at, file in enumerate(files) if (title, file) in labelled),
        }
        pieces.append(poses := poses_at(model, footage, sorted(numbers)))
        candidates += [(footage, number, (title, files[number])) for number in sorted(numbers)[: len(poses.time)]]
    poses = Poses.join(pieces)
    doubt = 1 - poses.named_likelihood.reshape(len(candidates), -1).mean(axis=1) if skeleton.named else None
    taken = [row for row, (*_, name) in enumerate(candidates) if name in labelled]
    chosen = choose(describe(poses, skeleton, shape.view), count, doubt, taken)
    for footage in dict.fromkeys(candidates[row][0] for row in chosen):
        row_of = {candidates[row][1]: row for row in chosen if candidates[row][0] is footage}
        for number, _, picture in numbered_frames(footage.whole, list(row_of), colour=True):
            row = row_of[number]
            parts, guesses = (
                poses.position[row].reshape(shape.animals, -1),
                poses.named[row].reshape(shape.animals, len(skeleton.named)),
            )
            yield (
                candidates[row][2],
                _frame(picture, candidates[row][2], folder)
                | {
                    "guesses": [_marks(skeleton.named, one, hidden=False) for one in guesses],
                    "focus": [[float(one.mean().real), float(one.mean().imag), 6 * float(one.std())] for one in parts]
                    if model.manifest.body
                    else [],
                },
            )


def _frame(picture: np.ndarray, name: Name, folder: Path) -> dict[str, Any]:
    """The picture is saved as well, unless it is there already."""
    if not (file := folder.joinpath(PICTURES, *name)).exists():
        with atomic_output(file) as scratch:
            scratch.write_bytes(cv2.imencode(file.suffix, picture[..., ::-1])[1].tobytes())
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    return {"path": [PICTURES, *name], "image": f"data:image/jpeg;base64,{base64.b64encode(jpeg.data).decode()}"}


def _marks(names: Sequence[str], points: np.ndarray, hidden: bool) -> list[list[object]]:
    """Each point's name with its x and y. One that is NaN has its name alone if it is `hidden`, or else is left out."""
    each = zip(names, points.tolist(), np.isfinite(points), strict=True)
    return [[name, point.real, point.imag] if known else [name] for name, point, known in each if known or hidden]
