"""A model's keypoints on the pictures that have labels."""

from collections.abc import Sequence
from dataclasses import replace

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


def track_labelled(model: Model, pictures: Sequence[tuple[Footage, Matched]]) -> tuple[np.ndarray, Labels]:
    """Positions (rows, animals, parts), and the labels in the same order."""
    positions = []
    for footage, (labels, frames) in pictures:
        wanted, order = np.unique(frames, return_inverse=True)
        framer, footage, *_ = framing_for(model, footage)
        read = zip(wanted, footage.frames(model.manifest.settings.channels == 3, set(wanted.tolist())), strict=False)
        with torch_threads(1), full_precision():
            batches = estimate_all(model, framer, (frame for _, frame in read))
            position = Poses.join(poses for poses, _ in batches).position
        if len(position) < len(wanted):
            raise InputError(f"{footage.path}: ends before the last frame that {labels.path} labels. Copy it again.")
        positions.append((position[order] + footage.corner).reshape(len(order), -1, position.shape[-1]))
    each = [matched.labels for _, matched in pictures]
    places = [place for labels in each for place in labels.places]
    return np.concatenate(positions), replace(
        each[0], places=places, position=np.concatenate([one.position for one in each])
    )
