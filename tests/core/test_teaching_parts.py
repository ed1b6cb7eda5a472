"""The pieces of teaching and of choosing frames, each against a known answer."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hpd_core.labelling.choosing import choose
from hpd_core.model.layers import Encoder
from hpd_core.model.pointer import Pointer, Pointing
from hpd_core.teaching.anchors import anchored
from hpd_core.teaching.layout import constant_offset, on_objects
from hpd_core.teaching.relations import find_links, mirror_images
from hpd_core.teaching.review import disagreements
from hpd_core.teaching.unlabelled import over_time
from hpd_core.tracking.sides import other_sides

SEEDS = st.integers(0, 10**6)
BODY = np.array([0.5, 0.3 - 0.1j, 0.3 + 0.1j, -0.5])


def noise(random, *shape):
    return random.normal(size=(*shape, 2)) @ [1, 1j]


def peaks(*places, size=16):
    """A map with a peak at each x, y and weight, in cells."""
    cells = torch.arange(size)
    total = sum(weight * (-((cells - x) ** 2 + (cells[:, None] - y) ** 2)).exp() for x, y, weight in places)
    return total / total.sum()


def cells_of(maps):
    return ((Pointing.from_maps(maps, maps).position + 1) * maps.shape[-1] / 2 - 0.5).numpy()


@given(st.floats(2, 6), st.floats(2, 13))
def test_a_point_is_at_its_maps_higher_peak_to_a_fraction_of_a_cell(x, y):
    maps = peaks((x, y, 0.7), (13, 8, 0.3))[None, None]
    np.testing.assert_allclose(cells_of(maps)[0, 0], [x, y], atol=0.02)
    assert Pointing.from_maps(maps, maps).mass.item() == pytest.approx(0.7, abs=0.01)


def test_a_pointer_starts_with_the_features_of_the_part_model():
    torch.manual_seed(0)
    encoder, pointer, crops = Encoder(1, 5, 4).eval(), Pointer(1, 3, 4, 32, None).eval(), torch.rand(2, 1, 32, 32)
    pointer.start_from(encoder)
    theirs, ours = (one.context(one.detail(crops)) for one in (encoder, pointer))
    torch.testing.assert_close(ours, theirs)


def test_left_and_right_are_paired_by_name():
    names = ["Left ear", "right ear", "legL1", "legR1", "legL2", "tail", "l_paw", "r_paw", "nose"]
    assert other_sides(names).tolist() == [1, 0, 3, 2, 4, 5, 7, 6, 8]


def test_a_point_off_the_midline_has_no_mirror_image_unless_its_partner_is_labelled():
    points = BODY + 0.01 * noise(np.random.default_rng(0), 10, 4)
    assert mirror_images(points, ["snout", "left", "right", "tail"]).tolist() == [0, 2, 1, 3]
    assert mirror_images(points, ["snout", "implant", "ear", "tail"]).tolist() == [0, -1, -1, 3]


@given(SEEDS, st.sampled_from([0, 4 - 3j]))
def test_an_offset_that_does_not_turn_is_found_and_none_is_made_up(seed, offset):
    random = np.random.default_rng(seed)
    heading = np.exp(2j * np.pi * np.arange(20) / 20)
    away = 100 * BODY * heading[:, None] + offset + noise(random, 20, 4)
    away[0, 1] = np.nan
    assert constant_offset(away, heading) == pytest.approx(offset, abs=0.6 * bool(offset))
    assert constant_offset(100 * BODY + offset + noise(random, 20, 4), np.ones(20, complex)) == 0


@given(SEEDS)
def test_a_lever_and_a_pellet_are_objects_and_the_tip_of_the_tail_is_not(seed):
    random = np.random.default_rng(seed)
    centre, heading = 1.5 * noise(random, 16, 1), np.exp(2j * np.pi * random.random((16, 1)))
    own = np.c_[np.tile(BODY, (16, 1)), -0.5 - np.exp(1j * random.uniform(-0.8, 0.8, 16))]
    placed = np.c_[centre + heading * own, np.zeros(16), 1.5 * noise(random, 16)]
    assert on_objects((placed - centre) / heading, placed).tolist() == [False] * 5 + [True] * 2


@given(SEEDS)
def test_a_point_on_the_body_follows_its_parts_despite_a_wrong_label(seed):
    random = np.random.default_rng(seed)
    parts = BODY * np.exp(0.3j * random.uniform(-1, 1, (30, 1))) + 0.02 * noise(random, 30, 4)
    truth, both = parts[:, :1] + 0.05 * (parts[:, :1] - parts[:, 3:]), np.stack([parts, parts.conj()[:, [0, 2, 1, 3]]])
    labels = np.r_[[[0]], truth[1:10]]
    assert abs(anchored(both[:, :10], labels, both[:, 10:], np.array([0]), 1) - truth[10:]).max() < 0.01


def test_a_paw_is_sought_above_its_reflection():
    points = np.random.default_rng(0).uniform(-0.8, 0.8, (20, 3, 2))
    points[:, 1, 0] = points[:, 0, 0]
    partners, links = find_links(points @ [1, 1j], 16)
    assert links.any(axis=(2, 3)).tolist() == [[True, True, False], [False] * 3]
    maps = torch.stack([peaks((3, 3, 0.4), (11, 3, 0.6)), peaks((3, 12, 1)), peaks((8, 8, 1))])[None]
    pointer = Pointer(1, 3, 4, 64, None)
    pointer.partners, pointer.links = torch.from_numpy(partners), torch.from_numpy(links)
    pointer.logits = lambda *_: (maps.flatten(2).log(), torch.full_like(maps, 9))
    np.testing.assert_allclose(cells_of(pointer.linked_maps(None)[0])[0], [[3, 3], [3, 12], [8, 8]], atol=0.2)


def test_neighbouring_frames_settle_a_doubt_and_unrelated_ones_do_not():
    maps = torch.stack([peaks((3, 3, 0.3), (12, 12, 0.7)) if frame == 6 else peaks((3, 3, 1)) for frame in range(13)])
    np.testing.assert_allclose(cells_of(over_time(maps[:, None], np.arange(13) - 1)), 3, atol=0.1)
    np.testing.assert_allclose(cells_of(over_time(maps[:, None], np.r_[-1:5, -1, -1, 7:12]))[6], 12, atol=0.1)


@given(SEEDS)
def test_swapped_and_stray_labels_are_told_apart(seed):
    random = np.random.default_rng(seed)
    labels, guesses = (100 * BODY + random.uniform(-1, 1, (10, 4)) for _ in range(2))
    labels[3, [1, 2]], labels[5, 0], labels[6, 0], labels[7, 3] = labels[3, [2, 1]], 0, 0, np.nan
    likelihood = np.where(np.arange(10) == 6, 0.1, 0.9)[:, None].repeat(4, 1)
    assert [one[:2] for one in disagreements(labels, guesses, likelihood, 1)] == [(3, [1, 2]), (5, [0])]


def test_frames_are_first_chosen_one_of_each_kind_and_later_by_doubt():
    kind = np.repeat([0, 1, 2, 3], [200, 5, 5, 5])
    values = np.eye(4)[kind] + np.random.default_rng(0).normal(0, 0.01, (len(kind), 4))
    values[-5:] = np.nan
    assert kind[choose(values, 3, None, [])].tolist() == [0, 1, 2]
    assert kind[choose(values, 2, None, [7])].tolist() == [1, 2]
    doubt = np.full(len(kind), 0.01)
    doubt[[7, 201, 202, 207]] = 0.99, 0.9, 0.8, 0.5
    assert choose(values, 2, doubt, [7]) == [201, 207]
