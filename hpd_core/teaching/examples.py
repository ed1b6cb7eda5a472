"""Labelled pictures as windows to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from hpd_core.errors import InputError, some_of
from hpd_core.labels.labels import Labels
from hpd_core.labels.matching import Matched
from hpd_core.model.model import Model
from hpd_core.model.naming import Window
from hpd_core.teaching.layout import FURTHEST_POINT, animal_window, constant_offset, on_objects, whole_window
from hpd_core.teaching.reading import Batch, Reader
from hpd_core.tracking.crops import Crops
from hpd_core.tracking.sides import other_sides
from hpd_core.video.footage import Footage

ON_ANIMAL = 0.8
"""Body lengths from a found animal's centre within which one of its labels has to lie."""


class Examples(NamedTuple):
    window: Window
    crops: Crops
    """Their `rows` are those of the course's labels."""
    points: np.ndarray
    """(n, the window's points, 2) in the crops' coordinates; NaN where hidden."""
    names: np.ndarray
    """(n, the window's points): which label each is. In a mirrored crop, left and right have changed places."""


@dataclass(frozen=True)
class Course:
    """All that there is to learn from some labels."""

    labels: Labels
    pictures: list[tuple[Footage, int]]
    """Each row's recording and frame."""
    examples: list[Examples]
    objects: list[int]
    offset: complex
    remarks: list[str]


def gather_course(model: Model, pictures: Sequence[tuple[Footage, Matched]]) -> Course:
    shape, given = model.manifest.settings, Labels.join([matched.labels for _, matched in pictures])
    labels, everything = given.with_scenery(), list(range(len(given.with_scenery().names)))
    frames = [(footage, int(frame)) for footage, matched in pictures for frame in matched.frames]
    whole = whole_window(everything, shape)
    read = _read(model, pictures, [whole, animal_window([], 0, shape)] if model.manifest.body else [whole])

    def examples(window: Window, crops: Crops, position: np.ndarray) -> Examples:
        names = np.where(crops.mirrored[:, None], other_sides(labels.names)[window.points], window.points)
        return Examples(window, crops, crops.from_source(np.take_along_axis(position, names, 1)), names)

    def in_whole_pictures(points: list[int]) -> Examples:
        crops, first = _cut(read, window := whole_window(points, shape)), np.isfinite(labels.position).argmax(1)
        return examples(window, crops, np.take_along_axis(labels.position, first[:, None], 1)[crops.rows, 0])

    if not model.manifest.body:
        return Course(labels, frames, [in_whole_pictures(everything)], [], 0j, [])
    if not any(batch.found for _, batch in read):
        raise _off_the_animal(labels, range(len(labels.places)))
    found = _joined(
        [
            batch.found._replace(rows=batch.frames[batch.found.rows], centre=batch.found.centre + reader.footage.corner)
            for reader, batch in read
            if batch.found
        ]
    )
    lengths = abs(found.axes[:, :1]) * 2 / shape.crop_span
    animal = _paired(found, given.position)
    position = np.where((animal >= 0)[:, None], labels.position[found.rows, animal], complex(np.nan, np.nan))
    local = found.from_source(position) @ [1, 1j] * shape.crop_span / 2
    apart = on_objects(local, position / np.median(lengths)) | (np.arange(len(everything)) >= len(given.names))
    apart |= apart[other_sides(labels.names)]
    objects, own = np.flatnonzero(apart).tolist(), np.flatnonzero(~apart).tolist()
    kept = (abs(local[:, own]) < ON_ANIMAL).any(axis=1)
    expected = np.isfinite(labels.position[..., own or everything]).any(axis=-1).sum(axis=1)
    missed = np.flatnonzero(np.bincount(found.rows[kept], minlength=len(expected)) < expected.clip(max=shape.animals))
    if kept.sum() <= expected.clip(max=shape.animals).sum() / 2:
        raise _off_the_animal(labels, missed)

    position, offset, remarks = position[kept], 0j, []
    if len(missed):
        places = some_of([str(labels.places[row]) for row in missed])
        remarks.append(f"The model finds no animal where one is labelled in {places}, so those labels are not used.")
    if shape.view == "top":
        heading = found.axes[kept, 0] / abs(found.axes[kept, 0])
        if offset := constant_offset(position[:, own] - found.centre[kept, None], heading):
            remarks.append(
                f"The labels lie {offset.real:+.1f} px in x and {offset.imag:+.1f} px in y from the animal, whichever "
                "way it faces, and the named points do the same. Check that the labels were made on these pictures."
            )
    reach = abs(found.only(kept).from_source(position[:, own] - offset)) * shape.crop_span / 2
    window = animal_window(own, min(FURTHEST_POINT, np.nanmax(reach)), shape)
    each = [examples(window, _cut(read, window).only(kept), position - offset)]
    return Course(labels, frames, each + ([in_whole_pictures(objects)] if objects else []), objects, offset, remarks)


def _read(
    model: Model, pictures: Sequence[tuple[Footage, Matched]], windows: list[Window]
) -> list[tuple[Reader, Batch]]:
    """The batches' `frames` are rows of the joined labels."""
    read, first = [], 0
    for footage, (labels, frames) in pictures:
        reader, row_of = Reader(model, footage), {frame: row for row, frame in enumerate(frames.tolist())}
        for batch in reader.batches(list(row_of), windows):
            read.append((reader, batch._replace(frames=first + np.array(list(map(row_of.pop, batch.frames))))))
        if row_of:
            places = some_of([str(labels.places[row]) for row in row_of.values()])
            raise InputError(f"{footage.path}: is damaged at {places}. Copy it again, or delete those labels.")
        first += len(frames)
    return read


def _cut(read: list[tuple[Reader, Batch]], window: Window) -> Crops:
    each = ((batch, reader.cut(window, batch.reduced[bool(window.span)], batch.found)) for reader, batch in read)
    return _joined([crops._replace(rows=batch.frames[crops.rows]) for batch, crops in each if crops])


def _joined(some: Sequence[Crops]) -> Crops:
    rows, pictures, *others = zip(*some, strict=True)
    return Crops(np.concatenate(rows), torch.cat(pictures), *map(np.concatenate, others))


def _paired(found: Crops, position: np.ndarray) -> np.ndarray:
    """For each crop, which of its row's labelled animals it shows; -1 for none."""
    animal = np.full(len(found.rows), -1)
    for row in np.unique(found.rows):
        crops, labelled = np.flatnonzero(found.rows == row), np.flatnonzero(np.isfinite(position[row]).any(axis=-1))
        distance = np.ma.masked_invalid(abs(position[row, labelled] - found.centre[crops, None, None]))
        ours, theirs = linear_sum_assignment(np.sqrt(distance.mean(axis=-1).filled(0)))
        animal[crops[ours]] = labelled[theirs]
    return animal


def _off_the_animal(labels: Labels, rows: Sequence[int] | np.ndarray) -> InputError:
    return InputError(
        f"{labels.path}: its points are not on an animal that the model finds in "
        f"{some_of([str(labels.places[row]) for row in rows])}. Check that the pictures are the size that they were "
        "when they were labelled, and that the model was trained on this set-up."
    )
