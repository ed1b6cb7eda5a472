"""The thesis's changes of appearance and of pose (its Section 3.4)."""

import math

import numpy as np
import torch
from torch import Tensor

from hpd_core.devices import to_device
from hpd_core.model.gaussians import pixel_grid
from hpd_core.training.splines import ThinPlateSpline
from hpd_core.training.views import sample_at

MAX_TURN, MAX_MIX = math.radians(60), 0.5
CONTROLS_PER_SIDE, MAX_PUSH = 4, 0.2


def shift_hue(pictures: Tensor, turns: Tensor) -> Tensor:
    """Add `turns` (n,) of the colour circle to the HSV hue of RGB pictures (n, 3, height, width)."""
    red, green, blue = pictures.split(1, dim=1)
    value = pictures.amax(1, keepdim=True)
    chroma = value - pictures.amin(1, keepdim=True)
    sixths = torch.where(
        value == red, green - blue, torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    ) / chroma.clamp(min=1e-9)
    offsets = 5 - 2 * torch.arange(3, device=pictures.device).view(3, 1, 1)
    phase = (sixths + 6 * turns.view(-1, 1, 1, 1) + offsets) % 6
    return value - chroma * torch.minimum(phase, 4 - phase).clamp(0, 1)


def recolour(pictures: Tensor) -> Tensor:
    """T_a: a random shift of hue, then a mix with a random colour, which changes black, white and grey as well."""
    count, channels = pictures.shape[:2]
    if channels == 3:
        pictures = shift_hue(pictures, torch.rand(count, device=pictures.device))
    share, base = torch.rand(count, 1 + channels, 1, 1, device=pictures.device).split([1, channels], dim=1)
    return pictures.lerp(base, MAX_MIX * share)


def base_warps(controls: np.ndarray) -> np.ndarray:
    """(6, k) pushes of the control points (k,), all as x + iy. The thesis does not print its six; these are hpd's."""
    x, y = controls.real, controls.imag
    slide, lift, bow, sag, taper, swell = 1 + y / 2, 1j * (1 + x / 2), y * y - 0.3, 1j * (x * x - 0.3), x * y, controls
    return MAX_PUSH * np.stack([slide, lift, 2 * bow, 2 * sag, 2 * taper, swell])


class ThinPlateWarps:
    """T_s, as maps from a view's coordinates back to its picture's. A map is given by where the control points go."""

    def __init__(self, size: int, margin: float, device: torch.device) -> None:
        controls = pixel_grid(CONTROLS_PER_SIDE)
        self._controls = controls.numpy() @ [1, 1j]
        self._pushes = base_warps(self._controls)
        self._spline = ThinPlateSpline(controls).to(device)
        self._pixels, self._size, self._margin = self._spline(pixel_grid(size, device)), size, margin

    def draw(self, count: int, random: np.random.Generator) -> Tensor:
        weights = random.uniform(-1, 1, (count, len(self._pushes)))
        return self.compose(weights, random.random(count) < 0.5, random.uniform(-MAX_TURN, MAX_TURN, count))

    def compose(self, weights: np.ndarray, mirrored: np.ndarray, turn: np.ndarray) -> Tensor:
        """(n, k, 2). Mirroring exchanges the warp's left and right, and leaves the picture's as they are."""
        pushes = (weights @ self._pushes).reshape(-1, CONTROLS_PER_SIDE, CONTROLS_PER_SIDE)
        pushes = np.where(mirrored[:, None, None], -pushes[..., ::-1].conj(), pushes).reshape(len(weights), -1)
        moved = (self._controls + pushes) * np.exp(1j * turn)[:, None]
        return to_device(np.stack([moved.real, moved.imag], -1, dtype=np.float32), self._pixels.device)

    def views(self, pictures: Tensor, moved: Tensor) -> Tensor:
        """(n, channels, size, size). Beyond a picture's edge, the edge goes on."""
        values = sample_at(pictures, self._pixels @ moved, self._margin, beyond="border")
        return values.unflatten(-1, (self._size, self._size))

    def to_picture(self, points: Tensor, moved: Tensor) -> Tensor:
        """Where the views' points (n, k, 2) are in their pictures."""
        return self._spline(points) @ moved
