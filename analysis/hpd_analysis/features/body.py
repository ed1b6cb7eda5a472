"""An animal's centre, heading and size, from whichever of its points are there. Points are (frames, points) complex."""

import numpy as np

from hpd_core.errors import InputError

MAX_DISTANCES = 2 * 10**6


@np.errstate(invalid="ignore", divide="ignore")
def fit_pose(points: np.ndarray, pose: np.ndarray, firmness: np.ndarray, view: str) -> tuple[np.ndarray, np.ndarray]:
    """(frames,) each: where `pose`'s origin lies, and its +x unit, which needs two points and turns only from above."""
    weights, known = firmness * np.isfinite(points), np.nan_to_num(points)
    total = weights.sum(axis=1, keepdims=True)
    middle, own = ((weights * one).sum(axis=1, keepdims=True) / total for one in (known, pose))
    offsets, rest = known - middle, pose - own
    spread = (weights * abs(rest) ** 2).sum(axis=1)
    if view == "top":
        unit = (weights * offsets * rest.conj()).sum(axis=1) / spread
    else:
        side = np.where((weights * offsets.real * rest.real).sum(axis=1) < 0, -1, 1) if view == "side" else 1
        unit = side * np.sqrt((weights * abs(offsets) ** 2).sum(axis=1) / spread) + 0j
    unit = np.where((np.isfinite(points).sum(axis=1) > 1) & (abs(unit) > 0), unit, complex(np.nan, np.nan))
    origin = own[:, 0] * unit if view == "top" else own[:, 0].real * unit + 1j * own[:, 0].imag * abs(unit)
    return middle[:, 0] - np.nan_to_num(origin), unit


def as_it_sees(offsets: np.ndarray, heading: np.ndarray, view: str) -> np.ndarray:
    """With +x ahead. `heading` (frames,) is of unit length. From the side, down stays down."""
    turned = offsets * heading.conj()[:, None]
    return turned if view == "top" else turned.real + 1j * offsets.imag


def usual_pose(points: np.ndarray, view: str) -> tuple[np.ndarray, np.ndarray]:
    """Each point's usual place, in body lengths, and a weight that is low for one that strays, as a tail's tip does."""
    counts = np.isfinite(points).sum(axis=1)
    fullest = points[counts == counts.max()]
    start = fullest[np.argsort(np.nanstd(fullest, axis=1))[len(fullest) // 2]] if counts.max() > 1 else np.zeros(1)
    if not np.nanstd(start) > 0:
        raise InputError("No frame of the tracks has two likely points on one animal. Check the tracker's output.")
    pose, firmness = np.nan_to_num(start - np.nanmean(start)), _firmness(points)
    for _ in range(8):
        pose -= np.average(pose, weights=firmness)
        if view == "top":  # its long axis lies along x, with the first point ahead
            pose *= np.exp(-0.5j * np.angle(np.average(pose**2, weights=firmness)))
            pose *= np.sign(pose[0].real) or 1
        pose /= np.sqrt(12 * np.average(abs(pose) ** 2, weights=firmness))  # a rod of that spread is this long
        centre, unit = fit_pose(points, pose, firmness, view)
        with np.errstate(invalid="ignore"):
            local = np.ma.masked_invalid(
                as_it_sees(points - centre[:, None], unit / abs(unit), view) / abs(unit)[:, None]
            )
        pose = (np.ma.median(local.real, axis=0) + 1j * np.ma.median(local.imag, axis=0)).filled(0)
    return pose, firmness


def _firmness(points: np.ndarray) -> np.ndarray:
    """From 0 to 1, by how little each point's distances from the others vary."""
    points = points[:: -(-len(points) * points.shape[1] ** 2 // MAX_DISTANCES)]
    distances = np.ma.masked_invalid(abs(points[:, :, None] - points[:, None]))
    usual = np.ma.median(distances, axis=0)
    wobble = abs(distances - usual).mean(axis=0).mean(axis=0) + 0.01 * usual.mean()
    return ((wobble.min() / wobble) ** 4).filled(0)
