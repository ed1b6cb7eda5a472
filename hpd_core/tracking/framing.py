"""From pictures to the crops that the part model sees, and back to the pictures' pixels."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from hpd_core.devices import to_device
from hpd_core.localisation.locator import MAX_AREA, MIN_AREA, Locator
from hpd_core.localisation.scene import Scene, survey
from hpd_core.localisation.whole import squared
from hpd_core.model.heading import steady_heading
from hpd_core.model.model import Model
from hpd_core.training.views import as_fractions
from hpd_core.video.footage import Footage

SURE_HEADING = 0.7
"""The length of the heading network's answer from which it counts as certain."""
PLAUSIBLE_AREA = (0.6, 1.5)


class Crops(NamedTuple):
    rows: list[int]
    """Which picture each crop is from."""
    pictures: Tensor
    """(n, channels, size, size)."""
    centre: np.ndarray
    """(n,) complex, in source pixels."""
    axes: np.ndarray
    """(n, 2) complex: from the centre to the middles of the crop's right and bottom edges."""
    confidence: np.ndarray
    """(n,) from 0 to 1, that the crop shows one whole animal the right way round."""


class Framer(Protocol):
    bytes_per_picture: int
    """Once it is reduced."""

    def reduce(self, picture: np.ndarray) -> Any:
        """What `cut` needs of a picture, so that whole ones do not wait in memory."""

    def cut(self, reduced: Sequence[Any]) -> Crops | None:
        """None stands for a damaged picture, and for finding nothing."""


class WholeFramer:
    """The whole picture, squeezed to a square."""

    def __init__(self, model: Model) -> None:
        self._size, self._device = model.manifest.settings.crop_size, model.device
        self.bytes_per_picture = 3 * self._size**2

    def reduce(self, picture: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
        return squared(picture, self._size), picture.shape[1::-1]

    def cut(self, reduced: Sequence[tuple[np.ndarray, tuple[int, ...]] | None]) -> Crops | None:
        if not (seen := {row: one for row, one in enumerate(reduced) if one}):
            return None
        squares, sizes = (np.stack(each) for each in zip(*seen.values(), strict=True))
        pictures = as_fractions(to_device(squares, self._device))
        return Crops(list(seen), pictures, (sizes - 1) / 2 @ [1, 1j], sizes / 2 * [1, 1j], np.ones(len(seen)))


class AnimalFramer:
    """A square around the animal, turned so that it faces right."""

    def __init__(self, model: Model, scene: Scene) -> None:
        self._model, settings = model, model.manifest.settings
        self._locator = Locator(scene, settings.crop_span, settings.crop_size)
        self.reduce = self._locator.reduce
        self.bytes_per_picture = self.reduce(scene.background).size

    @torch.inference_mode()
    def cut(self, reduced: Sequence[np.ndarray | None]) -> Crops | None:
        locator = self._locator
        searched = (None if picture is None else locator.find(picture) for picture in reduced)
        if not (sightings := {row: sighting for row, sighting in enumerate(searched) if sighting}):
            return None
        seen = list(sightings.values())
        towards_head = self._model.networks.heading(self._batch([locator.wide_crop(one) for one in seen])).cpu()
        turn = steady_heading(towards_head, torch.tensor([one.elongation for one in seen])).numpy() @ [1, 1j]
        heading = np.array([one.axis for one in seen]) * np.exp(1j * np.angle(turn))
        crops = self._batch([locator.crop(one, facing) for one, facing in zip(seen, heading.tolist(), strict=True)])
        whole = np.interp([one.relative_area for one in seen], [MIN_AREA, *PLAUSIBLE_AREA, MAX_AREA], [0, 1, 1, 0])
        oriented = (towards_head.norm(dim=-1).numpy() / SURE_HEADING).clip(max=1)
        axes = heading[:, None] * [1, 1j] * locator.span / 2
        return Crops(list(sightings), crops, np.array([one.centre for one in seen]), axes, whole * oriented)

    def _batch(self, crops: list[np.ndarray]) -> Tensor:
        return to_device(np.stack(crops), self._model.device)[:, None]


class Framing(NamedTuple):
    """How one recording is to be cropped."""

    framer: Framer | None
    """None if it does not show the model's kind of animal."""
    scene: Scene | None = None
    problem: str = ""
    """What the user should know; usually nothing."""


def framing_for(model: Model, footage: Footage) -> Framing:
    if (known := model.manifest.body) is None:
        return Framing(WholeFramer(model))
    if (scene := survey(footage)) is None:
        return Framing(None, None, "No moving animal was seen, so every frame is marked as not found.")
    if not scene.body.resembles(known):
        problem = (
            f"What moves here is {scene.body}, but the model's animal is {known}, so every frame is "
            "marked as not found. If it is the animal, train a model on this set-up."
        )
        return Framing(None, None, problem)
    guessed = "The animal never moves clear of its place, so the floor under it was guessed. Check the overlay."
    return Framing(AnimalFramer(model, scene), scene, guessed if scene.guessed else "")
