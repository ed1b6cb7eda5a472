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

    @property
    def key(self) -> str:
        """The same for an image and for the frame of the video that it is named after."""
        return f"{PureWindowsPath(self.source).stem}/{self.frame if self.frame >= 0 else self.image}".casefold()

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
    scenery: "Labels | None" = None
    """Row for row, the points that the file says belong to no animal."""

    @classmethod
    def join(cls, some: Sequence["Labels"], path: Path | None = None) -> "Labels":
        """One's rows after another's. Their points may be in any order."""
        names = list(dict.fromkeys(name for one in some for name in one.names))
        places, animals = [place for one in some for place in one.places], max(one.position.shape[1] for one in some)
        position, row = np.full((len(places), animals, len(names)), complex(np.nan, np.nan)), 0
        for one in some:
            rows, count, _ = one.position.shape
            position[row : row + rows, :count, [names.index(name) for name in one.names]] = one.position
            row += rows
        tested = None if some[0].tested is None else np.concatenate([one.tested for one in some])
        scenes = [one.scenery or cls(one.path, [], one.places, one.position[:, :1, :0]) for one in some]
        scenery = cls.join(scenes, path) if any(one.scenery for one in some) else None
        return cls(path or some[0].path, names, places, position, tested, scenery)

    def rows(self, chosen: Sequence[int] | np.ndarray) -> "Labels":
        tested = None if self.tested is None else self.tested[chosen]
        places, scenery = [self.places[row] for row in chosen], self.scenery and self.scenery.rows(chosen)
        return replace(self, places=places, position=self.position[chosen], tested=tested, scenery=scenery)

    def with_scenery(self) -> "Labels":
        """With the scenery's points after each animal's own."""
        if not self.scenery:
            return self
        position = np.concatenate([self.position, self.scenery.position.repeat(self.position.shape[1], 1)], -1)
        return replace(self, names=self.names + self.scenery.names, position=position, scenery=None)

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
