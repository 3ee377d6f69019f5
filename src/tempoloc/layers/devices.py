"""Where to compute, and how precisely."""

import os
from contextlib import AbstractContextManager, nullcontext

import torch

from tempoloc.core.errors import TempolocError


def device_named(name: str) -> torch.device:
    """'auto' is CUDA, then Apple's MPS, then the CPU. Under torchrun, each process takes its own GPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, number = name.lower().partition(":")
    if kind == "auto":
        kind = next(kind for kind, count in counts.items() if count)
    if kind not in counts or not (number or "0").isdecimal():
        raise TempolocError(f"--device is auto, cpu, cuda, cuda:N or mps, and not '{name}'.")
    if int(number or 0) >= counts[kind]:
        raise TempolocError(f"There is no device '{name}': torch finds {counts[kind]} of that kind. Use --device auto.")
    if kind != "cuda":
        return torch.device(kind)
    return torch.device(kind, int(number or os.environ.get("LOCAL_RANK", "0")) % counts[kind])


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Where that is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def reduced_precision(device: torch.device) -> AbstractContextManager[object]:
    """Inside this, matrix products are in bfloat16 if that is faster. It has float32's range, so nothing overflows."""
    return torch.autocast(device.type, torch.bfloat16) if has_bfloat16(device) else nullcontext()
