from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpd_analysis.features import REACH_S, compute_features, moving_mean, posture_and_movement
from hpd_core import InputError
from hpd_core.simulation import simulate_motion
from support import trajectory_of, true_trajectory

BODY = np.linspace(0.5, -0.5, 5)
POSITION = true_trajectory(simulate_motion(8, 0)).poses.position.astype(complex)


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_speeds_are_in_body_lengths_and_radians_per_second(rate):
    time = np.arange(2 * rate)[:, None] / rate
    walking = trajectory_of(40 * (BODY + 1.5 * time) * np.exp(0.7j), rate)
    np.testing.assert_allclose(posture_and_movement(walking)[:, :5] - [1.5, 0, 0, 1, 0], 0, atol=1e-3)
    spinning = trajectory_of(40 * BODY * np.exp(-2j * time), rate)
    np.testing.assert_allclose(posture_and_movement(spinning)[:, :3] - [0, 0, 2], 0, atol=1e-3)


@given(st.floats(0, 6.28), st.floats(0.5, 4), st.floats(-200, 200))
def test_features_do_not_depend_on_where_the_camera_is(angle, zoom, shift):
    moved = trajectory_of(POSITION * zoom * np.exp(1j * angle) + shift)
    np.testing.assert_allclose(
        compute_features(moved).values, compute_features(trajectory_of(POSITION)).values, atol=2e-3
    )


def test_a_missing_frame_reaches_no_further_than_stated():
    position = POSITION.copy()
    position[120] = np.nan
    holed, whole = compute_features(trajectory_of(position)), compute_features(trajectory_of(POSITION))
    far = abs(whole.time - whole.time[120]) > REACH_S + 0.01
    np.testing.assert_allclose(holed.values[far], whole.values[far], atol=5e-3)
    assert np.flatnonzero(~holed.found).tolist() == [120]


def test_a_moving_mean_follows_time_and_skips_gaps():
    means = moving_mean(np.array([[1], [np.nan], [3], [8], [np.nan]]), np.array([0, 1, 2, 3, 9.0]), 2)
    np.testing.assert_array_equal(means[:, 0], [1, 2, 5.5, 5.5, np.nan])


def test_from_the_side_left_and_right_are_alike_but_up_and_down_are_not():
    def signals(way, rise):
        rest = np.array([0.4 - 0.2j, 0.2 + 0.3j, -0.3 + 0.3j, -0.3 - 0.1j])
        place = 100 * (rest + (1 + 1j * rise) * np.arange(30)[:, None] / 30)
        trajectory = trajectory_of(way * place.real + 1j * place.imag, rest_pose=rest)
        trajectory.provenance["view"] = "side"
        return posture_and_movement(trajectory)

    np.testing.assert_allclose(signals(1, 0.5), signals(-1, 0.5), atol=1e-4)
    np.testing.assert_allclose([signals(-1, rise)[10, :2] for rise in (0.5, -0.5)], [[1, 0.5], [1, -0.5]], atol=1e-4)


def test_named_points_add_features_that_ignore_an_unlikely_place():
    plain = trajectory_of(POSITION)
    likelihood = np.where(np.arange(len(POSITION))[:, None] % 50 < 5, 0.1, 0.9)

    def with_snout(misplaced):
        snout = POSITION[:, :1] + np.where(likelihood < 0.5, misplaced, 0)
        poses = plain.poses._replace(named=snout, named_likelihood=likelihood)
        return replace(plain, poses=poses, skeleton=replace(plain.skeleton, named=["snout"]))

    assert compute_features(with_snout(0)).values.shape[1] == compute_features(plain).values.shape[1] + 5 * 7
    np.testing.assert_array_equal(compute_features(with_snout(0)).values, compute_features(with_snout(90)).values)
    np.testing.assert_array_equal(compute_features(with_snout(0), []).values, compute_features(plain).values)
    with pytest.raises(InputError, match="named points snout"):
        compute_features(plain, ["snout"])
