"""Keypoint error on the open-field mouse, for three seeds, beside an ellipse. docs/benchmarks.md has the method."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import data

import hpd_core
from hpd_core.localisation.locator import Locator
from hpd_core.localisation.scene import survey
from hpd_core.video.inputs import open_footage

BLOCKS = 5


def points_in(table):
    """(frames, keypoints) complex."""
    return table.xs("x", axis=1, level=-1).to_numpy(float) + 1j * table.xs("y", axis=1, level=-1).to_numpy(float)


def score(found, labels):
    covered = np.isfinite(found).all(axis=1)
    found, labels = found[covered], labels[covered]
    centre = found.mean(axis=1, keepdims=True)
    shape, wanted = found - centre, labels - centre
    block, errors = np.arange(len(found)) * BLOCKS // len(found), np.empty(labels.shape)
    for held_out in (block == number for number in range(BLOCKS)):
        penalty = (~held_out).sum() ** 0.25 * np.eye(shape.shape[1])
        padded = np.pad(wanted[~held_out], ((0, len(penalty)), (0, 0)))
        weights = np.linalg.lstsq(np.vstack([shape[~held_out], penalty]), padded)[0]
        errors[held_out] = abs(shape[held_out] @ weights - wanted[held_out])
    size = np.median(labels.std(axis=1))
    return {
        "mapped": errors.mean(),
        "nearest": np.mean([abs(found.T - label).mean(axis=1).min() for label in labels.T]),
        "gross": (errors.mean(axis=1) > size / 2).mean(),
        "spread": np.median(found.std(axis=1)) / size,
        "coverage": covered.mean(),
    }


def ellipse_ends(recording, labels):
    """The ends of the silhouette's long axis. The labels tell it which is the head, a help that hpd does not get."""
    footage = open_footage(recording)
    scene = survey(footage)
    locator, ends = Locator(scene, 1.35, 64), []
    for frame, forward in zip(footage.frames(), labels[:, 0] - labels[:, -1], strict=True):
        seen = locator.find(locator.reduce(frame.picture))
        length = np.sqrt(seen.relative_area * scene.body.length * scene.body.width * seen.elongation)
        ends.append(seen.centre + seen.axis * np.sign((forward / seen.axis).real) * length * np.array([0.5, -0.5]))
    return np.array(ends)


def main():
    video, stills = data("openfield/videos/*.mp4"), data("openfield/labeled-data/*")
    people = pd.read_csv(data("openfield/labeled-data/*/CollectedData_*.csv"), header=[0, 1, 2], index_col=0)
    references = {
        "stills, people": (stills, points_in(people.sort_index())),
        "video, DeepLabCut": (video, points_in(pd.read_hdf(data("formats/tracks/m3v1mp4DLC_*.h5")))),
    }
    rows = {(name, "ellipse"): score(ellipse_ends(*pair), pair[1]) for name, pair in references.items()}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(3):
            model = hpd_core.train(video, Path(scratch, str(seed)), training=hpd_core.TrainingSettings(seed=seed))
            for name, (recording, labels) in references.items():
                table = hpd_core.load(hpd_core.track(model, recording, Path(scratch, "track.h5")))
                rows[name, f"hpd, seed {seed}"] = score(points_in(table), labels)
    print(pd.DataFrame(rows).T.sort_index().round(3).to_string())


if __name__ == "__main__":
    main()
