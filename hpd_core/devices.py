"""Choosing where, and in what precision, torch computes."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from hpd_core.errors import InputError

SLURM_GPU_VARIABLES = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")


def choose_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU where there is one. A device that is named, or that Slurm granted, has to work."""
    granted = name == "auto" and any(os.environ.get(variable) for variable in SLURM_GPU_VARIABLES)
    if name == "auto":
        name = "cuda" if granted or torch.cuda.is_available() else "cpu"
    try:
        torch.ones(1, device=name).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        if granted:
            raise InputError(
                f"Slurm gave this job a GPU on {platform.node()}, and torch {torch.__version__} cannot use it "
                f"({cause}). Install a CUDA build of torch that suits the node's driver, or set the device to cpu."
            ) from error
        raise InputError(
            f"The device {name!r} cannot be used ({cause}). Set the device to cpu, or to one that works."
        ) from error
    return torch.device(name)


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, a copy to a GPU does not wait for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def batch_for_card(device: torch.device, bytes_each: int, most: int) -> int:
    """How many items fit in half of a GPU's memory. It depends on the card alone, not on what else is running."""
    return max(2, min(most, torch.cuda.get_device_properties(device).total_memory // 2 // bytes_each))


@contextmanager
def full_precision() -> Iterator[None]:
    """By default a GPU rounds the inputs of float32 convolutions to 10 bits, and so disagrees with a CPU."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before


def has_fast_bfloat16(device: torch.device) -> bool:
    """Without hardware for it, bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return (
        device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
