"""Cutting squares out of pictures."""

import cv2
import numpy as np

MARGIN = 1.5
"""A wide crop spans this many times the model's crop: room to turn and warp it, and a view of the tail."""


def squared(picture: np.ndarray, size: int) -> np.ndarray:
    """A whole grey or RGB picture squeezed to (channels, size, size), in the same type."""
    shrinking = min(picture.shape[:2]) >= size
    square = cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    return np.atleast_3d(square).transpose(2, 0, 1)


def cut(picture: np.ndarray, centre: complex, right: complex, down: complex, size: int, fill: float = 0) -> np.ndarray:
    """(size, size). `right` and `down` lead from the centre to the middles of those edges, in the picture's pixels."""
    across, along = 2 * right / size, 2 * down / size
    start = centre - (across + along) * (size - 1) / 2
    matrix = np.array([[across.real, along.real, start.real], [across.imag, along.imag, start.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderValue=fill)
