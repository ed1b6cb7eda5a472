"""Labelled pictures as windows to learn from."""

from collections.abc import Iterator, Sequence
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
from hpd_core.teaching.layout import animal_window, constant_offset, on_objects, whole_window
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
    """(n, the window's points) complex, in the crops' coordinates; NaN where hidden."""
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
    manifest, given = model.manifest, Labels.join([matched.labels for _, matched in pictures])
    labels, shape, shown = given.with_scenery(), manifest.settings, _Shown(model, pictures)
    frames = [(footage, int(frame)) for footage, matched in pictures for frame in matched.frames]
    everything, opposite = np.arange(len(labels.names)), other_sides(labels.names)

    def examples(window: Window, crops: Crops, position: np.ndarray) -> Examples:
        names = np.where(crops.mirrored[:, None], opposite[window.points], window.points)
        return Examples(window, crops, crops.from_source(np.take_along_axis(position, names, 1)), names)

    def in_whole_pictures(points: list[int]) -> Examples:
        window = whole_window(points, max(max(footage.size) for footage, _ in pictures), manifest)
        crops, first = shown.cut(window), np.isfinite(labels.position).argmax(1)
        return examples(window, crops, np.take_along_axis(labels.position, first[:, None], 1)[crops.rows, 0])

    if not manifest.body:
        return Course(labels, frames, [in_whole_pictures(everything.tolist())], [], 0j, [])
    if not (found := shown.found()):
        raise _off_the_animal(labels, range(len(labels.places)))
    animal, half = _paired(found, given.position), shape.crop_span / 2
    position = np.where((animal >= 0)[:, None], labels.position[found.rows, animal], complex(np.nan, np.nan))
    local = found.from_source(position) * half
    apart = on_objects(local, position * half / np.median(abs(found.axes))) | (everything >= len(given.names))
    objects, own = (everything[some].tolist() for some in (apart | apart[opposite], ~(apart | apart[opposite])))
    kept = (abs(local[:, own]) < ON_ANIMAL).any(axis=1)
    expected = np.isfinite(labels.position[..., own or everything]).any(axis=-1).sum(axis=1).clip(max=shape.animals)
    missed = np.flatnonzero(np.bincount(found.rows[kept], minlength=len(expected)) < expected)
    if kept.sum() <= expected.sum() / 2 or len(set(found.rows[kept])) < 2:
        raise _off_the_animal(labels, missed)

    position, local, offset, remarks = position[kept], local[kept][:, own], 0j, []
    if len(missed):
        places = some_of([str(labels.places[row]) for row in missed])
        remarks.append(f"The model finds no animal where one is labelled in {places}, so those labels are not used.")
    heading = found.axes[kept, 0] / abs(found.axes[kept, 0])
    if shape.view == "top" and (offset := constant_offset(position[:, own] - found.centre[kept, None], heading)):
        remarks.append(
            f"The labels lie {offset.real:+.1f} px in x and {offset.imag:+.1f} px in y from the animal, whichever "
            "way it faces, and the named points do the same. Check that the labels were made on these pictures."
        )
    window = animal_window(own, np.nanmax(abs(np.c_[local.real, local.imag])), manifest)
    each = [examples(window, shown.cut(window).only(kept), position - offset)]
    return Course(labels, frames, each + ([in_whole_pictures(objects)] if objects else []), objects, offset, remarks)


class _Shown:
    """The labelled pictures. They are read again for each window, which is known only when all have been seen."""

    def __init__(self, model: Model, pictures: Sequence[tuple[Footage, Matched]]) -> None:
        self._pictures, self._readers = pictures, [Reader(model, footage) for footage, _ in pictures]

    def found(self) -> Crops | None:
        """The part model's crops. Here and in `cut`, `rows` are those of the joined labels."""
        each = [_in_rows(reader.placed(batch.found), rows) for reader, batch, rows in self._batches() if batch.found]
        return _joined(each) if each else None

    def cut(self, window: Window) -> Crops:
        each = ((reader.cut(window, batch), rows) for reader, batch, rows in self._batches())
        return _joined([_in_rows(crops, rows) for crops, rows in each if crops])

    def _batches(self) -> Iterator[tuple[Reader, Batch, np.ndarray]]:
        first = 0
        for reader, (footage, (labels, frames)) in zip(self._readers, self._pictures, strict=True):
            row_of = {frame: row for row, frame in enumerate(frames.tolist())}
            for batch in reader.batches(list(row_of)):
                yield reader, batch, first + np.array(list(map(row_of.pop, batch.frames)))
            if row_of:
                places = some_of([str(labels.places[row]) for row in row_of.values()])
                raise InputError(f"{footage.path}: is damaged at {places}. Copy it again, or delete those labels.")
            first += len(frames)


def _in_rows(crops: Crops, rows: np.ndarray) -> Crops:
    return crops._replace(rows=rows[crops.rows])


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
        "when they were labelled, that the model was trained on this set-up, and that some point is on the animal."
    )
