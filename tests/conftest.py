import pytest
from hypothesis import settings

import hpd_core
from support import film

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """Three annotated recordings. The shared model has seen the first alone."""
    folder = tmp_path_factory.mktemp("mice")
    return [film(folder / f"mouse{seed}.mp4", 24, seed) for seed in range(3)]


@pytest.fixture(scope="session")
def model(films, tmp_path_factory):
    training = hpd_core.TrainingSettings(steps=600, frames=500)
    return hpd_core.train(films[0].video, tmp_path_factory.mktemp("trained") / "model", training=training, device="cpu")


@pytest.fixture(scope="session")
def tracked(films, model, tmp_path_factory):
    """The trajectory file of the second recording."""
    return hpd_core.track(model, films[1].video, tmp_path_factory.mktemp("tracked") / "mouse1.h5", device="cpu")
