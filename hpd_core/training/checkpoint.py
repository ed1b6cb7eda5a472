"""Training's state on disk, so that a job that is killed goes on where it was.

It is saved on a timer: under Slurm the trainer gets no signal before SIGKILL.
"""

import io
import pickle
import time
import zipfile
from pathlib import Path
from typing import Any

import torch

from hpd_core.files import atomic_output
from hpd_core.progress import notice

INTERVAL_S = 5.0
MAX_SHARE_OF_TIME = 0.02
"""On a slow drive, saves are spaced further apart."""


class Checkpoint:
    """A state for each phase of one training. `key` stands for its settings and inputs: another's file is not used."""

    def __init__(self, path: Path, key: str) -> None:
        self._path, self._key = path, key
        self.phases: dict[str, Any] = self._stored_phases() if path.exists() else {}
        self._due_at = time.monotonic() + INTERVAL_S

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at

    def save(self, phase: str, state: dict[str, Any]) -> None:
        started, content = time.monotonic(), io.BytesIO()
        self.phases[phase] = state
        torch.save({"key": self._key, "phases": self.phases}, content)
        with atomic_output(self._path) as scratch:
            scratch.write_bytes(content.getbuffer())
        self._due_at = time.monotonic() + max(INTERVAL_S, (time.monotonic() - started) / MAX_SHARE_OF_TIME)

    def _stored_phases(self) -> dict[str, Any]:
        content = io.BytesIO(self._path.read_bytes())
        try:
            if zipfile.ZipFile(content).testzip():  # torch does not check the sums that it writes
                raise zipfile.BadZipFile
            content.seek(0)
            stored = torch.load(content, map_location="cpu", weights_only=True)
        except (zipfile.BadZipFile, pickle.UnpicklingError):
            notice(f"{self._path}: is damaged, so training starts afresh.")
            return {}
        if stored["key"] != self._key:
            notice(f"{self._path}: comes from other settings or frames, so training starts afresh.")
            return {}
        return stored["phases"]
