"""This machine's GPUs and what can go wrong with them, as far as that needs no torch."""

import os
import platform
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from calibound.errors import InputError

LEAST_DRIVER = {12: 525, 13: 580}  # by the major version of CUDA
OLDER_BUILD = (
    "Install the builds of torch and torchvision for CUDA 12.6 (cu126), which run on driver 525 or "
    "later and on GPUs from Maxwell to Hopper; pytorch.org/get-started/locally gives the command"
)
_GRANTS = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS")
_FULL = ("out of memory", "alloc_failed")


class Gpu(NamedTuple):
    """A GPU. `address` selects it in $CUDA_VISIBLE_DEVICES."""

    address: str
    name: str
    driver: str
    megabytes: int

    @property
    def jobs(self) -> int:
        """How many jobs share it. A second one computes while the first reads its rows."""
        return 2 if self.megabytes >= 8000 else 1


def nvidia_gpus() -> list[Gpu]:
    """List the GPUs that NVIDIA's driver shows this process, even if torch cannot use them."""
    query = ["--query-gpu=uuid,name,driver_version,memory.total", "--format=csv,noheader,nounits"]
    try:
        listing = subprocess.run(["nvidia-smi", *query], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    rows = (line.split(", ") for line in listing.stdout.splitlines())
    found = [Gpu(row[0], row[1], row[2], int(row[3]) if row[3].isdigit() else 0) for row in rows]
    if (shown := os.environ.get("CUDA_VISIBLE_DEVICES")) is None or not found:
        return found
    smallest = min(found, key=lambda gpu: gpu.megabytes)  # CUDA numbers them in an order of its own
    addresses = [a for a in shown.split(",") if a.isdigit() or a.startswith(("GPU-", "MIG-"))]
    return [smallest._replace(address=address) for address in addresses]


def local_gpus() -> list[Gpu]:
    """List NVIDIA's GPUs, or the one in an Apple processor, whose memory is the machine's."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return [Gpu("", "Apple GPU", "", 0)] if apple else nvidia_gpus()


def granted() -> bool:
    """Say whether SLURM gave this job a GPU."""
    return any(map(os.environ.get, _GRANTS))


def why_no_cuda(built_for: str | None) -> str:
    """Say why a torch built for this CUDA version finds none of the GPUs, if there are any."""
    if not (gpus := nvidia_gpus()):
        return ""
    found = f"{platform.node()} has the GPU {gpus[0].name}, but "
    if built_for is None:
        return found + "this torch was built without CUDA. Install a build for CUDA."
    least = LEAST_DRIVER.get(int(built_for.partition(".")[0]), 0)
    if int(gpus[0].driver.partition(".")[0]) < least:
        return found + (
            f"its driver is {gpus[0].driver}, and this torch is built for CUDA {built_for}, which "
            f"needs {least}. {OLDER_BUILD}. Or update the driver."
        )
    return found + "torch cannot start CUDA on it. Run `nvidia-smi` to see whether it is healthy."


@contextmanager
def explaining_a_full_gpu(setting: str) -> Iterator[None]:
    """Turn a GPU's lack of memory into a message. `setting` says how one job can need less."""
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error).lower() for words in _FULL):
            raise
        raise InputError(
            "The GPU's memory is full. On one machine, run fewer jobs at once with "
            f"`--resources gpu=1`. If one job is already too much, {setting}."
        ) from error


@contextmanager
def least_busy(addresses: Sequence[str], locks: Path) -> Iterator[None]:
    """Show this process only the GPU that the fewest other jobs are using, if there is a choice."""
    with ExitStack() as held:
        if len(addresses) > 1:
            from fcntl import LOCK_EX, LOCK_NB, flock  # the system unlocks when a job dies

            locks.mkdir(parents=True, exist_ok=True)
            for seat in count():
                with suppress(BlockingIOError):
                    flock(held.enter_context((locks / str(seat)).open("w")), LOCK_EX | LOCK_NB)
                    os.environ["CUDA_VISIBLE_DEVICES"] = addresses[seat % len(addresses)]
                    break
        yield
