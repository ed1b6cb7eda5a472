import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hpd_core import InputError, ModelSettings
from hpd_core.model.gaussians import MIN_VARIANCE, Gaussians, blob_image, colours, moment_basis, pixel_grid
from hpd_core.model.manifest import fingerprint_of
from hpd_core.model.model import Model, Networks, save_model, weights_of
from hpd_core.model.version1 import HeadingNet
from hpd_core.part_tree import PartTree

CPU = torch.device("cpu")


@given(st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.floats(-0.008, 0.008))
def test_a_drawn_gaussian_gives_back_its_moments(x, y, xy):
    basis, part = moment_basis(48), Gaussians(torch.tensor([[[x, y]]]), torch.tensor([[[0.02, xy, 0.01]]]))
    again = Gaussians.from_logits(part.draw(basis).log().view(1, 1, 48, 48), basis)
    torch.testing.assert_close(again.mean, part.mean, atol=1e-4, rtol=0)
    floor = torch.tensor([MIN_VARIANCE, 0, MIN_VARIANCE])
    torch.testing.assert_close(again.moments, part.moments + floor, atol=1e-4, rtol=0)


def test_a_part_takes_the_colour_under_it_and_paints_with_it():
    picture = torch.where(pixel_grid(32)[:, 0] < 0, 0.2, 0.9).view(1, 1, 32, 32)
    parts = Gaussians(pixel_grid(32)[None, [32 * 16 + 6, 32 * 16 + 25]], torch.tensor([[[0.01, 0, 0.01]] * 2]))
    blobs = parts.draw(moment_basis(32))
    colour = colours(blobs, picture)
    assert colour.flatten().tolist() == pytest.approx([0.2, 0.9], abs=1e-4)
    assert blob_image(blobs, colour).view(32, 32)[16, [6, 25]].tolist() == pytest.approx([0.2, 0.9], abs=1e-4)


@given(st.integers(1, 8), st.integers(1, 5))
def test_every_inner_part_has_two_children_named_after_it(roots, levels):
    tree = PartTree(roots, levels)
    assert len(set(tree.names)) == len(tree) == len(tree.parents)
    for part, name in enumerate(tree.names):
        children = [tree.names[child] for child, parent in enumerate(tree.parents) if parent == part]
        assert children == ([] if part >= tree.leaves.start else [name + "a", name + "b"])


def test_half_a_turn_reverses_the_heading():
    torch.manual_seed(0)
    network, crops = HeadingNet(1).eval(), torch.rand(3, 1, 96, 96)
    torch.testing.assert_close(network(crops.flip(-2, -1)), -network(crops))


def test_a_deep_tree_gives_a_picture_per_level():
    parts, crops = Networks(ModelSettings(roots=2, levels=4), None).parts, torch.rand(3, 1, 64, 64)
    assert parts.decode(parts.blob_images(*parts.describe(parts.locate(crops), crops))).shape == (4, 3, 1, 32, 32)


def test_saving_over_a_model_keeps_the_earlier_one(model, tmp_path):
    shutil.copytree(model, tmp_path / "model")
    first = Model.load(model, CPU)
    (tmp_path / "model/model.json").unlink()  # as Snakemake does if the job is cancelled as it ends
    save_model(tmp_path / "model", first.manifest, {"weights.safetensors": weights_of(first.networks)})
    assert [path.name for path in tmp_path.iterdir()] == ["model"]

    other = weights_of(Networks(ModelSettings(), first.manifest.body))
    save_model(
        tmp_path / "model", replace(first.manifest, fingerprint=fingerprint_of(other)), {"weights.safetensors": other}
    )
    assert not Model.load(tmp_path / "model", CPU).skeleton.rest_pose.any()
    np.testing.assert_array_equal(
        Model.load(tmp_path / "model.previous1", CPU).skeleton.rest_pose, first.skeleton.rest_pose
    )


def test_a_folder_of_other_files_is_not_replaced(model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an hpd model"):
        save_model(tmp_path, Model.load(model, CPU).manifest, {})
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_damaged_weights_and_later_formats_are_refused(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "weights.safetensors").write_bytes((model / "weights.safetensors").read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(InputError, match="not a whole hpd model"):
        Model.load(copy, CPU)
    (copy / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="version 99"):
        Model.load(copy, CPU)
