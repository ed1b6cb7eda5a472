"""Where there is nothing to find: the whole picture as a crop."""

import cv2
import numpy as np


def squared(picture: np.ndarray, size: int) -> np.ndarray:
    """A grey or RGB picture squeezed to (channels, size, size), in the same type."""
    shrinking = min(picture.shape[:2]) >= size
    square = cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    return np.atleast_3d(square).transpose(2, 0, 1)
