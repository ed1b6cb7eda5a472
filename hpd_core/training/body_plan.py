"""Where the parts start on an animal seen from above, and the outlines that hold them there."""

from dataclasses import dataclass

import cv2
import numpy as np

from hpd_core.localisation.blobs import disc
from hpd_core.localisation.silhouettes import OUTLINE
from hpd_core.part_tree import PartTree

OUTLINE_POINTS = 48
TAIL_WIDTH = 0.3
"""Of the body's width. Anything thinner is left out of an outline."""
INNER_DEPTH = 0.27
"""How far behind the tip of the head, and before the tail base, their siblings sit, as a share of the length."""


@dataclass(frozen=True)
class BodyPlan:
    rest_pose: np.ndarray
    """(parts, 2) in crop coordinates."""
    mirror: list[int]
    """The part that each becomes when left and right are exchanged."""
    ring: list[int]
    """The parts on the outline, in order around it."""


def trace_outline(crop: np.ndarray, body_width: float) -> np.ndarray:
    """(OUTLINE_POINTS,) complex, evenly spaced around the body; NaN if there is none. Crop coordinates throughout."""
    size = 2 * len(crop)
    mask = (cv2.resize(crop, (size, size)) > OUTLINE).astype(np.uint8)
    body = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(TAIL_WIDTH * body_width * size / 2))
    contours, _ = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.full(OUTLINE_POINTS, complex(np.nan, np.nan))
    central = max(contours, key=lambda contour: cv2.pointPolygonTest(contour, (size / 2, size / 2), True))
    points = ((central[:, 0] + 0.5) / size * 2 - 1) @ [1, 1j]
    closed = np.append(points, points[0])
    distance = np.append(0, np.cumsum(abs(np.diff(closed))))
    return np.interp(np.arange(OUTLINE_POINTS) / OUTLINE_POINTS * distance[-1], distance, closed)


def plan_body(outlines: np.ndarray, tree: PartTree) -> BodyPlan:
    """Lay the tree over the typical outline, from the head (+x) to the tail.

    The first two leaves are the head's tip and a point behind it, and the last two mirror that at the tail base.
    The others are left-right pairs on the outline, closer together where it curves. A parent lies between its children.
    """
    angles = np.linspace(0, np.pi, 65)
    radii = [np.interp(angles, np.angle(side), abs(side), period=2 * np.pi) for side in (*outlines, *outlines.conj())]
    flank = (np.median(radii, axis=0) * np.exp(1j * angles))[::-1]
    tail, head = flank[0].real, flank[-1].real

    first, end = tree.leaves.start, tree.leaves.stop
    pairs = (end - first) // 2 - 2
    stations = head + (tail - head) * (1 - np.cos(np.arange(1, pairs + 1) * np.pi / (pairs + 1))) / 2
    right = stations + 1j * np.interp(stations, np.maximum.accumulate(flank.real), flank.imag)
    inset = INNER_DEPTH * (head - tail)
    pose = level = np.r_[head, head - inset, np.c_[right.conj(), right].ravel(), tail + inset, tail]
    while len(level) > tree.roots:
        level = level.reshape(-1, 2).mean(axis=1)
        pose = np.r_[level, pose]

    lefts, rights = list(range(first + 2, end - 2, 2)), list(range(first + 3, end - 2, 2))
    other_side = dict(zip(lefts + rights, rights + lefts, strict=True))
    mirror = [other_side.get(part, part) for part in range(len(tree))]
    return BodyPlan(np.c_[pose.real, pose.imag].astype(np.float32), mirror, [first, *lefts, end - 1, *rights[::-1]])
