"""Still pictures of a jointed figure whose limbs each have a colour of their own. Positions are x + iy in pixels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import matplotlib.colors
import numpy as np

from hpd_core.tables import write_table

LIMBS = ("torso", "head", "left_arm", "right_arm", "left_leg", "right_leg")
JOINTS = (
    *("head", "neck", "hips", "left_elbow", "left_hand", "right_elbow", "right_hand"),
    *("left_knee", "left_foot", "right_knee", "right_foot"),
)
CHAINS = ((1, 2), (0, 0), (1, 3, 4), (1, 5, 6), (2, 7, 8), (2, 9, 10))
THICKNESS = (0.16, 0.17, 0.08, 0.08, 0.095, 0.095)
"""Of each limb, as a share of the picture's side."""
SIZE, BACKDROP, SUBPIXEL_BITS = 128, 20, 4


@dataclass(frozen=True)
class Figure:
    joints: np.ndarray
    """(len(JOINTS),). Left and right are the picture's."""
    colours: np.ndarray
    """(len(LIMBS), 3) RGB from 0 to 255."""

    @classmethod
    def random(cls, random: np.random.Generator) -> "Figure":
        def turned(direction: complex, least: float, most: float) -> complex:
            return direction * np.exp(1j * random.uniform(least, most))

        down = turned(1j * random.uniform(0.9, 1.1), -0.25, 0.25)
        neck = complex(*random.uniform(-0.07, 0.07, 2)) + (0.5 + 0.5j) - 0.19 * down
        joints = [neck - 0.15 * turned(down, -0.4, 0.4), neck, hips := neck + 0.22 * down]
        for start, length, least, most in ((neck, 0.17, 0.9, 2.1), (hips, 0.17, 0.25, 0.8)):
            for side in (1, -1):
                upper = turned(down, *sorted((side * least, side * most)))
                joints += [start + length * upper, start + length * (upper + 0.9 * turned(upper, -0.5, 0.5))]
        shades = random.uniform([0, 0.5, 0.6], 1, (len(LIMBS), 3))
        return cls(np.array(joints) * SIZE - (0.5 + 0.5j), matplotlib.colors.hsv_to_rgb(shades) * 255)

    def picture(self) -> np.ndarray:
        """uint8 RGB (SIZE, SIZE, 3)."""
        picture = np.full((SIZE, SIZE, 3), BACKDROP, np.uint8)
        for limb in reversed(range(len(LIMBS))):
            points = self.joints[list(CHAINS[limb])] * 2**SUBPIXEL_BITS
            chain, thickness = np.c_[points.real, points.imag].round().astype(np.int32), round(THICKNESS[limb] * SIZE)
            cv2.polylines(picture, [chain], False, self.colours[limb].tolist(), thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        return picture


def write_figures(folder: Path, count: int, seed: int) -> Path:
    """A folder of random figures, with their joints in DeepLabCut's layout as `joints.csv`."""
    random = np.random.default_rng(seed)
    figures = {f"{number}.png": Figure.random(random) for number in range(count)}
    folder.mkdir(parents=True)
    for name, figure in figures.items():
        (folder / name).write_bytes(cv2.imencode(".png", figure.picture()[..., ::-1])[1].tobytes())
    header = [["bodyparts", *np.repeat(JOINTS, 2)], ["coords", *"xy" * len(JOINTS)]]
    rows = [[name, *figure.joints.view(float)] for name, figure in figures.items()]
    write_table(folder / "joints.csv", ["scorer", *["simulated"] * 2 * len(JOINTS)], header + rows)
    return folder
