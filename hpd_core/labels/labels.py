"""Labelled keypoints, whichever tool they come from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from hpd_core.errors import InputError

EYES = ("lefteye", "righteye")


@dataclass(frozen=True)
class Place:
    """The picture that a row of labels is on."""

    source: str
    """The video's path, or the images' folder, as the labels give it; empty if they do not."""
    image: str
    """The file's name; empty for a frame of a video."""
    frame: int
    """-1 for an image with no number in its name."""

    @classmethod
    def named(cls, written: str) -> "Place":
        """From an image's path, on any system, or from a frame's number."""
        if written.isdecimal():
            return cls("", "", int(written))
        path = PureWindowsPath(written)
        numbers = re.findall(r"\d{1,15}", path.stem)
        return cls(path.parent.as_posix() if path.parent.name else "", path.name, int(numbers[-1]) if numbers else -1)

    def is_from(self, recording: str) -> bool:
        """DeepLabCut names a video's folder of images after the video."""
        source, theirs = PureWindowsPath(self.source.casefold()), PureWindowsPath(recording.casefold())
        return source.name in (theirs.name, theirs.stem) or (not self.image and source.stem == theirs.stem)

    def __str__(self) -> str:
        return "/".join(filter(None, [self.source, self.image or f"frame {self.frame}"]))


@dataclass(frozen=True)
class Labels:
    path: Path
    names: list[str]
    places: list[Place]
    position: np.ndarray
    """(rows, animals, points) complex, in pixels; NaN where a point is not labelled."""
    tested: np.ndarray | None = None
    """(rows,) bool, if the labels come with their own split into training and test rows."""

    def rows(self, chosen: Sequence[int] | np.ndarray) -> "Labels":
        tested = None if self.tested is None else self.tested[chosen]
        return replace(self, places=[self.places[row] for row in chosen], position=self.position[chosen], tested=tested)

    def in_order(self) -> "Labels":
        """By source and frame. A picture that is labelled twice is refused."""
        if not np.isfinite(self.position).any():
            raise InputError(f"{self.path}: has no labelled point. Check that it is the right file.")
        seen: set[Place] = set()
        for place in self.places:
            if place in seen:
                raise InputError(f"{self.path}: labels {place} twice. Delete one of the two rows.")
            if place.image and place.frame < 0 and "." not in place.image:
                raise InputError(f"{self.path}: has a row {place.image!r}, which names no image or frame. Delete it.")
            seen.add(place)
        return self.rows(sorted(range(len(seen)), key=lambda row: (self.places[row].source, self.places[row].frame)))

    def yardstick(self, between: Sequence[str] | None) -> list[int]:
        """The two labels of Eq. 4.2: those asked for, or the eyes, or else the pair that is furthest apart in sum."""
        folded = [name.casefold() for name in self.names]
        if between:
            if len({name.casefold() for name in between} & set(folded)) != 2 or len(between) != 2:
                raise InputError(
                    f"{self.path}: {' and '.join(between)} are not two of its points. Choose from "
                    f"{', '.join(self.names)}."
                )
            return [folded.index(name.casefold()) for name in between]
        if set(EYES) <= set(folded):
            return [folded.index(eye) for eye in EYES]
        points = self.position.reshape(-1, len(folded)).T
        distance = np.array([np.nansum(abs(points - one), axis=1) for one in points])
        return list(divmod(int(distance.argmax()), len(folded))) if distance.any() else []
