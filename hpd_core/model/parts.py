"""The hierarchical part model (HPD): a picture is explained by a tree of coloured Gaussian parts."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hpd_core.model.gaussians import Gaussians, blob_image, colours, moment_basis
from hpd_core.model.layers import run_network
from hpd_core.part_tree import PartTree


class PartModel(nn.Module):
    map_basis: Tensor
    blob_basis: Tensor

    def __init__(self, tree: PartTree, encoder: nn.Module, decoder: nn.Module, map_size: int, blob_size: int) -> None:
        """`encoder` gives a `map_size` map per part; `decoder` takes and gives `blob_size` pictures."""
        super().__init__()
        self.tree, self.encoder, self.decoder, self.blob_size = tree, encoder, decoder, blob_size
        self.register_buffer("map_basis", moment_basis(map_size), persistent=False)
        self.register_buffer("blob_basis", moment_basis(blob_size), persistent=False)

    def locate(self, crops: Tensor, bfloat16: bool = False) -> Gaussians:
        return Gaussians.from_logits(run_network(self.encoder, crops, bfloat16), self.map_basis)

    def at_blob_size(self, crops: Tensor) -> Tensor:
        return functional.avg_pool2d(crops, crops.shape[-1] // self.blob_size)

    def describe(self, parts: Gaussians, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Shape and appearance: blobs (n, parts, pixels) and their colours (n, parts, channels)."""
        blobs = parts.draw(self.blob_basis)
        return blobs, colours(blobs, self.at_blob_size(crops))

    def blob_images(self, blobs: Tensor, colour: Tensor) -> Tensor:
        """(levels, n, channels, size, size). The colours may come from another picture than the blobs."""
        sizes = [self.tree.roots * 2**depth for depth in range(self.tree.levels)]
        images = [blob_image(*level) for level in zip(blobs.split(sizes, 1), colour.split(sizes, 1), strict=True)]
        return torch.stack(images).unflatten(-1, (self.blob_size, self.blob_size))

    def decode(self, blob_images: Tensor, bfloat16: bool = False) -> Tensor:
        """One decoder rebuilds the picture from each level's blob image."""
        return run_network(self.decoder, blob_images.flatten(0, 1), bfloat16).reshape(blob_images.shape)
