"""The simulated animal as a recording in memory, for machines with no video library."""

from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from hpd_core.simulation.motion import FRAME_RATE, Motion
from hpd_core.simulation.rendering import Rig, render
from hpd_core.video.footage import Footage, Frame, spread_indices


class SimulatedFootage(Footage):
    def __init__(self, motion: Motion, rig: Rig, seed: int) -> None:
        self.path, self.size = Path("simulated"), rig.size
        self._pictures = list(render(motion, rig, seed))

    @property
    def expected_frames(self) -> int:
        return len(self._pictures)

    @property
    def duration(self) -> float:
        return len(self._pictures) / FRAME_RATE

    def _stored_frames(self, colour: bool, only: Container[int] | None) -> Iterator[Frame]:
        for index, picture in enumerate(self._pictures):
            if only is None or index in only:
                yield Frame(index / FRAME_RATE, np.dstack([picture] * 3) if colour else picture)

    def _stored_sample(self, count: int, colour: bool) -> Iterator[np.ndarray]:
        frames = self._stored_frames(colour, set(spread_indices(len(self._pictures), count)))
        return (picture for _, picture in frames if picture is not None)
