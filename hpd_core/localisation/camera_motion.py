"""How far the floor has moved in the picture, so that an animal that the camera follows is still seen to walk."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

STILL_RESPONSE = 0.3
"""How alike the floors of pictures far apart in time are, at least, if the camera is still."""


def floor_pattern(picture: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """The fine detail of a picture, without that of the animals, which have a high `contrast`."""
    logs = np.log(picture + np.float32(8))
    clear = cv2.erode((contrast < 0.5).astype(np.float32), np.ones((15, 15)))
    return (logs - cv2.blur(logs, (9, 9))) * cv2.blur(clear, (5, 5))


def camera_moves(patterns: Sequence[np.ndarray]) -> bool:
    """From pictures spread over a recording. A floor with no pattern counts as moving, and gives no shifts."""
    alike = [
        (one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6) for one, other in pairwise(patterns)
    ]
    return bool(alike) and bool(np.median(alike) < STILL_RESPONSE)


def floor_shift(before: np.ndarray, after: np.ndarray) -> complex:
    """In the patterns' pixels; 0 if they have too little in common to tell."""
    shift, response = cv2.phaseCorrelate(before, after)
    return complex(*shift) if response > 0.1 else 0j
