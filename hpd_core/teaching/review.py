"""Labels beside what a pointer that did not see them says: the error to expect, and labels that may be wrong.

Points are (examples, points) complex pixels, and NaN where they are hidden or were not guessed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hpd_core.trajectory import SURE_LIKELIHOOD
from hpd_core.video.footage import Footage, numbered_frames

SWAP_ERRORS, STRAY_ERRORS, SWAP_GAIN = 2.5, 6.0, 0.4
"""Times a point's median error, from which a label may be swapped or astray; and the share that a swap may leave."""
TILE, TILES_ACROSS = 240, 4
LABEL_COLOUR, GUESS_COLOUR = (255, 120, 0), (0, 200, 255)


class Disagreement(NamedTuple):
    example: int
    points: list[int]
    """One that is astray, or two that are swapped."""
    distance: float


def point_errors(name: str, labels: np.ndarray, guesses: np.ndarray, likelihood: np.ndarray) -> dict[str, object]:
    """Of one point, from arrays of (examples,)."""
    misses, hidden = abs(labels - guesses), np.isnan(labels) & np.isfinite(guesses)
    misses = misses[np.isfinite(misses)]
    figures = (misses.mean(), np.median(misses), misses.max()) if len(misses) else None
    return {
        "point": name,
        "labels": len(misses),
        **{key: figures and round(float(figures[at]), 2) for at, key in enumerate(("mean", "median", "worst"))},
        "hidden": int(hidden.sum()),
        "hidden_and_unlikely": int((likelihood[hidden] < SURE_LIKELIHOOD).sum()),
    }


def disagreements(labels: np.ndarray, guesses: np.ndarray, likelihood: np.ndarray, least: float) -> list[Disagreement]:
    """Only where the guess is sure. No point's usual error is taken to be under `least` pixels."""
    misses = abs(labels - guesses)
    usual = np.ma.median(np.ma.masked_invalid(misses), axis=0).filled(np.inf)
    # Among a few labels, wrong ones raise their own point's median.
    excess = np.where(likelihood > SURE_LIKELIHOOD, misses, 0) / np.minimum(usual, 2 * np.median(usual)).clip(least)
    found = []
    for example in np.flatnonzero((excess > SWAP_ERRORS).any(axis=1)).tolist():
        own, crossed = misses[example], abs(labels[example, :, None] - guesses[example])
        suspect = excess[example] > SWAP_ERRORS
        swapped = (crossed + crossed.T < SWAP_GAIN * (own[:, None] + own)) & suspect[:, None] & suspect
        strays = (excess[example] > STRAY_ERRORS) & ~swapped.any(axis=0)
        for points in [*np.argwhere(np.triu(swapped)).tolist(), *np.argwhere(strays).tolist()]:
            found.append(Disagreement(example, points, round(float(own[points].mean()), 1)))
    return found


def sheet_jpeg(cases: Sequence[tuple[Footage, int, np.ndarray, np.ndarray]]) -> bytes:
    """A numbered close-up of each recording and frame, with a ring at each label and a cross at its guess."""
    tiles = np.full((-(-len(cases) // TILES_ACROSS) * TILES_ACROSS, TILE, TILE, 3), 255, np.uint8)
    for footage in dict.fromkeys(case[0] for case in cases):
        own = {number: case for number, case in enumerate(cases) if case[0] is footage}
        for frame, _, picture in numbered_frames(footage, [case[1] for case in own.values()], colour=True):
            for number, (*_, labels, guesses) in ((key, case) for key, case in own.items() if case[1] == frame):
                tiles[number, 2:-2, 2:-2] = _tile(picture, labels - footage.corner, guesses - footage.corner, number)
    sheet = np.vstack([np.hstack(list(row)) for row in tiles.reshape(-1, TILES_ACROSS, TILE, TILE, 3)])
    return cv2.imencode(".jpg", sheet[..., ::-1])[1].tobytes()


def _tile(picture: np.ndarray, labels: np.ndarray, guesses: np.ndarray, number: int) -> np.ndarray:
    points, size = np.r_[labels, guesses], TILE - 4
    zoom = size / max(len(picture) / 4, 3 * abs(points - points.mean()).max())
    shift = (size - 1) / 2 * (1 + 1j) - zoom * points.mean()
    tile = cv2.warpAffine(picture, np.array([[zoom, 0, shift.real], [0, zoom, shift.imag]]), (size, size))
    for pair in zip(labels * zoom + shift, guesses * zoom + shift, strict=True):
        label, guess = ((round(one.real), round(one.imag)) for one in pair)
        cv2.line(tile, label, guess, (255, 255, 255), 1, cv2.LINE_AA)
        cv2.circle(tile, label, 7, LABEL_COLOUR, 2, cv2.LINE_AA)
        cv2.drawMarker(tile, guess, GUESS_COLOUR, cv2.MARKER_CROSS, 10, 2)
    tile[:26, :34] = 0
    return cv2.putText(tile, str(number + 1), (3, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (255,) * 3, 2, cv2.LINE_AA)
