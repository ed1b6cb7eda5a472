"""The one training loop. A task owns its networks, losses and optimisers."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from hpd_core.errors import InputError
from hpd_core.progress import progress

HISTORY_POINTS = 100


class Task(Protocol):
    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        """Learn from one batch, `done` (0 to 1) of the way through training, and return the losses by name."""


class OneCycle:
    """AdamW with a learning rate that rises and falls once."""

    def __init__(self, parameters: Iterable[nn.Parameter], peak_rate: float, steps: int) -> None:
        parameters = list(parameters)
        self._optimiser = torch.optim.AdamW(parameters, peak_rate, fused=parameters[0].device.type in ("cpu", "cuda"))
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(self._optimiser, peak_rate, steps, pct_start=0.15)

    def descend(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        self._schedule.step()


def run_training(
    task: Task, tensors: Sequence[Tensor], steps: int, batch_size: int, random: np.random.Generator, label: str
) -> dict[str, list[float]]:
    """Feed random rows of `tensors` to `task`. Returns `step`, and each loss averaged up to each of those steps."""
    history: dict[str, list[float]] = {"step": []}
    recent: list[Tensor] = []
    with progress(label, steps) as advance:
        for step in range(1, steps + 1):
            rows = torch.from_numpy(random.integers(len(tensors[0]), size=batch_size)).to(tensors[0].device)
            losses = task.step([tensor[rows] for tensor in tensors], (step - 1) / steps)
            recent.append(torch.stack(list(losses.values())).detach())
            if step % max(1, steps // HISTORY_POINTS) == 0 or step == steps:
                means = torch.stack(recent).mean(0).tolist()
                if not np.isfinite(means).all():
                    raise InputError(f"{label}: the loss stopped being a number by step {step}. Lower learning_rate.")
                for name, mean in zip(["step", *losses], [step, *means], strict=True):
                    history.setdefault(name, []).append(mean)
                recent.clear()
            advance(1)
    return history
