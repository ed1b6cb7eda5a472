"""The part of VGG-16 that the perceptual loss needs, from a folder or from Hugging Face. This needs no torch."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from hpd_core.errors import InputError
from hpd_core.files import atomic_output

REPOSITORY, FILE = "timm/vgg16.tv_in1k", "model.safetensors"
BLOCKS = (
    {"features.0": (3, 64), "features.2": (64, 64)},
    {"features.5": (64, 128), "features.7": (128, 128)},
    {"features.10": (128, 256), "features.12": (256, 256), "features.14": (256, 256)},
    {"features.17": (256, 512), "features.19": (512, 512), "features.21": (512, 512)},
)
"""Each convolution's name in the file, and its inputs and outputs."""
SHAPES = {
    f"{name}.{kind}": shape
    for block in BLOCKS
    for name, (inputs, outputs) in block.items()
    for kind, shape in (("weight", (outputs, inputs, 3, 3)), ("bias", (outputs,)))
}


def read_vgg(folder: Path | None) -> dict[str, np.ndarray]:
    """With no folder, the file is downloaded once into Hugging Face's cache."""
    path = folder / FILE if folder else _download()
    try:
        with safetensors.safe_open(path, "np") as stored:
            weights = {name: stored.get_tensor(name).astype(np.float32) for name in SHAPES}
        if {name: array.shape for name, array in weights.items()} != SHAPES:
            raise TypeError("its layers have other sizes")
    except (OSError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{path}: cannot be read as VGG-16's weights ({error}). Put the {FILE} of {REPOSITORY} there."
        ) from error
    return weights


def write_vgg(folder: Path, weights: dict[str, np.ndarray]) -> None:
    with atomic_output(folder / FILE) as scratch:
        scratch.write_bytes(safetensors.numpy.save(weights))


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except OSError as error:
        raise InputError(
            f"VGG-16's weights could not be fetched from Hugging Face ({str(error).splitlines()[0][:200]}). "
            f"Copy the {FILE} of {REPOSITORY} into a folder, and name that in the setting vgg_folder."
        ) from error
