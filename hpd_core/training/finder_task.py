"""One step of teaching the finder, on clear views of the animal that are staged to look like any view."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from hpd_core.devices import has_fast_bfloat16
from hpd_core.model.finder import LOOK_REACH, LOOK_SIZE, SEARCH_PIXELS, Finder
from hpd_core.model.gaussians import pixel_grid
from hpd_core.training.loop import Descent
from hpd_core.training.stage import Stage
from hpd_core.training.views import sample_at

BATCH_SIZE, LEARNING_RATE = 32, 0.005
WEIGHTS = {"search": 10.0, "presence": 1.0, "centre": 4.0, "heading": 1.5, "size": 1.5}
NEAR, FAR = 0.3, 0.55
"""A look answers for an animal that is this near to its centre, and denies one that is this far."""
PEAK_WIDTH, MAX_GROWTH = 0.1, 0.4
REVIEW_STEPS = 150
"""This often, the stage turns to the corners of the arena that the finder still takes for an animal."""
GENTLE_SHARE = 0.25
"""Trouble grows over this first share of training. With all of it at once, head and tail may never come apart."""
SEEN_SHARE, UNSEEN_SHARE = 0.15, 0.04


class FinderTask:
    """Batches are crops with their mattes, the side that their head is on (0 if unknown), and their elongation."""

    def __init__(self, finder: Finder, stage: Stage, side_view: bool, steps: int, device: torch.device) -> None:
        self._finder, self._stage, self._side, self._bfloat16 = finder, stage, side_view, has_fast_bfloat16(device)
        self._pixels, self._searched = (
            LOOK_REACH * torch.view_as_complex(pixel_grid(size, device))
            for size in (LOOK_SIZE, round(2 * LOOK_REACH * SEARCH_PIXELS))
        )
        self._hunch = 0 if side_view else 0.25
        self._steps, self._descent = steps, Descent(finder.parameters(), LEARNING_RATE, steps)
        self.stateful: Mapping[str, object] = {"finder": finder, "stage": stage, **self._descent.stateful}

    def step(self, batch: Sequence[Tensor], done: float) -> dict[str, Tensor]:
        if done > 0.1 and round(done * self._steps) % REVIEW_STEPS == 0:
            self._finder.eval()
            self._stage.dwell_on(lambda backdrops: self.judge(backdrops)[1].sigmoid())
            self._finder.train()
        return self._descent.descend(partial(self._losses, trouble=min(1, done / GENTLE_SHARE)), batch, WEIGHTS)

    @torch.no_grad()
    def judge(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The heading, and the log-odds of an animal, in the middle of crops (n, 1, s, s) as they were filmed."""
        places = torch.view_as_real(self._pixels)
        looks = (sample_at(some, places.expand(len(some), -1, -1), self._stage.reach) for some in crops.split(256))
        aims = [self._finder.look(some.unflatten(-1, (LOOK_SIZE, LOOK_SIZE))) for some in looks]
        return torch.cat([aim.heading for aim in aims]), torch.cat([aim.presence for aim in aims])

    def _losses(self, layers: Tensor, side: Tensor, elongation: Tensor, trouble: float) -> dict[str, Tensor]:
        count = len(layers)
        kind, distance, bearing, turn, growth, flip, stretch = torch.rand(7, count, 1, device=layers.device)
        present, growth = kind[:, 0] > 0.2, MAX_GROWTH * (2 * growth - 1) * (2 * growth - 1).abs().sqrt()
        centre = torch.polar(torch.where(kind > 0.3, NEAR * distance**1.3, 0.3 + 0.6 * distance), 2 * math.pi * bearing)
        angle = 0.15 * (2 * turn - 1) + math.pi * (flip < 0.5) if self._side else 2 * math.pi * turn
        forward, squeeze = torch.polar(growth.exp(), angle), (0.15 * (stretch - 0.5) + self._hunch * stretch**4).exp()
        # Half a turn and a mirror across the body's axis leave a side view upright, and facing the other way.
        mirror = torch.where(flip < 0.5, -1, 1)

        local = (self._pixels - centre) / forward
        places = torch.complex(local.real * squeeze, local.imag * mirror / squeeze.sqrt())
        staged = self._stage.film(layers, places, LOOK_REACH, present, torch.full_like(side, trouble))
        others = centre + forward * torch.complex(
            staged.others.real / squeeze, staged.others.imag * mirror * squeeze.sqrt()
        )
        seen, unseen = staged.visible > SEEN_SHARE, staged.visible < UNSEEN_SHARE
        animals = torch.cat([torch.where(unseen[:, None], 99, centre), others], 1)

        nearest = animals.abs().min(1)
        own = seen & (nearest.values < NEAR) & (animals.abs()[:, :1] < animals.abs()[:, 1:] - 0.08).all(1)
        there, not_there = (nearest.values < NEAR) & (seen | (nearest.indices > 0)), nearest.values > FAR
        aim = self._finder.look(staged.pictures, self._bfloat16)
        along, across = torch.view_as_real(torch.view_as_complex(aim.heading.contiguous()) / forward[:, 0].sgn()).T
        # Where the head's end is unknown, the long axis still counts.
        heading = (along - side).square() * (side != 0) + across.square() * ((side != 0) | (elongation > 1.5))
        presence = functional.binary_cross_entropy_with_logits(aim.presence, there.float(), reduction="none")
        return {
            "search": self._search_loss(staged.pictures, animals),
            "presence": (presence * (there | not_there)).mean(),
            "centre": ((aim.offset - torch.view_as_real(centre[:, 0])).norm(dim=-1) * own).mean(),
            "heading": (heading * own).mean(),
            "size": ((aim.growth - growth[:, 0]).abs() * own).mean(),
        }

    def _search_loss(self, pictures: Tensor, animals: Tensor) -> Tensor:
        """The views are tiled into one picture, so that the network cannot tell where in a view it is."""
        size = math.isqrt(len(self._searched))
        peaks = (-0.5 * ((self._searched[:, None] - animals[:, None]).abs() / PEAK_WIDTH) ** 2).exp().amax(-1)

        def tiled(views: Tensor) -> Tensor:
            return views.reshape(4, -1, size, size).transpose(1, 2).reshape(1, 1, 4 * size, -1)

        found = self._finder.search(tiled(functional.avg_pool2d(pictures, LOOK_SIZE // size)), self._bfloat16)
        return functional.binary_cross_entropy_with_logits(found, tiled(peaks))
