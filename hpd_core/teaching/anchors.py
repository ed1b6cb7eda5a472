"""Named points as weighted sums of the discovered parts.

The parts have learned the body from thousands of frames, so this follows a point that is firmly on it with less noise
than a network that has only the labels. Positions are complex, in a window's coordinates.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hpd_core.model.gaussians import pixel_grid
from hpd_core.model.model import Model
from hpd_core.teaching.examples import Examples
from hpd_core.teaching.reading import BATCH
from hpd_core.training.views import sample_at

NEARBY, FAR_APART = 0.03, 0.1
"""Body lengths within which parts carry a point; and beyond which a sum has missed a limb's move, and is ignored."""
STIFFNESS = 0.04
"""The ridge's penalty, in body lengths squared."""


def anchored(known: np.ndarray, points: np.ndarray, asked: np.ndarray, mirror: np.ndarray, unit: float) -> np.ndarray:
    """(m, points) for the parts `asked` (2, m, parts), from `points` (n, points) beside the parts `known`.

    `unit` is a body length. A point that is never labelled is NaN.
    """
    missing = complex(np.nan, np.nan)
    parts, labels = (
        np.vstack(list(known)),
        np.vstack([points, np.where(mirror >= 0, points[:, mirror].conj(), missing)]),
    )
    weights = np.full((parts.shape[1], len(mirror)), missing)
    for point, label in enumerate(labels.T):
        if (labelled := np.isfinite(label)).any():
            own, target = parts[labelled], label[labelled]
            distance = np.median(abs(own - target[:, None]), axis=0) / unit
            near = np.exp(-0.5 * (distance**2 - distance.min() ** 2) / NEARBY**2)
            near, offsets = near / near.sum(), own - own.mean(axis=1, keepdims=True)
            trust = np.ones(len(own))
            for _ in range(3):  # a wrong label counts for little
                gram = offsets.conj().T * trust @ offsets + STIFFNESS * unit**2 * np.eye(len(near))
                weights[:, point] = near + np.linalg.solve(gram, offsets.conj().T * trust @ (target - own @ near))
                miss = abs(own @ weights[:, point] - target)
                trust = 1 / np.maximum(1, miss / (2 * np.median(miss) + 1e-6)) ** 2
    plain, mirrored = asked @ weights
    return np.where(mirror >= 0, (plain + mirrored[:, mirror].conj()) / 2, plain)


class Anchors:
    """For one window's examples. `mirror` gives each point's mirror image, or -1."""

    def __init__(self, model: Model, examples: Examples, mirror: np.ndarray) -> None:
        self._model, self._window, self._mirror = model, examples.window, mirror
        self._parts, self._points = self._parts_in(examples.crops.pictures), examples.points
        self._shares = np.zeros(len(mirror))

    def weigh(self, pointed: np.ndarray, blocks: Sequence[np.ndarray]) -> np.ndarray:
        """Settle how far each sum is trusted beside the scouts' held-out answers, and return the two mixed."""
        summed, unit = np.empty_like(pointed), 2 / self._window.span
        for tested in blocks:
            summed[tested] = anchored(
                self._parts[:, ~tested], self._points[~tested], self._parts[:, tested], self._mirror, unit
            )
        theirs, ours = (np.nansum(abs(one - self._points), axis=0) ** 4 for one in (pointed, summed))
        self._shares = theirs / (theirs + ours + 1e-12)
        return self._mixed(pointed, summed)

    def improve(self, pointed: np.ndarray, pictures: Tensor) -> np.ndarray:
        """The scouts' answers for unlabelled windows, mixed with the sums."""
        summed = anchored(self._parts, self._points, self._parts_in(pictures), self._mirror, 2 / self._window.span)
        return self._mixed(pointed, summed)

    def _mixed(self, pointed: np.ndarray, summed: np.ndarray) -> np.ndarray:
        gap = np.nan_to_num(summed - pointed)
        return pointed + self._shares * gap / (1 + (abs(gap) * self._window.span / 2 / FAR_APART) ** 4)

    @torch.no_grad()
    def _parts_in(self, pictures: Tensor) -> np.ndarray:
        """(2, n, parts): in windows with their margins, and in the same ones mirrored."""
        shape, window, locate = self._model.manifest.settings, self._window, self._model.networks.parts.locate
        size, scale = shape.crop_size, shape.crop_span / window.span
        places, found = pixel_grid(size, pictures.device) * scale, []
        for some in pictures.split(BATCH):
            crops = sample_at(some.float(), places.expand(len(some), -1, -1), some.shape[-1] / window.size)
            crops = crops.unflatten(-1, (size, size))
            found.append(torch.stack([locate(one).mean for one in (crops, crops.flip(-2))]))
        return torch.cat(found, 1).cpu().numpy() @ [1, 1j] * scale
