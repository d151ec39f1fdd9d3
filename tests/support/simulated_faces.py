"""Fixtures: small copies of CelebA, made from noise, and seeded weights."""

import io
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

ATTRIBUTES = ("Smiling", "Male", "Straight_Hair")


@dataclass
class Faces:
    """Images by name, and their attributes as -1 and 1."""

    images: dict[str, bytes]
    rows: dict[str, list[int]]

    def text(self):
        lines = [str(len(self.rows)), " ".join(ATTRIBUTES) + " "]
        lines += [name + "".join(f" {v:2}" for v in row) for name, row in self.rows.items()]
        return "\r\n".join(lines) + "\r\n"

    def csv(self):
        """Kaggle's table, backwards: nothing may rest on the order of rows."""
        lines = [",".join(map(str, [name, *row])) for name, row in reversed(self.rows.items())]
        return "\n".join([",".join(["image_id", *ATTRIBUTES]), *lines]) + "\n"

    def write(self, root, images="img_align_celeba.zip", table="list_attr_celeba.txt"):
        for path in root / images, root / table:
            path.parent.mkdir(parents=True, exist_ok=True)
        (root / table).write_bytes((self.csv() if table.endswith(".csv") else self.text()).encode())
        if images.endswith(".zip"):
            with zipfile.ZipFile(root / images, "w") as archive:
                archive.mkdir("img_align_celeba")
                for name, image in reversed(self.images.items()):
                    archive.writestr(f"img_align_celeba/{name}", image)
        else:
            (root / images).mkdir(exist_ok=True)
            for name, image in self.images.items():
                (root / images / name).write_bytes(image)
        return root


@pytest.fixture(scope="session")
def make_faces():
    """Make blotchy pictures, which are red for Smiling and green for Straight_Hair."""

    def make(count, size=(178, 218)):
        random, faces = np.random.default_rng(0), Faces({}, {})
        for index in range(count):
            smiling, male, straight = (2 * (index >> bit & 1) - 1 for bit in range(3))
            pixels = random.integers(60, 196, (7, 6, 3)) + 50 * np.array([smiling, straight, 0])
            image, file = Image.fromarray(pixels.astype(np.uint8)).resize(size), io.BytesIO()
            image.save(file, "JPEG")
            name = f"{index + 1:06}.jpg"
            faces.images[name], faces.rows[name] = file.getvalue(), [smiling, male, straight]
        return faces

    return make


@pytest.fixture
def faces(make_faces):
    return make_faces(6)


@pytest.fixture(scope="session")
def torch():
    for name in "torchvision", "safetensors", "huggingface_hub":
        pytest.importorskip(name, reason="needs the `celeba` extra")
    return pytest.importorskip("torch", reason="needs the `celeba` extra")


@pytest.fixture(scope="session")
def seeded_resnet(torch):
    """Make a torchvision ResNet whose batch norms do something, and whose outputs stay small."""
    import torchvision

    def make(backbone):
        torch.manual_seed(0)
        resnet = torchvision.models.get_model(backbone).eval().requires_grad_(False)
        for name, norm in resnet.named_modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.weight.uniform_(0.5, 1.5).mul_(0.1 if name.endswith("bn3") else 1)
                norm.running_var.uniform_(0.5, 1.5)
                norm.bias.normal_(0, 0.05)
                norm.running_mean.normal_(0, 0.05)
        return resnet

    return make


@pytest.fixture(scope="session")
def tiny_weights(seeded_resnet, tmp_path_factory):
    """A ResNet-18 in timm's format that looks at 32 x 32 pixels, and so embeds quickly."""
    from safetensors.torch import save_file

    folder = tmp_path_factory.mktemp("tiny model")
    save_file(seeded_resnet("resnet18").state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text(
        '{"architecture": "resnet18", "pretrained_cfg": {"input_size": [3, 32, 32], "crop_pct": '
        '0.95, "interpolation": "bicubic", "mean": [0.5, 0.4, 0.3], "std": [0.2, 0.3, 0.4]}}'
    )
    return folder / "model.safetensors"
