from dataclasses import replace

import numpy as np
import pytest

from hpd_analysis.quality import assess
from support import trajectory_of

BODY = np.linspace(28, -28, 4)


def walk():
    return np.linspace(100, 400, 300)[:, None] + BODY + 100j


def test_a_good_track_has_no_problems():
    quality = assess(trajectory_of(walk()))
    assert (quality.found, quality.jumps, quality.flips, quality.collapsed, quality.problems) == (1, 0, 0, 0, [])


def test_each_kind_of_failure_is_counted_and_its_frame_shown():
    position = walk()
    position[50] += 200j
    position[100] = position[100, ::-1]
    position[150:180] = position[150:180].mean(axis=1, keepdims=True) + BODY / 10
    position[220:280] = np.nan
    quality = assess(trajectory_of(position))
    assert (quality.jumps, quality.flips, quality.found, quality.collapsed) == pytest.approx((2, 2, 0.8, 30 / 240))
    assert quality.worst == [(50, "a jump"), (100, "a flip"), (150, "collapsed"), (250, "not found")]
    assert len(quality.problems) == 4


def test_stills_have_no_jumps_or_flips_to_count():
    trajectory = trajectory_of(np.random.default_rng(0).permutation(walk()), rate=np.nan)
    assert (assess(trajectory).jumps, assess(trajectory).flips, assess(trajectory).problems) == (None, None, [])


def test_a_part_that_sticks_to_the_rig_or_is_never_sure_is_dead():
    position = 100 + BODY + 20j * np.sin(np.arange(300) / 5)[:, None]
    position[:, 0] = position[0, 0]
    trajectory = trajectory_of(position)
    trajectory.poses.likelihood[:, 2] = 0.02
    assert assess(replace(trajectory, provenance=trajectory.provenance | {"body": None})).dead_parts == [
        "part1",
        "part3",
    ]
