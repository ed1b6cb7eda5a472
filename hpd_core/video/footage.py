"""What videos and folders of stills have in common."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hpd_core.arena import Arena
from hpd_core.progress import progress


class Frame(NamedTuple):
    time: float
    """Seconds from the first frame; NaN for stills."""
    picture: np.ndarray | None
    """uint8 (height, width) or RGB (height, width, 3), as a player shows it; None where the file is damaged."""


class Footage(ABC):
    """A recording that can be read any number of times. Opening one checks that its first picture decodes."""

    path: Path
    size: tuple[int, int]
    """Width and height in pixels."""
    images: Sequence[Path] = ()
    """For stills, each frame's file."""
    arena: Arena | None = None
    """The part of the stored pictures that is shown, if it is not all."""

    @property
    @abstractmethod
    def expected_frames(self) -> int:
        """The likely number of frames, for planning and progress. Only `frames` gives the true one."""

    @property
    @abstractmethod
    def duration(self) -> float:
        """Seconds, found without decoding; NaN for stills."""

    @property
    def corner(self) -> complex:
        """Where the first pixel that is shown lies in the stored pictures."""
        return complex(self.arena.x, self.arena.y) if self.arena else 0j

    @property
    def whole(self) -> "Footage":
        """The same recording as it is stored, with no arena."""
        return self

    @property
    def missing_seconds(self) -> float:
        """How much less it holds than it says it does."""
        return 0

    @abstractmethod
    def _stored_frames(self, colour: bool, only: Container[int] | None) -> Iterator[Frame]:
        """As `frames`, in 8 or 16 bits."""

    @abstractmethod
    def _stored_sample(self, count: int, colour: bool) -> Iterator[np.ndarray]:
        """At most `count` pictures spread over the recording, in 8 or 16 bits."""

    def frames(self, colour: bool = False, only: Container[int] | None = None) -> Iterator[Frame]:
        """Every frame in order, or those whose numbers are in `only`. Frames are counted, never sought."""
        for time, picture in self._stored_frames(colour, only):
            yield Frame(time, None if picture is None else self._to_8_bits(picture))

    def frames_after(self, count: int, last_time: float, colour: bool = False) -> Iterator[Frame]:
        """The frames that follow the first `count`, of which the last was at `last_time`."""
        return self.frames(colour, only=range(count, sys.maxsize))

    def sample(self, count: int, colour: bool = False) -> Iterator[np.ndarray]:
        """At most `count` pictures spread over the recording."""
        return map(self._to_8_bits, self._stored_sample(count, colour))

    @cached_property
    def _white_level(self) -> int:
        """Cameras store 10 to 14 bits in 16, so the range in use has to be measured."""
        brightest = max(int(picture.max()) for picture in self._stored_sample(16, False))
        return 2 ** max(8, brightest.bit_length()) - 1

    def _to_8_bits(self, picture: np.ndarray) -> np.ndarray:
        return picture if picture.dtype == np.uint8 else cv2.convertScaleAbs(picture, alpha=255 / self._white_level)


def numbered_frames(
    footage: Footage, wanted: Collection[int], colour: bool = False
) -> Iterator[tuple[int, float, np.ndarray]]:
    """The number, time and picture of each `wanted` frame that can be read, in order. Nothing later is decoded."""
    frames = sorted(only := {int(frame) for frame in wanted if frame < footage.expected_frames})
    with progress(f"Extracting frames from {footage.path.name}", len(frames)) as advance:
        for frame, (time, picture) in zip(frames, footage.frames(colour, only), strict=False):
            if picture is not None:
                yield frame, time, picture
            advance(1)


def spread_indices(total: int, count: int) -> list[int]:
    """At most `count` distinct indices, evenly spread over range(total)."""
    return np.linspace(0, total - 1, min(count, total)).round().astype(int).tolist()
