"""Left and right, as the names of points give them."""

import re
from collections.abc import Sequence

import numpy as np

OPPOSITES = {"left": "right", "right": "left", "l": "r", "r": "l"}


def other_sides(names: Sequence[str]) -> np.ndarray:
    """For each point, the one whose name differs only by left and right, or by an L and an R; else itself."""
    folded = [name.casefold() for name in names]

    def opposite(name: str) -> int:
        others = (
            name[: one.start()] + OPPOSITES[one[0]] + name[one.end() :] for one in re.finditer("left|right|l|r", name)
        )
        return folded.index(next((other for other in others if other in folded), name))

    partners, own = np.array(list(map(opposite, folded)), int), np.arange(len(names))
    return np.where(partners[partners] == own, partners, own)
