"""The measured size and shade of an animal."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

MAX_SIZE_RATIO, MAX_CONTRAST_RATIO = 1.7, 4.0
"""How far an animal may differ from the one that a model knows."""
Channel = Literal["brightness", "red", "blue"]


@dataclass(frozen=True)
class Body:
    """A typical sighting of the animal, without its tail. Sizes are in source pixels."""

    length: float
    width: float
    contrast: float
    """The animal's grey level minus the floor's: negative for a dark animal."""
    picture_diagonal: float
    floor: float | None = None
    """The floor's grey level. A model of format version 1 does not know it."""
    channel: Channel = "brightness"
    """What the grey levels are of."""

    @property
    def area(self) -> float:
        return math.pi / 4 * self.length * self.width

    @property
    def black(self) -> float:
        """The shade of no light at all. Video never quite reaches it."""
        return self.shades(-16.0)

    def shades(self, grey_levels: Any) -> Any:
        """0 for the floor's, and 1 for the animal's."""
        return (grey_levels - self.floor) / self.contrast

    def resized(self, length: float, picture_size: tuple[int, int]) -> "Body":
        width = self.width * length / self.length
        return replace(self, length=length, width=width, picture_diagonal=math.hypot(*picture_size))

    def resembles(self, known: "Body") -> bool:
        """Whether this could be `known`, in a video that may be cropped or rescaled, and not a speck or a hand."""
        cropped = self.length / known.length
        rescaled = cropped * known.picture_diagonal / self.picture_diagonal
        sized = any(1 / MAX_SIZE_RATIO < ratio < MAX_SIZE_RATIO for ratio in (cropped, rescaled))
        shaped = self.length / self.width < 2 * known.length / known.width
        return sized and shaped and abs(self.contrast) > abs(known.contrast) / MAX_CONTRAST_RATIO

    def __str__(self) -> str:
        return f"{self.length:.0f} by {self.width:.0f} px with a contrast of {abs(self.contrast):.0f} grey levels"
