"""Which frame of a recording each row of labels is on."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from hpd_core.errors import InputError, some_of
from hpd_core.labels.labels import Labels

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
