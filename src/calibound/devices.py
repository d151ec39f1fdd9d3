"""Where torch computes, and in which precision."""

import platform

import torch

from calibound.errors import InputError, suggest

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def choose_device(name: str) -> torch.device:
    """Return the device called `name`; `auto` is the first of CUDA, MPS and the CPU."""
    if name == "cpu":
        return torch.device(name)
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "auto":
        return torch.device(next(kind for kind, found in present.items() if found))
    if name not in present:
        raise InputError(f"There is no device {name!r}. {suggest(name, ['auto', *present])}")
    if not present[name]:
        raise InputError(
            f"`device` is {name}, but torch {torch.__version__} finds none on {platform.node()}. "
            "Set `device` to auto or cpu; on a cluster, set `gpu` to true to ask for one."
        )
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Say whether `device` multiplies in bfloat16 natively. Emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Torch cannot tell which Apple processors have it. For x86 oneDNN's answer includes emulation.
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def gains_from_fixed_point(device: torch.device) -> bool:
    """Say whether our 16-bit integer products, which use one thread, beat float32 on `device`."""
    alone = device.type == "cpu" and torch.get_num_threads() == 1
    return alone and torch.backends.cpu.get_cpu_capability() == "AVX2" and not has_bfloat16(device)


def choose_precision(name: str, device: torch.device) -> str:
    """Return `float32` or `bfloat16`; `auto` is bfloat16 where `device` has it."""
    if name == "auto":
        return "bfloat16" if has_bfloat16(device) else "float32"
    if name not in PRECISIONS:
        raise InputError(f"There is no precision {name!r}. {suggest(name, ['auto', *PRECISIONS])}")
    if name == "bfloat16" and not has_bfloat16(device):
        raise InputError(
            f"`precision` is bfloat16, but the {device.type} device of {platform.node()} has no "
            "bfloat16 arithmetic that torch can use. Set `precision` to auto or float32."
        )
    return name
