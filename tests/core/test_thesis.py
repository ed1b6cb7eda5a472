"""The thesis's networks, equations and transformations, against values worked out without hpd."""

import colorsys
import itertools
import math

import numpy as np
import pytest
import scipy.interpolate
import torch
from hypothesis import given
from hypothesis import strategies as st

import hpd_core
from hpd_core import InputError, ModelSettings
from hpd_core.model.gaussians import Gaussians, moment_basis, pixel_grid
from hpd_core.model.parts import PartModel
from hpd_core.part_tree import PartTree
from hpd_core.rebuilding import pixel_errors
from hpd_core.recipes import ablations
from hpd_core.training import thesis_task
from hpd_core.training.loop import Descent
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.thesis_task import ThesisTask, equivariance_loss, summed_hierarchy_loss
from hpd_core.training.thesis_views import ThinPlateWarps, recolour, shift_hue
from hpd_core.vgg_weights import read_vgg, write_vgg

CPU = torch.device("cpu")
TINY = hpd_core.recipe("thesis-small", roots=2, crop_size=32, width=4)


def count(module):
    return sum(tensor.numel() for tensor in module.parameters())


def unallocated(shape):
    with torch.device("meta"):
        return PartModel(shape)


@pytest.mark.parametrize(
    ("roots", "levels", "published"),
    [(10, 1, 39_636_042), (5, 2, 39_637_327), (30, 1, 39_641_182), (15, 2, 39_645_037)],
)
def test_the_encoder_and_decoder_have_the_published_sizes(roots, levels, published):
    model = unallocated(hpd_core.recipe("thesis", roots=roots, levels=levels).shape)
    assert (count(model.encoder), count(model.decoder)) == (published, 17_267_523)


def test_the_rows_of_table_4_2():
    rows, widened = ablations(hpd_core.recipe("thesis")), 7 * 64 * 3 * 3
    sizes = [count(unallocated(row.shape)) for row in rows.values()]
    assert sizes == [74_171_543 + widened, 74_171_543 + widened, 56_903_565, 56_903_565, 56_904_850]
    assert [row.training.swapping for row in rows.values()] == [False, True, False, True, True]
    assert [row.training.equivariance_weight > 0 for row in rows.values()] == [True, False, True, False, False]
    assert rows["hpd"] == hpd_core.recipe("thesis") == ablations(hpd_core.recipe("thesis-pd"))["hpd"]
    training = hpd_core.recipe("thesis").training
    assert (training.learning_rate, training.batch_size, training.hierarchy_weight) == (0.001, 32, 0.1)


def gaussian_by_hand(mean, covariance, size):
    """Eq. 3.7 at each pixel."""
    centres = [(2 * k + 1) / size - 1 for k in range(size)]
    offsets = (np.array([x, y]) - mean for y in centres for x in centres)
    return np.array([math.exp(-0.5 * one @ np.linalg.inv(covariance) @ one) for one in offsets]).reshape(size, size)


def test_eq_3_7_moments_of_a_map():
    weights = torch.tensor([[3.0, 0], [0, 1]])  # at (-0.5, -0.5) and (0.5, 0.5)
    part = Gaussians.from_logits(weights.log()[None, None], moment_basis(2))
    assert part.mean.flatten().tolist() == pytest.approx([-0.25, -0.25])
    assert part.moments.flatten().tolist() == pytest.approx([0.1885, 0.1875, 0.1885])  # 0.001 keeps it drawable


@pytest.mark.parametrize("levels", [1, 2, 3])
def test_eq_3_7_to_3_10_and_3_14_blobs_colours_and_each_levels_maximum(levels):
    random, model = np.random.default_rng(levels), PartModel(TINY.changed(levels=levels).shape)
    parts, picture = len(model.tree), random.random((3, 16, 16))
    means, roots = random.uniform(-0.6, 0.6, (parts, 2)), random.normal(0, 0.2, (parts, 2, 2))
    covariances = roots @ roots.mT + 0.02 * np.eye(2)
    maps = [gaussian_by_hand(*part, 16) for part in zip(means, covariances, strict=True)]
    colours = [[(channel * one).sum() / one.sum() for channel in picture] for one in maps]
    blobs = [np.multiply.outer(colour, one) for colour, one in zip(colours, maps, strict=True)]
    expected = [np.max(blobs[(2**r - 1) * 2 : (2 ** (r + 1) - 1) * 2], axis=0) for r in range(levels)]

    moments = covariances.reshape(-1, 4)[:, [0, 1, 3]]
    found = Gaussians(*(torch.tensor(one[None]).float() for one in (means, moments)))
    drawn, colour = model.describe(found, torch.tensor(picture[None]).float())
    np.testing.assert_allclose(drawn.view(parts, 16, 16), maps, atol=1e-4)
    np.testing.assert_allclose(colour[0], colours, atol=1e-4)
    np.testing.assert_allclose(model.blob_images(drawn, colour)[:, 0], expected, atol=1e-4)


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 99))
def test_eq_3_13_at_any_depth(k0, h, seed):
    mu = np.random.default_rng(seed).random((1 + (2**h - 1) * k0, 2))  # from 0 to 1, and counted from 1
    expected = sum(
        ((mu[(2 ** (r - 1) - 1) * k0 + s] - mu[(2**r - 1) * k0 + 2 * s - which]) ** 2).sum()
        for r in range(1, h)
        for s in range(1, 2 ** (r - 1) * k0 + 1)
        for which in (1, 0)
    )
    points = torch.tensor(2 * mu[1:] - 1).expand(3, -1, -1)
    assert summed_hierarchy_loss(points, PartTree(k0, h)).item() == pytest.approx(expected)


def vgg_by_hand(weights, picture):
    features = (picture - np.reshape([0.485, 0.456, 0.406], (3, 1, 1))) / np.reshape([0.229, 0.224, 0.225], (3, 1, 1))
    for layer in range(23):
        if layer in (4, 9, 16):
            features = np.max([features[:, y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)
        elif (kernel := weights.get(f"features.{layer}.weight")) is not None:
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(features, [(0,), (1,), (1,)]), (3, 3), (1, 2))
            sums = np.tensordot(kernel, windows, [(1, 2, 3), (0, 3, 4)])
            features = (sums + weights[f"features.{layer}.bias"][:, None, None]).clip(0)
        elif layer in (3, 8, 15, 22):
            yield features


def test_eq_3_11_and_3_15_pixel_and_perceptual_terms_averaged_over_levels(vgg_folder):
    weights, (target, *levels) = read_vgg(vgg_folder), np.random.default_rng(0).random((3, 3, 16, 16), np.float32)
    losses = Reconstruction(weights)(torch.tensor(np.array(levels))[:, None], torch.tensor(target)[None])
    pairs = [
        pair for one in levels for pair in zip(vgg_by_hand(weights, one), vgg_by_hand(weights, target), strict=True)
    ]
    assert losses["pixels"].item() == pytest.approx(np.mean([(one - target) ** 2 for one in levels]))
    assert losses["perceptual"].item() == pytest.approx(sum(abs(a - b).mean() for a, b in pairs) / 2, rel=0.01)


def test_eq_3_12_is_met_by_parts_that_move_with_the_warp():
    def stretch_and_turn(points):
        return points @ torch.tensor([[0.0, 2], [-1, 0]]) + 0.1

    warped = Gaussians(torch.tensor([[[0.2, 0.3]]]), torch.tensor([[[0.01, 0.002, 0.03]]]))
    plain = Gaussians(torch.tensor([[[-0.2, 0.5]]]), torch.tensor([[[0.03, -0.004, 0.04]]]))
    assert equivariance_loss(plain, warped, stretch_and_turn).item() == pytest.approx(0, abs=1e-5)
    off = Gaussians(plain.mean + torch.tensor([0.6, 0.8]), plain.moments + torch.tensor([0.4, 0, 0]))
    assert equivariance_loss(off, warped, stretch_and_turn).item() == pytest.approx(1 / 2 + 0.4 / 4, abs=1e-5)


def test_eq_3_16_a_step_descends_the_weighted_sum_however_it_is_split():
    rows = torch.arange(1.0, 8)
    for at_once in (0, 2, 3, 7):
        weight = torch.nn.Parameter(torch.tensor(2.0))
        losses = Descent([weight], 0.001, 10, "constant").descend(
            lambda some, weight=weight: {"pixels": (weight * some).mean(), "hierarchy": weight**2},
            [rows],
            hpd_core.recipe("thesis").training.loss_weights,
            at_once,
        )
        assert (losses["pixels"].item(), weight.grad.item()) == pytest.approx((8, 4 + 0.1 * 4))
        assert weight.item() == pytest.approx(2 - 0.001)  # Adam's first step is as long as its rate


def test_eq_4_1_pixel_error(monkeypatch):
    model, pictures = PartModel(TINY.shape).eval(), torch.full((2, 3, 32, 32), 0.5)
    rebuilt = torch.full((2, 3, 16, 16), 0.5)
    rebuilt[1, :2, :4] = 0.7
    monkeypatch.setattr(model, "rebuild", lambda *_: rebuilt)
    assert pixel_errors(model, pictures).tolist() == pytest.approx([0, 2 * 0.2**2 / 4])


@pytest.mark.parametrize("swap", [False, True])
def test_eq_3_6_shape_comes_from_the_recoloured_target_and_colour_from_the_other_view(monkeypatch, swap):
    model, plain, seen = PartModel(TINY.shape), torch.rand(2, 3, 32, 32), {}

    def reconstruction(rebuilt, target):
        seen["target"] = target
        return {}

    task = ThesisTask(model, TINY.shape, TINY.training, reconstruction, 1, np.random.default_rng(0))
    monkeypatch.setattr(ThinPlateWarps, "views", lambda _, pictures, moved: pictures.mT)
    monkeypatch.setattr(thesis_task, "recolour", lambda pictures: 1 - pictures)
    model.encoder.register_forward_pre_hook(lambda _, inputs: seen.update(encoded=inputs[0]))
    model.appearance.register_forward_pre_hook(lambda _, inputs: seen.update(coloured=inputs[0]))
    task.losses(plain, swap)
    target, other = (plain.mT, plain) if swap else (plain, plain.mT)
    torch.testing.assert_close(seen["encoded"], torch.cat([1 - target, other]))
    torch.testing.assert_close(seen["target"], model.at_blob_size(target))
    torch.testing.assert_close(seen["coloured"].float(), model.at_blob_size(other))


@pytest.mark.parametrize(("swapping", "least", "most"), [(True, 80, 120), (False, 0, 0)])
def test_half_of_the_steps_swap(monkeypatch, swapping, least, most):
    model, swaps, training = PartModel(TINY.shape), [], TINY.changed(swapping=swapping).training
    task = ThesisTask(model, TINY.shape, training, Reconstruction(None), 1, np.random.default_rng(0))
    monkeypatch.setattr(Descent, "descend", lambda _, losses, *rest: swaps.append(losses.keywords["swap"]))
    for _ in range(200):
        task.step([], 0)
    assert least <= sum(swaps) <= most


@given(st.tuples(*[st.integers(0, 255)] * 3), st.floats(0, 1))
def test_the_hue_shift_is_that_of_hsv(colour, turn):
    hue, saturation, value = colorsys.rgb_to_hsv(*np.divide(colour, 255))
    shifted = shift_hue(torch.tensor(colour).view(1, 3, 1, 1) / 255, torch.tensor([turn]))
    assert shifted.flatten().tolist() == pytest.approx(
        colorsys.hsv_to_rgb((hue + turn) % 1, saturation, value), abs=1e-4
    )


def test_mixing_changes_black_too():
    torch.manual_seed(0)
    mixed = recolour(torch.zeros(500, 3, 1, 1))
    assert mixed.mean().item() == pytest.approx(0.125, abs=0.01) and mixed.std(dim=1).mean() > 0.04


def test_warps_are_thin_plate_splines_and_views_follow_them():
    warps, places = ThinPlateWarps(16, 3.0, CPU), pixel_grid(16)[None]
    moved = warps.draw(1, np.random.default_rng(0))
    spline = scipy.interpolate.RBFInterpolator(pixel_grid(4), moved[0], kernel="thin_plate_spline")
    np.testing.assert_allclose(warps.to_picture(places, moved)[0], spline(places[0]), atol=1e-4)
    coordinates = (3 * pixel_grid(96)).T.reshape(1, 2, 96, 96)
    np.testing.assert_allclose(warps.views(coordinates, moved)[0].flatten(1).T, spline(places[0]), atol=1e-4)


def test_the_warp_is_mirrored_and_never_the_picture():
    warps, flip, places = ThinPlateWarps(8, 1, CPU), torch.tensor([-1, 1]), pixel_grid(8)[None]
    weights = np.random.default_rng(0).uniform(-1, 1, (1, 6))
    plain, mirrored = (warps.compose(weights, np.array([one]), np.zeros(1)) for one in (False, True))
    torch.testing.assert_close(warps.to_picture(places, mirrored), warps.to_picture(places * flip, plain) * flip)
    triangle = warps.to_picture(
        torch.tensor([[[0.0, 0], [0.3, 0], [0, 0.3]]]), warps.draw(500, np.random.default_rng(1))
    )
    assert (torch.linalg.det(triangle[:, 1:] - triangle[:, :1]) > 0).all()


def test_rotations_reach_sixty_degrees(monkeypatch):
    warps = ThinPlateWarps(8, 1, CPU)
    monkeypatch.setattr(warps, "_pushes", 0 * warps._pushes)
    moved = warps.to_picture(torch.tensor([[[0.5, 0]]]), warps.draw(500, np.random.default_rng(0)))
    degrees = np.angle(moved.numpy() @ [1, 1j], deg=True)
    assert (degrees.min(), degrees.max()) == pytest.approx((-60, 60), abs=1)


@pytest.mark.parametrize(("name", "swap"), list(itertools.product(["thesis", "thesis-baseline"], [False, True])))
def test_a_step_keeps_every_tensor_on_the_device(name, swap, vgg_folder):
    recipe, reconstruction = hpd_core.recipe(name), Reconstruction(read_vgg(vgg_folder)).to("meta")
    model = unallocated(recipe.shape)
    task = ThesisTask(model, recipe.shape, recipe.training, reconstruction, 1, np.random.default_rng(0))
    losses = task.losses(torch.zeros(2, 3, 128, 128, dtype=torch.uint8, device="meta"), swap)
    assert {loss.device.type for loss in losses.values()} == {"meta"}


def test_other_weights_than_vggs_are_refused(vgg_folder, tmp_path):
    with pytest.raises(InputError, match="cannot be read as VGG-16"):
        read_vgg(tmp_path)
    write_vgg(tmp_path, read_vgg(vgg_folder) | {"features.0.bias": np.zeros(3, np.float32)})
    with pytest.raises(InputError, match="other sizes"):
        read_vgg(tmp_path)


def test_settings_that_do_not_go_together_are_refused():
    with pytest.raises(InputError, match="only the thesis objective"):
        hpd_core.recipe(appearance="learned")
    with pytest.raises(InputError, match="must be one of default, thesis"):
        hpd_core.recipe("theses")
    with pytest.raises(InputError, match="limit is 256"):
        ModelSettings(roots=64, levels=3)
