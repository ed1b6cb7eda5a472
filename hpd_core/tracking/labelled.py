"""A model's keypoints on some frames of a recording, such as those that have labels."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hpd_core.devices import full_precision, torch_threads
from hpd_core.errors import InputError
from hpd_core.labels.labels import Labels
from hpd_core.labels.matching import Matched
from hpd_core.model.model import Model
from hpd_core.tracking.framing import framing_for
from hpd_core.tracking.stream import estimate_all
from hpd_core.trajectory import Poses
from hpd_core.video.footage import Footage


def poses_at(model: Model, footage: Footage, frames: Sequence[int]) -> Poses:
    """A row for each of these rising frame numbers that the recording reaches. Several animals are in no order."""
    framer, footage, *_ = framing_for(model, footage)
    read = islice(footage.frames(model.manifest.settings.channels == 3, set(frames)), len(frames))
    with torch_threads(1), full_precision():
        return Poses.join(poses for poses, _ in estimate_all(model, framer, read)).moved(footage.corner)


def track_labelled(model: Model, pictures: Sequence[tuple[Footage, Matched]]) -> tuple[np.ndarray, Labels]:
    """The discovered parts' positions (rows, animals, parts), and the labels in the same order."""
    positions = []
    for footage, (labels, frames) in pictures:
        wanted, order = np.unique(frames, return_inverse=True)
        if len(position := poses_at(model, footage, wanted.tolist()).position) < len(wanted):
            raise InputError(f"{footage.path}: ends before the last frame that {labels.path} labels. Copy it again.")
        positions.append(position[order].reshape(len(order), -1, position.shape[-1]))
    return np.concatenate(positions), Labels.join([matched.labels for _, matched in pictures])
