"""Which frames say most once they are labelled."""

from collections.abc import Sequence

import numpy as np

from hpd_core.training.extraction import k_means
from hpd_core.trajectory import SURE_LIKELIHOOD, Poses, Skeleton, Trajectory, facing

PLACE_WEIGHT = 0.3
"""How much the place in the arena counts, beside the posture."""


def describe(poses: Poses, skeleton: Skeleton, view: str) -> np.ndarray:
    """(frames, values): each animal's posture, shades and place. NaN where one is not surely found.

    Teaching cannot use a frame in which the model misses the animal.
    """
    described = []
    for animal in Trajectory(poses, skeleton, {"view": view}).each_animal():
        points, heading = animal.poses.position[:, skeleton.leaves], facing(animal)[:, None]
        centre = points.mean(axis=1, keepdims=True)
        posture = (points - centre) * np.exp(-1j * np.angle(heading)) if view == "top" else points - centre
        posture = np.where(heading.real < 0, -posture.conj(), posture) if view == "side" else posture
        sure = np.where(np.median(animal.poses.likelihood, axis=1, keepdims=True) > SURE_LIKELIHOOD, 1, np.nan)
        groups = (
            np.c_[posture.real, posture.imag],
            animal.poses.appearance.reshape(len(points), -1),
            np.c_[centre.real, centre.imag],
        )
        described += [
            weight * _standard(group * sure) for group, weight in zip(groups, (1, 0.5, PLACE_WEIGHT), strict=True)
        ]
    return np.hstack(described)


def choose(values: np.ndarray, count: int, doubt: np.ndarray | None, taken: Sequence[int]) -> list[int]:
    """At most `count` rows of `values`, in order, of those that have no NaN and are not `taken`.

    At first, they are the most typical of each kind of pose. Later, each is the most in `doubt` that is also unlike
    those before it.
    """
    usable = np.isfinite(values).all(axis=1)
    chosen = [row for row in taken if usable[row]]
    usable[list(taken)] = False
    if len(rows := np.flatnonzero(usable)) <= count:
        return rows.tolist()

    def distances(value: np.ndarray) -> np.ndarray:
        return np.linalg.norm(values[rows] - value, axis=1)

    picked: list[int] = []
    if doubt is None and not chosen:
        for centre in k_means(values[rows], count, attempts=5)[1]:
            picked.append(next(at for at in np.argsort(distances(centre)).tolist() if at not in picked))
    else:
        nearest = np.min([distances(values[row]) for row in chosen], axis=0) if chosen else np.full(len(rows), np.inf)
        typical = np.median(distances(values[rows].mean(axis=0)))
        for _ in range(count):
            score = nearest if doubt is None else doubt[rows] * nearest.clip(max=typical)
            picked.append(next(at for at in np.argsort(-score).tolist() if at not in picked))
            nearest = np.minimum(nearest, distances(values[rows[picked[-1]]]))
    return sorted(rows[picked].tolist())


def _standard(values: np.ndarray) -> np.ndarray:
    """With a mean of 0, and a mean squared length of 1."""
    known = values[np.isfinite(values).all(axis=1)]
    return (values - known.mean(axis=0)) / (np.sqrt(known.var(axis=0).sum()) or 1) if len(known) else values
