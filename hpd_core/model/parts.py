"""The hierarchical part model (HPD): a picture is explained by a tree of coloured Gaussian parts."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hpd_core.model.gaussians import Gaussians, blob_image, colours, moment_basis
from hpd_core.model.layers import Decoder, Encoder, run_network
from hpd_core.model.thesis_networks import DeepLab, UNet
from hpd_core.settings import ModelSettings


class PartModel(nn.Module):
    """The encoder gives a map per part. The decoder takes and gives pictures of `blob_size`."""

    map_basis: Tensor
    blob_basis: Tensor

    def __init__(self, shape: ModelSettings, tone: nn.Module | None = None) -> None:
        super().__init__()
        self.tone = tone or nn.Identity()
        size, width, thesis = shape.crop_size, shape.width, shape.networks == "thesis"
        self.tree, self.channels = shape.tree, shape.channels
        self.map_size, self.blob_size = (size, size) if thesis else (size // 4, size // 2)
        translator = UNet if thesis else Decoder
        self.encoder = (DeepLab if thesis else Encoder)(shape.channels, len(shape.tree), width)
        self.decoder = translator(shape.appearance_channels, shape.channels, width)
        learned = shape.appearance == "learned"
        self.appearance = translator(shape.channels, shape.appearance_channels, width) if learned else nn.Identity()
        self.register_buffer("map_basis", moment_basis(self.map_size), persistent=False)
        self.register_buffer("blob_basis", moment_basis(self.blob_size), persistent=False)

    def logits(self, crops: Tensor, bfloat16: bool = False) -> Tensor:
        """(n, parts, map_size, map_size)."""
        return run_network(self.encoder, self.tone(crops), bfloat16)

    def locate(self, crops: Tensor, bfloat16: bool = False) -> Gaussians:
        return Gaussians.from_logits(self.logits(crops, bfloat16), self.map_basis)

    def locate_and_embed(self, crops: Tensor) -> tuple[Gaussians, Tensor]:
        """With a small encoder's deepest features, averaged over each quarter of the crop: (n, embedding_size)."""
        assert isinstance(self.encoder, Encoder)
        logits, context = self.encoder.with_context(self.tone(crops).contiguous(memory_format=torch.channels_last))
        return Gaussians.from_logits(logits, self.map_basis), functional.adaptive_avg_pool2d(context, 2).flatten(1)

    def at_blob_size(self, crops: Tensor) -> Tensor:
        return functional.avg_pool2d(crops, crops.shape[-1] // self.blob_size)

    def describe(self, parts: Gaussians, crops: Tensor, bfloat16: bool = False) -> tuple[Tensor, Tensor]:
        """Shape and appearance: blobs (n, parts, pixels) and their colours (n, parts, appearance channels)."""
        blobs = parts.draw(self.blob_basis)
        return blobs, colours(blobs, run_network(self.appearance, self.at_blob_size(crops), bfloat16))

    def blob_images(self, blobs: Tensor, colour: Tensor) -> Tensor:
        """(levels, n, channels, size, size). The colours may come from another picture than the blobs."""
        sizes = [self.tree.roots * 2**depth for depth in range(self.tree.levels)]
        images = [blob_image(*level) for level in zip(blobs.split(sizes, 1), colour.split(sizes, 1), strict=True)]
        return torch.stack(images).unflatten(-1, (self.blob_size, self.blob_size))

    def decode(self, blob_images: Tensor, bfloat16: bool = False) -> Tensor:
        """One decoder rebuilds the picture from each level's blob image."""
        return run_network(self.decoder, blob_images.flatten(0, 1), bfloat16).unflatten(0, blob_images.shape[:2])

    def rebuild(self, blobs: Tensor, colour: Tensor) -> Tensor:
        """(n, channels, size, size), from the leaves alone."""
        return self.decode(self.blob_images(blobs, colour)[-1:])[0]
