"""CelebA as its authors publish it (Liu, Luo, Wang and Tang, 2015)."""

from dataclasses import dataclass

from calibound.data.download import RawFile

IMAGES, MALE = 202_599, 84_434
TABLE_DIGEST = "487290bab5f57fda"  # `attributes.table_digest`, the same for every format
ATTRIBUTES = (
    "5_o_Clock_Shadow Arched_Eyebrows Attractive Bags_Under_Eyes Bald Bangs Big_Lips Big_Nose "
    "Black_Hair Blond_Hair Blurry Brown_Hair Bushy_Eyebrows Chubby Double_Chin Eyeglasses Goatee "
    "Gray_Hair Heavy_Makeup High_Cheekbones Male Mouth_Slightly_Open Mustache Narrow_Eyes No_Beard "
    "Oval_Face Pale_Skin Pointy_Nose Receding_Hairline Rosy_Cheeks Sideburns Smiling Straight_Hair "
    "Wavy_Hair Wearing_Earrings Wearing_Hat Wearing_Lipstick Wearing_Necklace Wearing_Necktie Young"
)
HOME = "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html"
TERMS = f"""\
CelebA (Liu, Luo, Wang and Tang, The Chinese University of Hong Kong) comes with terms of use:
  - It is for non-commercial research only.
  - You may not redistribute it, or exploit the images or data derived from them commercially.
By downloading it you accept the full agreement, which is at {HOME}"""

_DRIVE = "https://drive.google.com/uc?id="


@dataclass(frozen=True, kw_only=True)
class File(RawFile):
    """A published file, and its address for each kind of source."""

    addresses: dict[str, str]
    large = True

    def address(self, source: str) -> str:
        return self.addresses.get(source, "")


TABLE = File(
    "list_attr_celeba.txt",
    26_721_026,
    "f0e5da289d5ccf75ffe8811132694922b60f2af59256ed362afa03fefba324d0",
    addresses={"publisher": f"{_DRIVE}0B7EVK8r0v71pblRyaVFSWGxPY0U"},
)
ARCHIVE = File(
    "img_align_celeba.zip",
    1_443_490_838,
    "46fb89443c578308acf364d7d379fe1b9efb793042c0af734b6112e4fd3a8c74",
    addresses={
        "publisher": f"{_DRIVE}0B7EVK8r0v71pZjFTYXZWM3FlRnM",
        "mirror": "https://s3.amazonaws.com/pytorch-tutorial-assets/img_align_celeba.zip",
    },
)
