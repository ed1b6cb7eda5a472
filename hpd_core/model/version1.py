"""The heading network of a model of format version 1, which has no finder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hpd_core.model.gaussians import pixel_grid
from hpd_core.model.layers import convolution, run_network

VIEW_SIZE = 32


class HeadingNet(nn.Module):
    """Its answer is a vector towards the head: near unit length when it is sure, and short when it is not."""

    disc: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(channels, 16, halve=True),
            convolution(16, 32, halve=True),
            convolution(32, 32, halve=True),
            nn.Flatten(),
            nn.Linear(32 * (VIEW_SIZE // 8) ** 2, 64),
            nn.ReLU(inplace=True),
            nn.Linear(64, 2),
        )
        # The corners are hidden, as a turned crop has none.
        disc = (pixel_grid(VIEW_SIZE).norm(dim=-1) < 1).float().view(VIEW_SIZE, VIEW_SIZE)
        self.register_buffer("disc", disc, persistent=False)

    def forward(self, crops: Tensor, bfloat16: bool = False) -> Tensor:
        """(n, channels, s, s) to (n, 2). Turning a crop by half a turn reverses the answer exactly."""
        views = functional.adaptive_avg_pool2d(crops, VIEW_SIZE) * self.disc
        upright, turned = run_network(self.layers, torch.cat([views, views.flip(-2, -1)]), bfloat16).chunk(2)
        return (upright - turned) / 2
