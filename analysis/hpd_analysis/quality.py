"""Signs that tracking has failed, which need no labels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpd_core.trajectory import SURE_LIKELIHOOD, Trajectory, animal_names, facing, frame_durations, pauses

WORRYING_SHARE, WORRYING_RATE = 0.05, 0.005
"""Of frames that are lost, unsure or collapsed; and of jumps or flips per frame."""
FLIP_MAX_S = 0.11
"""No rodent turns by more than a right angle in this time, so its head and tail have been mistaken."""
JUMP_LENGTHS, JUMP_SPEED = 0.3, 12.0
"""A step of more body lengths than this, beyond this many per second, is a jump."""
COLLAPSED_RADIUS, DEAD_LIKELIHOOD, DEAD_TRAVEL = 0.35, 0.1, 0.002
WORST_FRAMES, APART_S = 4, 1.0


class Moment(NamedTuple):
    """Frames `first` to `last`, in which these animals may have changed places with another."""

    first: int
    last: int
    animals: list[str]


@dataclass(frozen=True)
class Quality:
    """Shares and counts are over all animals. None and NaN mean that there is nothing to judge by."""

    frames: int
    seconds: float
    found: float
    unsure: float
    collapsed: float
    jumps: int | None
    flips: int | None
    dead_parts: list[str]
    unfamiliar: float | None
    uncertain: list[Moment]
    worst: list[tuple[int, str]]
    """Frames, and what is wrong in each."""
    problems: list[str]


def assess(trajectory: Trajectory) -> Quality:
    time, animals = trajectory.poses.time, trajectory.each_animal()
    found = np.stack([one.poses.found for one in animals], axis=1)
    if not trajectory.skeleton.names:
        return _of_another_tracker(trajectory, found)
    likelihood = np.stack([np.median(one.poses.likelihood, axis=1) for one in animals], axis=1)
    collapsed, jumped, flipped = (
        np.stack([sign(one) for one in animals], axis=1) for sign in (_collapsed, _jumps, _flips)
    )
    unsure, total = found & (likelihood < SURE_LIKELIHOOD), found.sum() or math.nan
    timed, turns = bool(np.isfinite(time).all()), (np.diff(time) <= FLIP_MAX_S).any() and trajectory.provenance["body"]
    signs = {"a jump": jumped, "a flip": flipped, "collapsed": collapsed, "not found": ~found}
    quality = Quality(
        frames=len(time),
        seconds=float(time[-1] + frame_durations(time)[-1]),
        found=float(found.mean()),
        unsure=float(unsure.sum() / total),
        collapsed=float(collapsed.sum() / total),
        jumps=int(jumped.sum()) if timed else None,
        flips=int(flipped.sum()) if turns else None,
        dead_parts=_dead_parts(trajectory),
        unfamiliar=trajectory.provenance.get("unfamiliar"),
        uncertain=_moments(trajectory) if timed else [],
        worst=_worst(
            {why: sign.max(axis=1) for why, sign in signs.items()}, np.where(found, likelihood, 1).min(axis=1), time
        ),
        problems=[],
    )
    quality.problems.extend(_problems(quality, trajectory, total))
    return quality


def _of_another_tracker(trajectory: Trajectory, found: np.ndarray) -> Quality:
    """The other signs go by what hpd knows of its own parts."""
    time, total = trajectory.poses.time, found.sum() or math.nan
    unsure = (np.median(trajectory.poses.named_likelihood[trajectory.poses.found], axis=-1) < SURE_LIKELIHOOD).sum()
    seconds = float(time[-1] + frame_durations(time)[-1])
    quality = Quality(
        len(time), seconds, float(found.mean()), float(unsure / total), math.nan, None, None, [], None, [], [], []
    )
    quality.problems.extend(_problems(quality, trajectory, total))
    return quality


def _problems(quality: Quality, trajectory: Trajectory, sightings: float) -> list[str]:
    time, problems = trajectory.poses.time, [trajectory.provenance["problem"]]
    if (paused := pauses(time)).any():
        unseen = quality.seconds - frame_durations(time).sum()
        problems.append(
            f"It has no pictures for {unseen:.1f} s, in {paused.sum()} pause(s). No total counts that time."
        )
    if 0 < quality.found < 1 - WORRYING_SHARE:
        who = "The animal" if trajectory.poses.animals == 1 else "On average, each animal"
        problems.append(f"{who} was not found in {1 - quality.found:.0%} of the frames.")
    if quality.unsure > WORRYING_SHARE:
        problems.append(f"The pose is unsure in {quality.unsure:.0%} of the frames in which it was found.")
    if quality.collapsed > WORRYING_SHARE:
        problems.append(f"The parts bunch together in {quality.collapsed:.0%} of those frames.")
    if (quality.jumps or 0) > WORRYING_RATE * sightings:
        problems.append(f"The track jumps {quality.jumps} times. If it goes to another animal or thing, set an arena.")
    if (quality.flips or 0) > WORRYING_RATE * sightings:
        problems.append(f"Head and tail change places {quality.flips} times.")
    if quality.dead_parts:
        problems.append(f"These parts follow nothing, and are best left out: {', '.join(quality.dead_parts)}.")
    if quality.uncertain:
        problems.append(f"Animals may have changed places at {len(quality.uncertain)} moment(s), listed below.")
    return [problem for problem in problems if problem]


def _scale(trajectory: Trajectory) -> float:
    """Pixels per unit of the rest pose."""
    body = trajectory.provenance["body"]
    return body["length"] if body else float(np.mean(trajectory.provenance["size"]))


def _collapsed(animal: Trajectory) -> np.ndarray:
    leaves = animal.skeleton.leaves
    usual = animal.skeleton.rest_pose[leaves].std() * _scale(animal)
    return animal.poses.position[:, leaves].std(axis=1) < COLLAPSED_RADIUS * usual


def _jumps(animal: Trajectory) -> np.ndarray:
    """(frames,) bool, since the last frame in which it was found. A held animal's unit is a quarter of the picture."""
    frames, length = np.flatnonzero(animal.poses.found), _scale(animal) / (1 if animal.provenance["body"] else 4)
    steps = abs(np.diff(animal.poses.position[frames].mean(axis=1))) / length
    jumped = np.zeros(len(animal.poses.time), bool)
    jumped[frames[1:]] = steps > JUMP_LENGTHS + JUMP_SPEED * np.diff(animal.poses.time[frames])
    return jumped


def _flips(animal: Trajectory) -> np.ndarray:
    heading = facing(animal)
    turned = (heading[1:] * heading[:-1].conj()).real < 0
    return np.append(False, turned & (np.diff(animal.poses.time) <= FLIP_MAX_S))


def _dead_parts(trajectory: Trajectory) -> list[str]:
    """Leaves that are hardly ever sure, or that stay put while most others move."""
    poses, leaves = trajectory.poses, trajectory.skeleton.leaves
    if not poses.found.any():
        return []
    sure = np.quantile(poses.likelihood[poses.found][:, leaves], 0.9, axis=0)
    travel = poses.position[poses.found][:, leaves].std(axis=0) / _scale(trajectory)
    dead = (sure < DEAD_LIKELIHOOD) | ((travel < DEAD_TRAVEL) & (np.median(travel) > 5 * DEAD_TRAVEL))
    return [trajectory.skeleton.names[leaf] for leaf in np.array(leaves)[dead]]


def _moments(trajectory: Trajectory) -> list[Moment]:
    if (marked := trajectory.identity_uncertain) is None or not marked.any():
        return []
    frames, names = np.flatnonzero(marked.any(axis=1)), np.array(animal_names(marked.shape[1]))
    runs = np.split(frames, np.flatnonzero(np.diff(trajectory.poses.time[frames]) > APART_S) + 1)
    return [Moment(int(run[0]), int(run[-1]), names[marked[run].any(axis=0)].tolist()) for run in runs]


def _worst(signs: dict[str, np.ndarray], likelihood: np.ndarray, time: np.ndarray) -> list[tuple[int, str]]:
    """The least likely frame with each sign of failure, and then the least likely of all; none close to another."""
    worst: list[tuple[int, str]] = []
    open_to_choice = np.ones(len(time), bool)
    for why, frames in [*signs.items(), *[("", np.ones(len(time), bool))] * WORST_FRAMES]:
        if len(worst) < WORST_FRAMES and len(choices := np.flatnonzero(frames & open_to_choice)):
            frame = int(choices[len(choices) // 2] if why == "not found" else choices[likelihood[choices].argmin()])
            worst.append(
                (frame, why or ("not found" if signs["not found"][frame] else f"likelihood {likelihood[frame]:.2f}"))
            )
            open_to_choice &= ~(abs(time - time[frame]) < APART_S) & (np.arange(len(time)) != frame)
    return worst
