"""What labels show about how their points go together. Points are (n, points) complex, and NaN where hidden."""

import numpy as np
from scipy import stats

from hpd_core.tracking.sides import other_sides

LINK_CORRELATION, LINK_CHANCE = 0.9, 0.01


def mirror_images(points: np.ndarray, names: list[str]) -> np.ndarray:
    """For each point, the one that takes its place when an animal is mirrored across its axis; -1 if none does."""
    partners, sideways = other_sides(names), np.ma.masked_invalid(points.imag)
    usual = sideways.mean(axis=0).filled(np.nan)
    error = (sideways.std(axis=0) / np.sqrt(sideways.count(axis=0).clip(1))).filled(0)
    return np.where(abs(usual[partners] + usual) < 3 * (error + error[partners]) + 0.04, partners, -1)


def find_links(points: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """A pointer's `partners` and `links`, for points whose x or y follows another's: as a paw's does in a mirror."""
    count, places = points.shape[1], (np.arange(cells) + 0.5) * 2 / cells - 1
    partners, links = np.zeros((2, count), int), np.zeros((2, count, cells, cells), np.float32)
    for axis, values in enumerate((points.real.T, points.imag.T)):
        table = np.ma.masked_invalid(values)
        strength = abs(np.ma.corrcoef(table).filled(0)).reshape(count, count) * (1 - np.eye(count))
        for point, partner in enumerate(strength.argmax(axis=1)):
            pair = values[[partner, point]][:, np.isfinite(values[[partner, point]]).all(axis=0)]
            if partner == point or pair.shape[1] < 5 or np.ptp(pair, axis=1).min() < 8 / cells:
                continue
            line = stats.linregress(*pair)
            if abs(line.rvalue) > LINK_CORRELATION and line.pvalue < LINK_CHANCE / count**2:
                width = np.hypot(1.5 * np.std(pair[1] - line.slope * pair[0]), 2 / cells)
                partners[axis, point] = partner
                links[axis, point] = np.exp(
                    -0.5 * ((places - line.intercept - line.slope * places[:, None]) / width) ** 2
                )
    return partners, links
