from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from hpd_analysis.annotations import Annotations, Bout
from hpd_analysis.classifier import Classifier
from hpd_analysis.evaluation import AnnotatedRecording, fit_and_evaluate, score, split
from hpd_analysis.features import Features, compute_features
from hpd_analysis.predictions import Predictions
from hpd_analysis.settings import BehaviorSettings
from hpd_analysis.trees import Trees
from hpd_core import InputError
from hpd_core.simulation import simulate_motion
from support import true_trajectory


def annotated(seed, seconds=40, animal=""):
    motion = simulate_motion(seconds, seed)
    annotations = Annotations(Path("a.csv"), [Bout(*bout) for bout in motion.bouts()])
    return AnnotatedRecording(f"r{seed}", animal, compute_features(true_trajectory(motion)), annotations)


@pytest.fixture(scope="module")
def evaluation():
    return fit_and_evaluate([annotated(seed) for seed in range(3)], BehaviorSettings())


def test_known_behaviours_are_found_in_unseen_recordings(evaluation):
    assert evaluation.held_out_unit == "recordings"
    assert {one.behavior for one in evaluation.scores if one.f1 > 0.9} == {"groom", "rear", "rest", "walk"}


@pytest.mark.parametrize("count", [1, 3])
def test_labels_that_can_only_be_memorised_score_at_chance(count):
    """Slow noise lets a classifier look up any frame whose neighbours it trained on."""
    random, time, recordings = np.random.default_rng(0), np.arange(4000) / 10, []
    for name in range(count):
        values = gaussian_filter1d(random.normal(size=(4000, 12)), 15, axis=0)
        bouts = [Bout(start, start + 4, random.choice(["a", "b"])) for start in range(0, 400, 4)]
        features = Features(time, values, np.ones(4000, bool), "abc")
        recordings.append(AnnotatedRecording(str(name), "", features, Annotations(Path(), bouts)))
    for one in fit_and_evaluate(recordings, BehaviorSettings()).scores:
        assert one.average_precision < one.chance + 0.12


def test_blocks_of_one_recording_are_kept_apart_and_all_tested():
    recording = annotated(0)
    unit, folds = split([recording], gap_s=3)
    assert unit == "blocks of time" and (sum(fold.test[0] for fold in folds) == 1).all()
    time = recording.features.time
    assert min(abs(time[fold.train[0], None] - time[fold.test[0]]).min() for fold in folds) >= 3


def test_an_animals_recordings_are_held_out_together():
    unit, folds = split([annotated(seed, 2, animal) for seed, animal in enumerate(["m1", "m2", "M1"])], gap_s=3)
    assert unit == "animals"
    assert [[mask.all() for mask in fold.test] for fold in folds] == [[True, False, True], [False, True, False]]


def test_trees_learn_from_values_and_from_their_absence():
    values = np.random.default_rng(0).normal(size=(2000, 2))
    values[::4, 1] = np.nan
    trees = Trees.grow(values, (values[:, 0] > 1) | np.isnan(values[:, 1]), seed=0)
    assert trees.probability(np.array([[0, 2, 0], [0, 0, np.nan]])).tolist() == pytest.approx([0, 1, 1], abs=0.05)


def test_a_behaviour_seen_in_one_recording_alone_scores_as_missed_but_is_not_reported_as_absent():
    first, second = annotated(0, 10), annotated(1, 10)
    first.annotations.bouts.append(Bout(2, 3, "jump"))
    evaluation = fit_and_evaluate([first, second], BehaviorSettings())
    scores = {one.behavior: one for one in evaluation.scores}
    assert (evaluation.probabilities["r0"][:, list(scores).index("jump")] > 0.5).sum() == pytest.approx(30, abs=5)
    assert (scores["jump"].recall, scores["jump"].annotated_s) == (0, pytest.approx(1))


def test_scores_by_hand():
    one = score("a", np.array([1, 1, 1, 0, 0], bool), np.array([0.9, 0.4, 0.3, 0.6, 0.1]), np.full(5, 0.5))
    assert one[1:] == pytest.approx((1 / 2, 1 / 3, 2 / 5, (1 + 2 / 3 + 3 / 4) / 3, 3 / 5, 1.5, 2.5))


def test_a_saved_classifier_gives_the_same_answers_for_its_own_keypoints_only(evaluation, tmp_path):
    evaluation.classifier.save(tmp_path, ["r0"], evaluation.held_out_unit, evaluation.scores)
    features, loaded = annotated(7).features, Classifier.load(tmp_path)
    np.testing.assert_array_equal(loaded.probabilities(features), evaluation.classifier.probabilities(features))
    with pytest.raises(InputError, match="comes from model other"):
        loaded.probabilities(replace(features, keypoints="other"))


def test_a_classifier_that_holds_other_objects_is_refused(evaluation, tmp_path):
    evaluation.classifier.save(tmp_path, ["r0"], evaluation.held_out_unit, evaluation.scores)
    np.savez(tmp_path / "detectors.npz", *[np.array([print])] * 4)
    with pytest.raises(InputError, match="not a whole hpd classifier"):
        Classifier.load(tmp_path)


def test_a_pause_in_the_recording_is_no_part_of_any_bout():
    predictions = Predictions(np.array([0, 0.1, 0.3, 0.4, 300, 300.1]), ["groom"], np.ones((6, 1)))
    assert predictions.bouts() == [(0, 0.5, "groom"), (300, 300.2, "groom")]
    assert predictions.totals() == [("groom", 0.7, 0.7, 1, 2)]


def test_time_without_the_animal_is_no_behaviour_and_no_absence_of_one(tmp_path):
    probabilities = np.array([[0.9], [0.5], [np.nan], [0.7], [0.2]])
    Predictions(np.arange(5) / 2, ["=walk"], probabilities).save(tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert (lines[0], lines[1], lines[3]) == ("frame,time,'=walk,'=walk_probability", "0,0.0,1,0.9", "2,1.0,,")
    predictions = Predictions.load(tmp_path / "a.csv")
    assert predictions.bouts() == [(0, 1, "=walk"), (1.5, 2, "=walk")]
    assert predictions.totals() == [("=walk", 1.5, 2.0, 0.75, 2)]
