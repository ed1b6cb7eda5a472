"""What a released hpd stored opens in this one, with the same meaning. A folder here is never changed."""

from pathlib import Path

import numpy as np
import pytest

import hpd_core
from hpd_analysis.classifying.classifier import load_classifier
from hpd_analysis.predictions import Predictions
from hpd_core.trajectory_file import read_trajectory
from hpd_workflow.project import Project


@pytest.fixture(params=["version1", "version2", "version3"])
def dataset(request):
    return Project.read(Path(__file__).with_name(request.param)).datasets["simulated"]


def test_the_model_still_gives_the_trajectory(dataset, tmp_path):
    (recording,) = dataset.recordings
    stored = read_trajectory(dataset.trajectory(recording))
    again = read_trajectory(hpd_core.track(dataset.model, recording.video, tmp_path / "a.h5", arena=recording.arena))
    assert (again.skeleton.fingerprint, again.skeleton.names) == (stored.skeleton.fingerprint, stored.skeleton.names)
    assert (again.poses.found == stored.poses.found).all() and stored.poses.found.mean() > 0.9
    assert np.nanmean(abs(again.poses.position - stored.poses.position)) < 0.1
    assert again.skeleton.named == stored.skeleton.named
    np.testing.assert_allclose(again.poses.named, stored.poses.named, atol=0.1)


@pytest.mark.parametrize("dataset", ["version1", "version3"], indirect=True)
def test_the_classifier_still_gives_the_predictions(dataset):
    (recording,) = dataset.recordings
    again = load_classifier(dataset.classifier).predict(read_trajectory(dataset.trajectory(recording)))
    stored = Predictions.load(dataset.predictions(recording))
    np.testing.assert_allclose(again.probabilities, stored.probabilities, atol=0.01)
    assert (again.called == stored.called).mean() > 0.99 and stored.called.any()
