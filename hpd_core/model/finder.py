"""The networks that find animals in a picture. Lengths are in body lengths, unless they say otherwise."""

from typing import NamedTuple

from torch import Tensor, nn

from hpd_core.model.layers import Tone, convolution, run_network

SEARCH_PIXELS = 12
"""Per body length, in the picture that is searched."""
LOOK_SIZE, LOOK_REACH = 48, 1.0
"""The pixels across a closer look, and how far it reaches each way."""


class Aim(NamedTuple):
    """What closer looks say about the animal that is nearest to their centre."""

    presence: Tensor
    """(n,) log-odds that there is one."""
    offset: Tensor
    """(n, 2) to its centre."""
    heading: Tensor
    """(n, 2) towards its head: near unit length if that is clear, and short if it is not."""
    growth: Tensor
    """(n,) the log of its length over the one that was expected."""


class Finder(nn.Module):
    """A very small network searches the whole picture, and a larger one takes a closer look at what that turns up."""

    def __init__(self, tone: Tone) -> None:
        super().__init__()
        self.searching = nn.Sequential(
            tone,
            convolution(1, 8, halve=True),
            convolution(8, 16, halve=True),
            convolution(16, 16),
            convolution(16, 16),
            nn.Conv2d(16, 16, 1),
            nn.PixelShuffle(4),
        )
        self.looking = nn.Sequential(
            tone,
            convolution(1, 16, halve=True),
            convolution(16, 32, halve=True),
            convolution(32, 48, halve=True),
            convolution(48, 48),
            convolution(48, 64, halve=True),
            nn.Flatten(),
            nn.Linear(64 * (LOOK_SIZE // 16) ** 2, 96),
            nn.ReLU(inplace=True),
            nn.Linear(96, 6),
        )

    def search(self, pictures: Tensor, bfloat16: bool = False) -> Tensor:
        """(n, 1, height, width), in multiples of 4, to the log-odds that an animal is centred on each pixel."""
        return run_network(self.searching, pictures, bfloat16) - 3

    def look(self, crops: Tensor, bfloat16: bool = False) -> Aim:
        """From (n, 1, LOOK_SIZE, LOOK_SIZE)."""
        answer = run_network(self.looking, crops, bfloat16)
        return Aim(answer[:, 0], 0.2 * answer[:, 1:3], answer[:, 3:5], 0.2 * answer[:, 5])
