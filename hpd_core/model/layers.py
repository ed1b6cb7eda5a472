"""The small convolutional networks inside the part model."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, halve: bool = False, dilation: int = 1) -> nn.Sequential:
    """Halving takes a 4 x 4 kernel, which keeps the output centred on the input."""
    kernel, stride = (4, 2) if halve else (3, 1)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def run_network(network: nn.Module, pictures: Tensor, bfloat16: bool) -> Tensor:
    """The result is float32 either way: positions need more precision than bfloat16 has."""
    pictures = pictures.contiguous(memory_format=torch.channels_last)
    if not bfloat16:
        return network(pictures)
    with torch.autocast(pictures.device.type, torch.bfloat16):
        return network(pictures).float()


class Encoder(nn.Module):
    """A small U-Net: (n, channels, s, s) to a map of logits per part, (n, parts, s / 4, s / 4)."""

    def __init__(self, channels: int, parts: int, width: int) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            convolution(channels, width, halve=True),
            convolution(width, 2 * width, halve=True),
            convolution(2 * width, 2 * width),
        )
        self.context = nn.Sequential(
            convolution(2 * width, 3 * width, halve=True),
            convolution(3 * width, 3 * width),
            convolution(3 * width, 3 * width, dilation=2),
            nn.Conv2d(3 * width, 2 * width, 1),
        )
        self.maps = nn.Sequential(convolution(2 * width, 2 * width), nn.Conv2d(2 * width, parts, 1))

    def forward(self, crops: Tensor) -> Tensor:
        return self.with_context(crops)[0]

    def with_context(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The maps, and the deepest features (n, 3 * width, s / 8, s / 8)."""
        *deepening, projection = self.context  # a slice would build a new module for each batch
        context = detail = self.detail(crops)
        for layer in deepening:
            context = layer(context)
        return self.maps(detail + functional.interpolate(projection(context), scale_factor=2.0)), context


class Decoder(nn.Sequential):
    """(n, inputs, s, s) to (n, outputs, s, s): a blob image to a picture, or a picture to its appearance."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__(
            convolution(inputs, width, halve=True),
            convolution(width, width),
            nn.Conv2d(width, 4 * outputs, 3, padding=1),
            nn.PixelShuffle(2),
        )


class Tone(nn.Module):
    """Shades on a log scale that keeps 0 and 1, so that a dark animal shows against a dark wall as in the open."""

    def __init__(self, black: float) -> None:
        super().__init__()
        self._black = black

    def forward(self, shades: Tensor) -> Tensor:
        return (1 - shades / self._black).clamp(min=0.02).log() / math.log(1 - 1 / self._black)
