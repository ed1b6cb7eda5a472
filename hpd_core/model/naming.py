"""What a taught model's folder says about its named points. Reading this needs no torch."""

from dataclasses import dataclass, replace
from typing import Any

from hpd_core.errors import some_of


@dataclass(frozen=True)
class Window:
    """What one pointer is shown, and which of the named points it places."""

    points: list[int]
    span: float
    """Its side in body lengths, around an animal; 0 for the whole picture."""
    size: int
    """Its side in pixels."""
    width: int
    """Channels in the pointer's first layer."""


@dataclass(frozen=True)
class Naming:
    names: list[str]
    windows: list[Window]
    objects: list[int]
    """The points that are not on a roaming animal."""
    offset: list[float]
    """x and y in pixels: how far the labels lay from the animal's points, whichever way it faced."""
    fingerprint: str
    """Of the pointers' weights: it identifies these named points."""
    teaching: dict[str, Any]
    """Settings, labels, errors on held-out frames, labels that disagree, and the history of each loss."""

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Naming":
        return replace(cls(**stored), windows=[Window(**window) for window in stored["windows"]])

    @property
    def summary(self) -> str:
        """The errors, and the labels that disagree, as lines of text."""
        lines = [f"Mean error on held-out labels, of {self.teaching['frames']} frames:"]
        for point, one in enumerate(self.teaching["errors"]):
            lines.append(
                f"  {one['point']}{' (on an object)' * (point in self.objects)}: "
                + (f"{one['mean']:.1f} px" if one["labels"] else "too few labels to tell")
            )
        if odd := [f"{' and '.join(one['points'])} in {one['picture']}" for one in self.teaching["disagreements"]]:
            lines.append(f"Labels that disagree with the rest: {some_of(odd, separator='; ')}.")
        return "\n".join(lines)

    @property
    def remarks(self) -> list[str]:
        """What the user should check."""
        remarks, teaching = list(self.teaching["remarks"]), self.teaching
        if swaps := [one for one in teaching["disagreements"] if len(one["points"]) == 2]:
            remarks.append(
                f"Two labels seem to be swapped in {len(swaps)} place(s), such as {' and '.join(swaps[0]['points'])} "
                f"in {swaps[0]['picture']}. If they are, mend the labels and teach again."
            )
        return remarks
