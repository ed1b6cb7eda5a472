"""Choosing where, and in what precision, torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hpd_core.errors import InputError


def choose_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU where there is one. A device that is named has to work."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Choose auto, cpu or cuda.") from error
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Without hardware for it, bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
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
