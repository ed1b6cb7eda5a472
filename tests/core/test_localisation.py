import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpd_core.localisation.blobs import disc, largest_blob
from hpd_core.localisation.locator import Locator
from hpd_core.localisation.pyramid import from_source, shrink, to_source
from hpd_core.localisation.scene import survey
from hpd_core.simulation import Rig, render, simulate_motion
from hpd_core.video.inputs import open_footage
from support import RIG, film, save_video


def footage_of(pictures, path):
    return open_footage(save_video(path, pictures))


@given(st.integers(0, 179), st.integers(20, 40), st.integers(8, 14))
def test_an_ellipse_is_measured_without_its_tail(degrees, half_length, half_width):
    mask = cv2.ellipse(np.zeros((120, 140), np.uint8), (70, 55), (half_length, half_width), degrees, 0, 360, 1, -1)
    blob = largest_blob(cv2.line(mask, (70, 55), (0, 119), 1, 1), disc(5))
    assert abs(blob.centre - (70 + 55j)) < 0.7
    assert abs((blob.axis * np.exp(-1j * np.radians(degrees))).imag) < 0.06
    assert (blob.length, blob.width) == pytest.approx((2 * half_length + 1, 2 * half_width + 1), abs=2)


@given(st.integers(0, 3), st.integers(0, 4), st.integers(0, 4))
def test_a_reduced_pixel_maps_to_the_centre_of_its_source_block(level, column, row):
    x, y = (shrink(axis.astype(np.float32), level)[row, column] for axis in np.meshgrid(range(43), range(41)))
    assert to_source(complex(column, row), level) == complex(x, y)
    assert from_source(complex(x, y), level) == complex(column, row)


@pytest.mark.parametrize("rig", [Rig(56), Rig(24), Rig(130), Rig(56, floor=30, fur=220), Rig(56, floor=120, fur=90)])
def test_size_and_contrast_are_measured(tmp_path, rig):
    one = film(tmp_path / "a.mp4", 8, 0, rig)
    footage = open_footage(one.video)
    scene = survey(footage)
    assert scene.body.length == pytest.approx(rig.body_length, rel=0.15)
    assert scene.body.contrast == pytest.approx(rig.fur - 0.93 * rig.floor, rel=0.2)
    locator = Locator(scene, 1.35, 64)
    centres = [locator.find(locator.reduce(frame.picture)).centre for frame in footage.frames()]
    assert abs(centres - rig.to_pixels(one.motion.spine[:, 4])).max() < 0.1 * rig.body_length


def lamp(picture, shade):
    return cv2.circle(picture.copy(), (24, 24), 22, shade, -1)


EDITS = {
    "rests for 96% of the time": lambda frames, rig: [(0, None)] * 900 + [(k, None) for k in range(40)],
    "never moves clear of its place": lambda frames, rig: [(k, None) for k in range(9)],
    "a lamp of the floor's kind is on at times": lambda frames, rig: [
        (k, lambda picture, k=k: lamp(picture, rig.floor if k < 20 else rig.fur)) for k in range(frames)
    ],
    "rests, and a lamp is on at times": lambda frames, rig: [
        (max(0, k - 200), lambda picture, k=k: lamp(picture, rig.floor if k % 50 < 10 else rig.fur)) for k in range(240)
    ],
    "lights off for most of it": lambda frames, rig: [(None, np.zeros_like)] * 200 + [(k, None) for k in range(frames)],
}


@pytest.mark.parametrize("rig", [RIG, Rig(56, floor=30, fur=220)], ids=["dark", "light"])
@pytest.mark.parametrize("edit", EDITS)
def test_the_whole_animal_is_found_whatever_else_stays_or_changes(tmp_path, edit, rig):
    """An edit lists, for each frame, the simulator's frame (None if it cannot be seen) and what is done to it."""
    motion = simulate_motion(4, 0)
    pictures, plan = list(render(motion, rig, 0)), EDITS[edit](120, rig)
    footage = footage_of(((change or np.copy)(pictures[k or 0]) for k, change in plan), tmp_path / "a.mp4")
    scene = survey(footage)
    assert scene.body.length == pytest.approx(rig.body_length, rel=0.2)
    locator = Locator(scene, 1.35, 64)
    for (k, _), frame in zip(plan, footage.frames(), strict=True):
        sighting = locator.find(locator.reduce(frame.picture))
        assert sighting is None if k is None else abs(sighting.centre - rig.to_pixels(motion.spine[k, 4])) < 6


def test_an_empty_arena_has_no_animal_even_if_the_light_flickers(tmp_path):
    empty = next(render(simulate_motion(1, 0), Rig(56, fur=190), 0))
    gains = np.random.default_rng(0).uniform(0.8, 1.1, 40)
    assert survey(footage_of((cv2.convertScaleAbs(empty, alpha=gain) for gain in gains), tmp_path / "a.mp4")) is None
