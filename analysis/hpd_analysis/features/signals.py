"""What an animal is doing in each frame, as named series: in its own frame, in body lengths and seconds."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from hpd_analysis.features.body import as_it_sees, fit_pose
from hpd_analysis.features.plan import Plan, sure_points
from hpd_analysis.features.windows import bridged, neighbours
from hpd_core.trajectory import Trajectory

EDGE_DIRECTIONS = 16
SPEED_LAG_S, FILLED_GAP_S = 1 / 15, 0.5
MAX_POINTS, SPACED_POINTS, SOCIAL_POINTS = 24, 9, 4
"""The most that are described; whose distances from each other are; and whose distances from another animal's are."""


class Signals(NamedTuple):
    """Each is (frames,) float32, and NaN where what it needs is missing."""

    levels: dict[str, np.ndarray]
    changing: dict[str, np.ndarray]
    """Only their changes count, so that a coat's colour or an implant cannot be learned."""
    beating: dict[str, np.ndarray]
    """Those whose rhythm counts."""
    brisk: dict[str, np.ndarray]
    """Those whose course over the moments around counts, for short bouts and for raters who lag."""
    embedded: dict[str, np.ndarray]
    """The encoder's features."""
    seen: np.ndarray
    """(frames,) bool: whether there is any animal."""


class _Animal:
    def __init__(self, animal: Trajectory, plan: Plan) -> None:
        self.trajectory, time, skeleton = animal, animal.poses.time, animal.skeleton
        named = sure_points(animal, plan.named)
        self.present = dict(zip(plan.named, np.isfinite(named).T, strict=True))
        leaves = skeleton.leaves if plan.fingerprint else []
        self.names = [*(skeleton.names[leaf] for leaf in leaves), *plan.named]
        self.points = np.c_[animal.poses.position[:, leaves], _filled(time, named)].astype(np.complex64)
        if plan.fingerprint:
            rest = skeleton.rest_pose[leaves] - skeleton.rest_pose[leaves].mean()
            self.centre, self.unit = fit_pose(self.points[:, : len(leaves)], rest, np.ones(len(rest)), plan.view)
        else:
            rest, firmness = np.array(plan.pose)[:, :2] @ [1, 1j], np.array(plan.pose)[:, 2]
            self.centre, self.unit = fit_pose(self.points, rest, firmness, plan.view)
        self.spread_out = [*range(len(rest), len(self.names)), *_far_apart(rest)]
        """The points, any named ones first, in an order whose every beginning covers the body."""


@np.errstate(invalid="ignore", divide="ignore")
def signals_of(trajectory: Trajectory, plan: Plan) -> Signals:
    """Of several animals, each signal's least and greatest value, so that it does not matter which is which."""
    animals = [_Animal(one, plan) for one in trajectory.each_animal()]
    sizes = abs(np.concatenate([one.unit for one in animals]))
    # A high quantile: the animal at full stretch, however much of the recording it spends hunched.
    length = float(np.nanquantile(sizes, 0.9)) if np.isfinite(sizes).any() else np.nan
    each = [_Describer(one, plan, length).signals([other for other in animals if other is not one]) for one in animals]
    if len(each) == 1:
        return each[0]
    seen, groups = np.any([one.seen for one in each], axis=0), list(zip(*each, strict=True))[:-1]
    pooled = (
        {
            f"{word} {name}": pool.reduce([one[name] for one in group])
            for name in group[0]
            for word, pool in (("least", np.fmin), ("most", np.fmax))
        }
        for group in groups
    )
    return Signals(*pooled, seen)  # type: ignore[call-arg, arg-type]


class _Describer:
    def __init__(self, animal: _Animal, plan: Plan, length: float) -> None:
        self._animal, self._plan, self._length = animal, plan, length
        self._before, self._after, self._elapsed = neighbours(animal.trajectory.poses.time, SPEED_LAG_S)
        self._heading = animal.unit / abs(animal.unit)

    def signals(self, others: list[_Animal]) -> Signals:
        animal, length, top = self._animal, self._length, self._plan.view == "top"
        local, side = self._local(animal.points), "sideways" if top else "down"
        velocity = as_it_sees(self._rate(animal.centre)[:, None], self._heading, self._plan.view)[:, 0] / length
        levels = {
            "speed": abs(self._rate(animal.centre)) / length,
            "forward speed": velocity.real,
            f"{side} speed": self._across(velocity),
            "turning speed": abs(np.angle(self._heading[self._after] / self._heading[self._before])) / self._elapsed,
            "stretch": abs(animal.unit) / length,
            "length": np.fmax.reduce(local.real, axis=1) - np.fmin.reduce(local.real, axis=1),
            "width" if top else "height": np.fmax.reduce(local.imag, axis=1) - np.fmin.reduce(local.imag, axis=1),
        }
        beating, brisk = {}, dict(levels)
        for rank, point in enumerate(animal.spread_out[:MAX_POINTS]):
            name = animal.names[point]
            levels[f"{name} ahead"], levels[f"{name} {side}"] = local[:, point].real, self._across(local[:, point])
            levels[f"{name} speed on the body"] = abs(self._rate(local[:, point]))
            if rank < SPACED_POINTS:
                brisk[f"{name} ahead"] = local[:, point].real
                brisk[f"{name} speed"] = levels[f"{name} speed"] = abs(self._rate(animal.points[:, point])) / length
                beating[f"{name} ahead"], beating[f"{name} {side}"] = local[:, point].real, local[:, point].imag
        for first, second in combinations(animal.spread_out[:SPACED_POINTS], 2):
            gap = abs(animal.points[:, first] - animal.points[:, second]) / length
            levels[f"{animal.names[first]} to {animal.names[second]}"] = gap
        levels |= {f"{name} in view": present for name, present in animal.present.items()}
        shapes, shades = self._parts() if self._plan.fingerprint else ({}, {})
        levels |= shapes | self._objects() | self._place() | (self._company(others) if others else {})
        levels = {name: values.astype(np.float32) for name, values in levels.items()}
        embedding = animal.trajectory.poses.embedding.T[: self._plan.embedded].astype(np.float32)
        embedded = {f"the encoder's view: feature {number}": values for number, values in enumerate(embedding)}
        seen = np.isfinite(animal.points).any(axis=1)
        return Signals(levels, shades, beating, brisk, embedded, seen)

    def _rate(self, values: np.ndarray) -> np.ndarray:
        return (values[self._after] - values[self._before]) / self._elapsed

    def _local(self, points: np.ndarray) -> np.ndarray:
        offsets = as_it_sees(points - self._animal.centre[:, None], self._heading, self._plan.view)
        return (offsets / self._length).astype(np.complex64)

    def _across(self, local: np.ndarray) -> np.ndarray:
        """From above it has no sign, as a behaviour is the same to the left and to the right."""
        return abs(local.imag) if self._plan.view == "top" else local.imag

    def _parts(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The shape and the shade of some of the discovered parts."""
        poses, skeleton = self._animal.trajectory.poses, self._animal.trajectory.skeleton
        shapes, shades = {"likelihood": poses.likelihood.mean(axis=1)}, {}
        for leaf in _far_apart(skeleton.rest_pose[skeleton.leaves])[:SPACED_POINTS]:
            name, (xx, xy, _, yy) = (
                skeleton.names[part := skeleton.leaves[leaf]],
                poses.covariance[:, part].reshape(-1, 4).T,
            )
            shapes[f"{name} size"] = np.sqrt(xx + yy) / self._length
            shapes[f"{name} elongation"] = ((xx - yy + 2j * xy) / self._heading**2).real / (xx + yy)
            shades[f"{name} shade"] = poses.appearance[:, part].mean(axis=-1)
        return shapes, shades

    def _place(self) -> dict[str, np.ndarray]:
        """From above, against the edge of the ground that the animal covers. Otherwise, in the picture."""
        animal = self._animal
        if self._plan.view != "top":
            if not self._plan.fingerprint:
                return {}
            size = animal.trajectory.provenance["size"]
            out, heights = animal.centre.real / size[0] - 0.5, animal.points.imag / size[1]
            return {
                "place across": abs(out),
                "place ahead": out * self._heading.real,
                "place of its top": np.fmin.reduce(heights, axis=1),
                "place of its bottom": np.fmax.reduce(heights, axis=1),
                "place in depth": abs(animal.unit) / size[1],
            }
        turns = np.exp(2j * np.pi * np.arange(EDGE_DIRECTIONS) / EDGE_DIRECTIONS).astype(np.complex64)
        reach = (animal.centre.astype(np.complex64)[:, None] * turns).real
        walls = np.quantile(known, 0.99, axis=0) if len(known := reach[np.isfinite(animal.centre)]) else np.nan
        levels = {
            "distance to the edge": (walls - reach).min(axis=1) / self._length,
            "facing the edge": (self._heading * turns[np.nan_to_num(walls - reach).argmin(axis=1)]).real,
        }
        for point in animal.spread_out[:SOCIAL_POINTS]:
            levels[f"{animal.names[point]} to the edge"] = (walls - (animal.points[:, [point]] * turns).real).min(
                axis=1
            ) / self._length
        return levels

    def _objects(self) -> dict[str, np.ndarray]:
        animal, levels = self._animal, {}
        for name, place in zip(self._plan.objects, sure_points(animal.trajectory, self._plan.objects).T, strict=True):
            levels[f"{name} in view"], levels[f"{name} speed"] = (
                np.isfinite(place),
                abs(self._rate(place)) / self._length,
            )
            levels[f"{name} bearing"] = abs(np.angle(self._local(place[:, None])[:, 0]))
            for point in animal.spread_out[:SOCIAL_POINTS]:
                levels[f"{animal.names[point]} to {name}"] = abs(animal.points[:, point] - place) / self._length
        return levels

    def _company(self, others: list[_Animal]) -> dict[str, np.ndarray]:
        """Relative to whichever other animal is nearest in each frame."""
        animal, length = self._animal, self._length
        nearest = np.nan_to_num([abs(one.centre - animal.centre) for one in others], nan=np.inf).argmin(axis=0)
        points, centre, unit = (
            np.stack([getattr(one, what) for one in others])[nearest, np.arange(len(nearest))]
            for what in ("points", "centre", "unit")
        )
        closest = [np.fmin.reduce(abs(points - own[:, None]), axis=1) / length for own in animal.points.T]
        levels = {
            "distance to the other": abs(centre - animal.centre) / length,
            "approach speed": -self._rate(abs(centre - animal.centre)) / length,
            "speed against the other": abs(self._rate(centre - animal.centre)) / length,
            "bearing of the other": abs(np.angle(self._local(centre[:, None])[:, 0])),
            "angle to the other": abs(np.angle(unit / animal.unit)),
            "gap to the other": np.fmin.reduce(closest),
        }
        for point in animal.spread_out[:SPACED_POINTS]:
            levels[f"{animal.names[point]} to the other"] = closest[point]
        for own, theirs in product(animal.spread_out[:SOCIAL_POINTS], repeat=2):
            gap = abs(animal.points[:, own] - points[:, theirs]) / length
            levels[f"{animal.names[own]} to the other's {animal.names[theirs]}"] = gap
        return levels


def _filled(time: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Short gaps in each point are closed by a straight line."""
    for point in points.T:
        gaps = bridged(time, present := np.isfinite(point), FILLED_GAP_S) & ~present
        if gaps.any():
            point[gaps] = np.interp(time[gaps], time[present], point[present])
    return points


def _far_apart(pose: np.ndarray) -> list[int]:
    """From the first point on, each next is the furthest from those before it."""
    order, distance = [0], abs(pose - pose[0])
    while len(order) < len(pose):
        distance[order] = -1
        order.append(int(distance.argmax()))
        distance = np.minimum(distance, abs(pose - pose[order[-1]]))
    return order
