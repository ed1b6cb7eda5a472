import os
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hpd_analysis.keypoint_evaluation import evaluate, scores_json
from hpd_analysis.keypoint_scores import score_keypoints
from hpd_core.labels.labels import Labels, Place

BODY = np.array([20, 10j, -20, -10j])


def score(found, truth, names=("lefteye", "b", "righteye", "d"), kind="rigid", tested=None, leaves=None):
    labels = Labels(Path(), list(names), [Place("", "", row) for row in range(len(truth))], truth, tested)
    parts = [f"part{k}" for k in range(found.shape[-1])]
    return score_keypoints(found, parts, leaves or range(len(parts)), labels, kind)


def bodies(rows, animals=1, seed=0):
    random = np.random.default_rng(seed)
    centre = random.uniform(0, 99, (rows, animals, 1, 2)) @ [1, 1j] + 500j * np.arange(animals)[:, None]
    return centre + BODY * np.exp(2j * np.pi * random.random((rows, animals, 1)))


@pytest.mark.parametrize("kind", ["rigid", "linear"])
def test_parts_halfway_to_the_labels_map_onto_them(kind):
    truth = bodies(200)
    scores = score((truth + truth.mean(axis=-1, keepdims=True)) / 2, truth, kind=kind)
    assert scores["mapped"] < 0.01 and scores["landmark_error"] < 1e-6
    assert (scores["nearest"], scores["spread"], scores["gross"]) == pytest.approx((7.5, 0.5, 0))


def test_animals_are_paired_by_place_and_the_lost_and_surplus_are_counted():
    truth = bodies(100, 2)
    found = np.concatenate([truth[:, ::-1], truth[:, :1] + 5000], axis=1)
    found[:10, [0, 2]] = found[50:, 2] = np.nan
    scores = score(found, truth)
    assert (scores["coverage"], scores["surplus"], scores["nearest"]) == pytest.approx((0.95, 0.4, 0))


def test_eq_4_2_on_a_given_split_from_the_leaves_alone():
    truth, tested = bodies(50), np.arange(50) >= 40
    found = np.concatenate([truth, truth], axis=-1)
    truth[tested, 0, 1] += 3 + 4j
    found[..., 1] = truth[..., 1]  # not a leaf
    # One landmark in four is 5 px off, and the eyes are 40 px apart.
    assert score(found, truth, tested=tested, leaves=[4, 5, 6, 7])["landmark_error"] == pytest.approx(100 * 5 / 4 / 40)


def test_the_thesiss_regression_has_no_bias():
    found = bodies(200)[..., :1]
    scores = score(found, found + BODY, kind="linear")
    assert scores["mapped"] < 0.01 and scores["landmark_error"] > 10


def test_with_nothing_found_there_are_no_errors_to_give():
    scores = score(bodies(20) * np.nan, bodies(20))
    assert scores["coverage"] == 0 and scores_json(scores).count("null") == 5


@pytest.mark.parametrize("kind", ["rigid", "linear"])
@pytest.mark.parametrize("seed", range(4))
def test_the_figures_are_those_of_the_scorer_that_comes_with_the_public_data(tmp_path, kind, seed):
    scorer = Path(os.environ.get("HPD_DATA", tmp_path), "../tools/score_keypoints.py")
    if not scorer.exists():
        pytest.skip("HPD_DATA does not name a folder with that scorer beside it")
    random, truth = np.random.default_rng(seed), bodies(80, 1 + seed % 2, seed)
    found = truth[:, ::-1] + random.normal(0, 4, (*truth.shape, 2)) @ [1, 1j]
    for name, points, parts, rows in (("tracks", found, "wxcd", slice(None)), ("labels", truth, "abcd", slice(5, 70))):
        points[random.random(points.shape) < 0.05] = points[random.random(points.shape[:2]) < 0.05] = np.nan
        columns = pd.MultiIndex.from_product([["me"], range(points.shape[1]), list(parts), ["x", "y"]])
        table = pd.DataFrame(np.ascontiguousarray(points).view(float).reshape(80, -1), columns=columns)
        table[rows].to_hdf(tmp_path / f"{name}.h5", key="df_with_missing")
    files = tmp_path / "tracks.h5", tmp_path / "labels.h5"
    theirs = runpy.run_path(str(scorer))["score"](*files, kind, "frame", "[a-c]", (7, 8))
    ours = evaluate(*files, map=kind, only="[a-c]", skip=(7, 8))
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=6e-4)
