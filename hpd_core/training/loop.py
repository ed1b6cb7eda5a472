"""The one training loop. A task owns its networks, losses and optimisers."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from hpd_core.devices import to_device
from hpd_core.errors import InputError
from hpd_core.progress import notice, progress
from hpd_core.settings import Schedule
from hpd_core.training.checkpoint import Checkpoint

HISTORY_POINTS = 100


class Task(Protocol):
    stateful: Mapping[str, Any]
    """By name, everything that a step changes. Each has `state_dict` and `load_state_dict`."""

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        """Learn from one batch, `done` (0 to 1) of the way through training, and return the losses by name."""


class Descent:
    """Adam at a constant rate, or AdamW with one that rises and falls once."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], rate: float, steps: int, schedule: Schedule = "one-cycle"
    ) -> None:
        parameters, cycle = list(parameters), schedule == "one-cycle"
        fused = parameters[0].device.type in ("cpu", "cuda")
        self._optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.01 * cycle, fused=fused)
        self._schedule = (
            torch.optim.lr_scheduler.OneCycleLR(self._optimiser, rate, steps, pct_start=0.15)
            if cycle
            else torch.optim.lr_scheduler.ConstantLR(self._optimiser, factor=1)
        )
        self.stateful = {"optimiser": self._optimiser, "schedule": self._schedule}

    def descend(
        self,
        losses_of: Callable[..., dict[str, Tensor]],
        batch: Sequence[Tensor],
        weights: Mapping[str, float],
        at_once: int = 0,
    ) -> dict[str, Tensor]:
        """One step down the weighted sum of the batch's losses, which are worked out for `at_once` rows at a time."""
        self._optimiser.zero_grad()
        rows = len(batch[0])
        means: dict[str, Any] = {}
        pieces = math.ceil(rows / (at_once or rows))
        for piece in zip(*(tensor.tensor_split(pieces) for tensor in batch), strict=True):
            losses, share = losses_of(*piece), len(piece[0]) / rows
            torch.stack([share * weights[name] * loss for name, loss in losses.items()]).sum().backward()
            means = {name: means.get(name, 0) + share * loss.detach() for name, loss in losses.items()}
        self._optimiser.step()
        self._schedule.step()
        return means


def run_training(
    task: Task,
    tensors: Sequence[Tensor],
    steps: int,
    batch_size: int,
    random: np.random.Generator,
    label: str,
    checkpoint: Checkpoint,
) -> dict[str, list[float]]:
    """Feed random rows of `tensors` to `task`, going on from whatever `checkpoint` holds under `label`.

    Returns `step`, and each loss averaged up to each of those steps.
    """
    device, done = tensors[0].device, 0
    history: dict[str, list[float]] = {"step": []}
    recent: list[Tensor] = []
    if state := checkpoint.phases.get(label):
        done, history, recent = state["step"], state["history"], [losses.to(device) for losses in state["recent"]]
        for name, part in task.stateful.items():
            part.load_state_dict(state["task"][name])
        _set_random_state(state["random"], random, device)
        notice(f"{label}: resuming after step {done} of {steps}")
    with progress(label, steps, done) as advance:
        for step in range(done + 1, steps + 1):
            rows = to_device(random.integers(len(tensors[0]), size=batch_size), device)
            losses = task.step([tensor[rows] for tensor in tensors], (step - 1) / steps)
            recent.append(torch.stack(list(losses.values())).detach())
            recording, saving = step % max(1, steps // HISTORY_POINTS) == 0, checkpoint.due
            # Reading a loss makes a GPU wait, so it is not done at every step.
            if recording or saving or step == steps:
                means = torch.stack(recent).mean(0).tolist()
                if not np.isfinite(means).all():
                    raise InputError(f"{label}: the loss turned NaN by step {step}. Lower learning_rate.")
            if recording or step == steps:
                for name, mean in zip(["step", *losses], [step, *means], strict=True):
                    history.setdefault(name, []).append(mean)
                recent.clear()
            if saving or step == steps:
                parts = {name: part.state_dict() for name, part in task.stateful.items()}
                progress_so_far = {"step": step, "history": history, "recent": recent}
                checkpoint.save(label, progress_so_far | {"task": parts, "random": _random_state(random, device)})
            advance(1)
    return history


def _random_state(random: np.random.Generator, device: torch.device) -> tuple[str, Tensor]:
    """NumPy decides the order of the data and the warps; torch, the noise."""
    noise = torch.get_rng_state() if device.type == "cpu" else torch.get_device_module(device).get_rng_state(device)
    return json.dumps(random.bit_generator.state), noise


def _set_random_state(state: tuple[str, Tensor], random: np.random.Generator, device: torch.device) -> None:
    random.bit_generator.state = json.loads(state[0])
    if device.type == "cpu":
        torch.set_rng_state(state[1])
    else:
        torch.get_device_module(device).set_rng_state(state[1], device)
