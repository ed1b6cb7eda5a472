"""The networks of Javadi Fishani's thesis. At a width of 64 they have its parameter counts.

They are written out because torchvision only imports beside the one build of torch that it was compiled against.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _normalised(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> list[nn.Module]:
    padding = dilation * (kernel // 2)
    return [nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False), nn.BatchNorm2d(outputs)]


def _activated(inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(*_normalised(inputs, outputs, kernel, stride, dilation), nn.ReLU(inplace=True))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.change = nn.Sequential(
            _activated(inputs, width, 1),
            _activated(width, width, 3, stride, dilation),
            *_normalised(width, 4 * width, 1),
        )
        self.shortcut = nn.Sequential(*(_normalised(inputs, 4 * width, 1, stride) if inputs != 4 * width else []))

    def forward(self, features: Tensor) -> Tensor:
        return (self.change(features) + self.shortcut(features)).relu_()


class DeepLab(nn.Module):
    """DeepLabV3 on a dilated ResNet-50 (Chen et al. 2017): (n, channels, s, s) to logits, (n, parts, s, s)."""

    STAGES = ((3, 1, 1), (4, 2, 1), (6, 1, 2), (3, 1, 4))
    """Blocks, stride and dilation. A stage's first block keeps the dilation of the stage before."""
    PYRAMID_DILATIONS = (12, 24, 36)

    def __init__(self, channels: int, parts: int, width: int) -> None:
        super().__init__()
        self.backbone = nn.Sequential(_activated(channels, width, 7, stride=2), nn.MaxPool2d(3, 2, padding=1))
        inputs, head = width, 4 * width
        for stage, (blocks, stride, dilation) in enumerate(self.STAGES):
            self.backbone.append(_Bottleneck(inputs, width * 2**stage, stride, max(1, dilation // 2)))
            inputs = 4 * width * 2**stage
            self.backbone.extend(_Bottleneck(inputs, width * 2**stage, 1, dilation) for _ in range(blocks - 1))
        for layer in self.backbone.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
        dilated = (_activated(inputs, head, 3, dilation=dilation) for dilation in self.PYRAMID_DILATIONS)
        pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), _activated(inputs, head, 1))
        self.pyramid = nn.ModuleList([_activated(inputs, head, 1), *dilated, pooled])
        self.maps = nn.Sequential(
            _activated(len(self.pyramid) * head, head, 1),
            nn.Dropout(0.5),
            _activated(head, head, 3),
            nn.Conv2d(head, parts, 1),
        )

    def forward(self, pictures: Tensor) -> Tensor:
        features = self.backbone(pictures)
        scales = torch.broadcast_tensors(*(branch(features) for branch in self.pyramid))
        return functional.interpolate(self.maps(torch.cat(scales, 1)).float(), pictures.shape[-2:], mode="bilinear")


def _double(inputs: int, middle: int, outputs: int) -> nn.Sequential:
    layers = nn.Sequential()
    for before, after in pairwise((inputs, middle, outputs)):
        layers.extend([nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
    return layers


class UNet(nn.Module):
    """Four steps down and four up (Ronneberger et al. 2015): (n, inputs, s, s) to (n, outputs, s, s)."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        widths = [width, 2 * width, 4 * width, 8 * width]
        down = pairwise([inputs, *widths, widths[-1]])
        self.down = nn.ModuleList(_double(before, after, after) for before, after in down)
        self.up = nn.ModuleList(_double(2 * skip, skip, max(width, skip // 2)) for skip in reversed(widths))
        self.picture = nn.Conv2d(width, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(features := block(functional.max_pool2d(features, 2) if skips else features))
        for block, skip in zip(self.up, reversed(skips[:-1]), strict=True):
            enlarged = functional.interpolate(features, skip.shape[-2:], mode="bilinear", align_corners=True)
            features = block(torch.cat([skip, enlarged], 1))
        return self.picture(features)
