"""The embedding against an eager float32 torchvision loop, in CPU time on one thread.

python benchmarks/celeba_embedding.py FOLDER --backbone resnet50 --weights timm/resnet50.a1_in1k
"""

import argparse
import io
import tempfile
import time
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms

from calibound.data.celeba.checkpoint import fetch_checkpoint, open_checkpoint
from calibound.data.celeba.layouts import find_layout
from calibound.data.celeba.network import Embedder
from calibound.data.celeba.settings import EmbeddingSettings
from calibound.devices import PRECISIONS, has_bfloat16

BATCH = 32


def eager(checkpoint):
    steps = checkpoint.preprocessing
    transform = transforms.Compose(
        [
            transforms.Resize(steps.resize, transforms.InterpolationMode(steps.interpolation)),
            transforms.CenterCrop(steps.crop),
            transforms.ToTensor(),
            transforms.Normalize(steps.mean, steps.std),
        ]
    )

    @torch.no_grad()
    def embed(images):
        pixels = [transform(Image.open(io.BytesIO(image)).convert("RGB")) for image in images]
        return checkpoint.resnet(torch.stack(pixels)).numpy()

    return embed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backbone", default=EmbeddingSettings().backbone)
    parser.add_argument("--weights", default=EmbeddingSettings().weights)
    parser.add_argument("--batches", type=int, default=3)
    parser.add_argument("--emulate", action="store_true", help="run bfloat16 on any CPU")
    given = parser.parse_args()

    torch.set_num_threads(1)
    cpu = torch.device("cpu")
    with find_layout(given.folder).open() as (found, _):
        images = [found.read(name) for name in found.names[: BATCH * given.batches]]
    with tempfile.TemporaryDirectory() as folder:
        fetch_checkpoint(given.backbone, given.weights, Path(folder, "weights"))
        checkpoint = open_checkpoint(Path(folder, "weights"))
    ways = {"eager float32": eager(checkpoint)}
    for name, dtype in PRECISIONS.items():
        if name == "float32" or has_bfloat16(cpu) or given.emulate:
            ways[name] = Embedder(checkpoint.resnet, checkpoint.preprocessing, cpu, dtype)

    seconds, features = dict.fromkeys(ways, 0.0), {name: [] for name in ways}
    for embed in ways.values():
        embed(images[:4])
    for start in range(0, len(images), BATCH):  # in turns, so that other load hits all alike
        for name, embed in ways.items():
            before = time.process_time()
            features[name].append(torch.from_numpy(embed(images[start : start + BATCH])))
            seconds[name] += time.process_time() - before
    print(f"{given.backbone}, {len(images)} images, native bfloat16: {has_bfloat16(cpu)}")
    for name in ways:
        found, plain = (torch.cat(features[way]).double() for way in (name, "eager float32"))
        errors = (found - plain).norm(dim=1) / plain.norm(dim=1)
        print(
            f"{name:14}{len(images) / seconds[name]:6.1f} images/s"
            f"{seconds['eager float32'] / seconds[name]:6.2f}x"
            f"  least cosine {torch.cosine_similarity(found, plain).min():.6f}"
            f"  error {errors.median():.1%} in the median, {errors.max():.1%} at worst"
        )


if __name__ == "__main__":
    main()
