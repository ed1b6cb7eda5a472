from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpd_analysis.features.features import compute_features
from hpd_analysis.features.plan import Plan
from hpd_core import InputError
from hpd_core.simulation import simulate_motion
from support import RIG, named_trajectory, trajectory_of

BODY = np.linspace(0.5, -0.5, 5)
POSITION = RIG.to_pixels(simulate_motion(6, 0).spine[:, ::-2])


def features_of(trajectory, like=None):
    features = compute_features(trajectory, Plan.of([like or trajectory], "all", 0.1))
    return dict(zip(features.names, features.values.T, strict=True))


def assert_alike(first, second, tolerance=5e-3):
    assert first.keys() == second.keys()
    for name in (name for name in first if "edge" not in name):  # the edge is found along fixed directions
        np.testing.assert_allclose(first[name], second[name], atol=tolerance, rtol=tolerance, err_msg=name)


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_speeds_are_in_body_lengths_a_second_at_any_frame_rate(rate):
    walking = 50 * (BODY + 1.5 * np.arange(4 * rate)[:, None] / rate) * np.exp(0.7j)
    features = features_of(trajectory_of(walking, rate))
    for name, value in {"forward speed": 1.5, "sideways speed": 0, "turning speed": 0, "length": 1}.items():
        np.testing.assert_allclose(features[f"{name}: mean over 1 s"], value, atol=1e-3)
    assert len(features["speed: at +0.4 s"]) == 40


@settings(max_examples=10)
@given(st.floats(0, 6.28), st.floats(0.3, 3), st.booleans())
def test_another_rigs_turn_size_place_and_mirror_change_nothing(turn, zoom, mirrored):
    plain = named_trajectory(POSITION)
    moved = named_trajectory((POSITION.conj() if mirrored else POSITION) * zoom * np.exp(1j * turn) + 40j)
    assert_alike(features_of(moved, plain), features_of(plain), 0.05)


@pytest.mark.parametrize("hertz", [2, 4, 8])
def test_a_rhythm_shows_at_its_own_rate(hertz):
    shaking = np.tile(BODY + 0j, (300, 1))
    shaking[:, 0] += 0.05 * np.sin(2 * np.pi * hertz * np.arange(300) / 60)
    features = features_of(trajectory_of(shaking, 60))
    strength = {rate: np.median(features[f"part1 ahead: rhythm at {rate} Hz"]) for rate in (2, 4, 8)}
    assert strength.pop(hertz) > 4 * max(strength.values())


def test_a_missing_or_unlikely_point_is_not_a_place_and_leaves_the_others_as_they_were():
    walking = 50 * (BODY + np.arange(300)[:, None] / 30) + 0j
    whole, holed = named_trajectory(walking), named_trajectory(walking)
    holed.poses.named[100:200, 0], holed.poses.named_likelihood[100:200, 0], holed.poses.named[30:33] = 0, 0.1, np.nan
    features = features_of(holed, whole)
    assert np.isnan(features["p0 ahead: mean over 1 s"][50]) and features["p0 in view: mean over 1 s"][50] == 0
    for name in ("forward speed", "p4 ahead", "stretch"):
        np.testing.assert_allclose(
            features[f"{name}: mean over 0.25 s"], features_of(whole)[f"{name}: mean over 0.25 s"], atol=1e-3
        )


def test_it_does_not_matter_which_of_two_animals_is_which():
    time = np.arange(90)[:, None] / 30
    pair = np.stack([BODY + time + 0j, 6 - BODY + 0 * time], axis=1)
    features = features_of(named_trajectory(pair))
    assert_alike(features, features_of(named_trajectory(pair[:, ::-1]), named_trajectory(pair)))
    np.testing.assert_allclose(
        features["most approach speed: mean over 1 s"], features["most speed: mean over 1 s"], atol=1e-4
    )
    assert (
        features["least speed: mean over 1 s"].max() == 0 == features["most bearing of the other: mean over 1 s"].max()
    )


def test_a_coats_shade_changes_no_feature():
    dark = trajectory_of(POSITION)
    dark.poses.appearance[:] = np.random.default_rng(0).random(dark.poses.appearance.shape)
    marked = replace(dark, poses=dark.poses._replace(appearance=dark.poses.appearance + np.c_[[0.5, 0, 0, 2, 0, 0]]))
    assert_alike(features_of(marked), features_of(dark))


def test_from_the_side_left_and_right_are_alike_but_up_and_down_are_not():
    def features(facing, lift):
        points = facing * (BODY + np.arange(30)[:, None] / 30) - 1j * lift * (BODY > 0.4)
        return features_of(named_trajectory(points, view="side"), named_trajectory(BODY[None] + 0j, view="side"))

    assert_alike(features(1, 0.5), features(-1, 0.5))
    assert features(1, 0.5)["p0 down: mean over 1 s"].max() < 0 < features(1, -0.5)["p0 down: mean over 1 s"].min()


def test_discovered_parts_have_to_be_one_models_and_named_points_only_to_match():
    def taught(fingerprint, names):
        parts, named = trajectory_of(POSITION, fingerprint=fingerprint), named_trajectory(POSITION[:, :2]).poses
        poses = parts.poses._replace(named=named.named, named_likelihood=named.named_likelihood)
        return replace(parts, poses=poses, skeleton=replace(parts.skeleton, named=names, named_fingerprint=fingerprint))

    ours, theirs = taught("aaa", ["snout", "neck"]), taught("bbb", ["Snout", "neck"])
    with pytest.raises(InputError, match="come from model bbb"):
        compute_features(theirs, Plan.of([ours], "all", 0.1))
    plan = Plan.of([ours], "named", 0.1)
    reordered = named_trajectory(POSITION[:, [4, 1, 0]], names=["tail", "neck", "snout"])
    for other in (theirs, reordered):
        np.testing.assert_array_equal(compute_features(other, plan).values, compute_features(ours, plan).values)
    assert plan.remark_on(theirs.skeleton) and not plan.remark_on(ours.skeleton)
    assert not Plan.of([ours, theirs], "all", 0.1).fingerprint
    with pytest.raises(InputError, match="lacks the named points neck"):
        compute_features(taught("aaa", ["snout", "ear"]), plan)
