"""A fixture that stands in for NVIDIA's driver, which is all of a GPU that a CPU can show."""

import os

import pytest


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Put an `nvidia-smi` on the path that lists GPUs with so many megabytes each."""

    def install(*megabytes, version="580.95"):
        rows = [f"GPU-{n}, Made-up GPU, {version}, {size}" for n, size in enumerate(megabytes)]
        (script := tmp_path / "driver/nvidia-smi").parent.mkdir(exist_ok=True)
        script.write_text("#!/bin/sh\n" + "".join(f"echo '{row}'\n" for row in rows))
        script.chmod(0o755)
        monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        return {"PATH": os.environ["PATH"]}

    return install
