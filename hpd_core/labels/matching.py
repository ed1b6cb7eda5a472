"""Which frame of a recording each row of labels is on."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple

import numpy as np

from hpd_core.arena import Arena
from hpd_core.errors import InputError, some_of
from hpd_core.labels.labels import Labels, Place
from hpd_core.video.footage import Footage
from hpd_core.video.inputs import open_footage

Match = Literal["auto", "order", "frame"]


class Matched(NamedTuple):
    labels: Labels
    frames: np.ndarray
    """(rows,) each row's frame."""


def match_frames(labels: Labels, recording: str, length: int, images: Sequence[str], how: Match = "auto") -> Matched:
    """The rows that are on one recording of `length` frames. Its path, and its images' names, may be unknown.

    Stills are matched by name. As many rows as frames are matched in order. Otherwise a row's number is its frame.
    """
    own = [row for row, place in enumerate(labels.places) if place.is_from(recording)]
    sources = list(dict.fromkeys(place.source for place in (labels.rows(own) if own else labels).places))
    if len(sources) > 1 and how != "order":
        raise InputError(
            f"{labels.path}: labels {some_of(sources)}, and {recording or 'the trajectory'} is not named like one of "
            "them alone. Keep the rows of that recording in a file of their own."
        )
    labels = labels.rows(own) if own and how != "order" else labels
    places, frame_of = labels.places, {image.casefold(): frame for frame, image in enumerate(images)}
    foreign = bool(recording and sources[0] and not own)
    if how == "auto" and images and places[0].image:
        # Two folders' images are often named alike, so some names in common do not show that they are the same.
        named = [row for row, place in enumerate(places) if place.image.casefold() in frame_of]
        if named and (len(named) == len(places) or not foreign):
            return Matched(labels.rows(named), np.array([frame_of[places[row].image.casefold()] for row in named]))
        foreign = True
    elif how == "order" or (how == "auto" and len(places) == length):
        if len(places) != length:
            raise InputError(f"{labels.path}: has {len(places)} rows, which cannot be paired with {length} frames.")
        return Matched(labels, np.arange(length))
    if how == "auto" and foreign:
        raise InputError(
            f"{labels.path}: labels pictures such as {places[0]}, which do not seem to be from {recording}. Track "
            "those pictures; or, if they are from it, say how with --match frame or --match order."
        )
    if outside := [str(place) for place in places if not 0 <= place.frame < length]:
        raise InputError(
            f"{labels.path}: labels {some_of(outside)}, but {recording or 'the trajectory'} has frames 0 to "
            f"{length - 1}. Check that the two belong together."
        )
    return Matched(labels, np.array([place.frame for place in places]))


def find_pictures(
    labels: Labels, recordings: Mapping[Path, Arena | None], one_size: bool
) -> list[tuple[Footage, Matched]]:
    """Every row's picture: in one of `recordings`, or else in the files that the labels name."""
    rows_of: dict[str, list[int]] = {}
    for row, place in enumerate(labels.places):
        rows_of.setdefault(place.source, []).append(row)
    found, arenas = [], set(recordings.values())
    shared_arena = next(iter(arenas), None)
    for some in map(labels.rows, rows_of.values()):
        holder = _holder_of(some.places[0], labels.path, list(recordings))
        if holder not in recordings and len(arenas) > 1:
            raise InputError(
                f"{labels.path}: {some.places[0]} is from no recording of that name, and their arenas differ. "
                "Add its video, or its folder, to the table of recordings with its own arena."
            )
        footage = open_footage(holder, one_size, recordings.get(holder, shared_arena))
        images = [image.name for image in footage.images]
        known = {image.casefold() for image in images}
        if images and (lost := [str(one) for one in some.places if one.image and one.image.casefold() not in known]):
            raise InputError(f"{labels.path}: labels {some_of(lost)}, which {footage.path} lacks. Put them there.")
        found.append((footage, match_frames(some, "", footage.expected_frames, images)))
    return found


def _holder_of(place: Place, labels: Path, recordings: Sequence[Path]) -> Path:
    named = [one for one in recordings if place.is_from(one.name)]
    if len(named) > 1:
        raise InputError(f"{labels}: {place} could be from {some_of(list(map(str, named)))}. Rename all but one.")
    folder, source = labels.absolute().parent, PureWindowsPath(place.source)
    if place.image:
        nearby = [folder, folder / source.name, folder / place.source, folder.parent.parent / place.source]
        stills = [] if place.source else [*recordings, folder / "img_align_celeba"]
        files = [one for one in [*nearby, *stills] if (one / place.image).is_file()]
    elif place.source:
        files = [one for one in (folder / place.source, folder / source.name) if one.is_file()]
    else:
        files = list(recordings) if len(recordings) == 1 else []
    if not named and not files:
        raise InputError(
            f"{labels}: {place} is neither in a recording of that name nor beside the labels. Put the pictures there."
        )
    return [*named, *files][0]
