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
from hpd_core.video.writing import write_video
from support import RIG, film


def footage_of(pictures, path):
    write_video(path, ((frame / 30, picture) for frame, picture in enumerate(pictures)), 30)
    return open_footage(path)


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


def test_an_animal_that_rests_most_of_the_time_is_not_taken_for_the_floor(tmp_path):
    motion = simulate_motion(2, 0)
    pictures = list(render(motion, RIG, 0))
    scene = survey(footage_of([pictures[0]] * 150 + pictures, tmp_path / "a.mp4"))
    locator = Locator(scene, 1.35, 64)
    assert scene.body.contrast < 0
    resting = next(open_footage(tmp_path / "a.mp4").frames()).picture
    assert abs(locator.find(locator.reduce(resting)).centre - RIG.to_pixels(motion.spine[0, 4])) < 5


def test_an_empty_arena_has_no_animal_even_if_the_light_flickers(tmp_path):
    empty = next(render(simulate_motion(1, 0), Rig(56, fur=190), 0))
    gains = np.random.default_rng(0).uniform(0.8, 1.1, 40)
    assert survey(footage_of((cv2.convertScaleAbs(empty, alpha=gain) for gain in gains), tmp_path / "a.mp4")) is None
