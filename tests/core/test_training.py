import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import hpd_core
from hpd_core import InputError, ModelSettings, TrainingSettings
from hpd_core.localisation.body import Body
from hpd_core.model.gaussians import pixel_grid
from hpd_core.model.manifest import Manifest
from hpd_core.model.model import Networks
from hpd_core.recipes import Recipe
from hpd_core.simulation import Rig
from hpd_core.training.body_plan import plan_body
from hpd_core.training.camera import Camera
from hpd_core.training.extraction import choose_diverse, extract_frames, frames_per_recording
from hpd_core.training.finder_task import FinderTask
from hpd_core.training.frame_set import FrameSet, usable_frames
from hpd_core.training.heading import find_head_ends
from hpd_core.training.limb_task import LimbTask
from hpd_core.training.losses import distance_to_polygon
from hpd_core.training.part_task import DISTORTION, PartTask
from hpd_core.training.reconstruction import Reconstruction
from hpd_core.training.splines import ThinPlateSpline
from hpd_core.training.stage import Stage
from hpd_core.training.views import Warps, sample_at
from hpd_core.video.inputs import open_footage
from support import film

QUICK = TrainingSettings(steps=20, frames=60)
ELLIPSE = 0.7 * np.cos(np.linspace(0, 2 * np.pi, 48)) + 0.3j * np.sin(np.linspace(0, 2 * np.pi, 48))


@given(st.integers(50, 5000), st.integers(1, 3000))
def test_frames_are_bounded_and_shared_equally(total, recordings):
    shares = frames_per_recording(total, recordings)
    assert (len(shares), sum(shares)) == (recordings, total) and max(shares) - min(shares) <= 1


def test_rare_postures_are_chosen_over_a_long_sleep():
    random = np.random.default_rng(0)
    crops = random.normal(0, 0.01, (1000, 1, 32, 32))
    crops[:30] += random.random((30, 1, 4, 4)).repeat(8, 2).repeat(8, 3)
    chosen = choose_diverse(crops, 100)
    assert len(set(chosen)) == 100 and set(range(30)) <= set(chosen)


@pytest.mark.parametrize("timed", [True, False])
def test_the_head_end_is_found_by_movement_or_by_shape(films, tmp_path, timed):
    extract_frames(open_footage(films[0].video), Recipe(), 300).save(tmp_path / "frames.npz")
    frames = FrameSet.load(tmp_path / "frames.npz")
    speed = frames.speed if timed else frames.speed * np.nan
    ends = find_head_ends(torch.from_numpy(frames.contrast).float(), frames.elongation, speed, False)
    walking = (films[0].motion.behavior[frames.frames] == 0) & (abs(frames.speed) > 0.5) & (ends.side != 0)
    assert ends.cue == ("movement" if timed else "shape") and walking.sum() > 80
    assert (ends.side[walking] == np.sign(frames.speed[walking])).all()


@given(st.integers(0, 1000))
def test_a_views_points_are_traced_back_to_the_crop(seed):
    coordinates = (2 * pixel_grid(128)).T.reshape(1, 2, 128, 128)
    warps = Warps(DISTORTION, 16, torch.device("cpu"))
    weights, _ = warps.draw(1, np.random.default_rng(seed))
    seen = sample_at(coordinates, warps.places(weights), 2.0).mT
    central = pixel_grid(16).norm(dim=-1) < 0.9
    torch.testing.assert_close(seen[:, central], warps.to_crop(pixel_grid(16)[None, central], weights))


def test_distance_to_a_square():
    square = torch.tensor([[[0.0, 0], [2, 0], [2, 2], [0, 2]]])
    distances = distance_to_polygon(torch.tensor([[[1, 0.5], [-1, 1], [5, 6]]]), square)
    assert distances[0].tolist() == pytest.approx([0.5, 1, 5], abs=1e-3)


def test_an_affine_warp_is_followed_exactly_and_does_not_bend():
    torch.manual_seed(0)
    anchors, places, matrix = torch.rand(9, 2), torch.rand(20, 2), torch.rand(2, 2)
    spline = ThinPlateSpline(anchors, slack=0.003)
    moved = anchors @ matrix + 1
    torch.testing.assert_close(spline(places) @ moved, places @ matrix + 1, atol=1e-4, rtol=0)
    assert abs(spline.energy(moved[None])) < 1e-2 < spline.energy(anchors[None] ** 2)


@pytest.mark.parametrize(
    "changes",
    [{"roots": 1, "levels": 4}, {"roots": 12, "levels": 1}, {"animals": 3}, {"view": "side"}, {"view": "fixed"}],
    ids=str,
)
def test_training_steps_keep_every_tensor_on_the_device(changes):
    """`meta` refuses to mix with CPU tensors, as a GPU does."""
    shape, random, meta = hpd_core.recipe(**changes).shape, np.random.default_rng(0), torch.device("meta")
    body = None if shape.view == "fixed" else Body(50, 20, -100, 500, 180)
    networks, crops = Networks(shape, body).to(meta), torch.zeros(4, 3 if body else 1, 96, 96, device=meta)
    stage = body and Stage(crops[:, :1], body, shape, 1.0)
    common = QUICK, Reconstruction(None), random
    if shape.view == "top":
        plan = plan_body(ELLIPSE[None], shape.tree)
        task = PartTask(networks.parts, Camera(shape, stage, meta), plan, torch.ones(1, 64, 64), *common)
        losses = task.step([crops, torch.zeros(4, 48, 2, device=meta)], 0)
    else:
        task = LimbTask(networks.parts, Camera(shape, stage, meta), torch.zeros(len(shape.tree), 2), *common)
        losses = task.step([crops, crops, torch.zeros(4, 3, 64, 64, device=meta)], 0)
    if body:
        task = FinderTask(networks.finder, stage, shape.view == "side", 20, meta)
        losses |= task.step([crops[:, :2], *torch.ones(2, 4, device=meta)], 0)
    assert {loss.device.type for loss in losses.values()} == {"meta"}


def test_the_seed_decides_the_weights(films, tmp_path):
    def fingerprint(name, seed):
        training = TrainingSettings(steps=20, frames=60, seed=seed)
        return Manifest.read(
            hpd_core.train(films[0].video, tmp_path / name, training=training, device="cpu")
        ).fingerprint

    assert fingerprint("a", 0) == fingerprint("b", 0) != fingerprint("c", 1)


def test_frames_come_from_every_recording_that_shows_the_animal(films, tmp_path):
    empty = film(tmp_path / "empty.mp4", 2, 0, Rig(56, fur=190))
    model = hpd_core.train([films[0].video, empty.video, films[1].video], tmp_path / "model", training=QUICK)
    assert Manifest.read(model).training["recordings"] == [
        {"path": str(one.video), "arena": None, "frames": 20} for one in films[:2]
    ]


def test_a_light_animal_among_dark_ones_is_trained_on_in_their_shades():
    def frames(floor, fur):
        crops = np.full((20, 1, 4, 4), fur, np.uint8)
        return FrameSet("a", Body(50, 20, fur - floor, 500, floor), np.arange(20), crops)

    body, usable = usable_frames([frames(200, 50), frames(55, 205), frames(200, 50)], ModelSettings())
    assert (body.shades(FrameSet.join(body, usable).crops.astype(float)) == 1).all() and len(usable) == 3


def test_an_empty_arena_gives_no_model(tmp_path):
    with pytest.raises(InputError, match="found in 0 frames"):
        hpd_core.train(film(tmp_path / "empty.mp4", 2, 0, Rig(56, fur=190)).video, tmp_path / "model")
    assert not (tmp_path / "model").exists()
