"""The report's plots."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from hpd_analysis.report.style import ACCENT, INK, part_colours
from hpd_core.trajectory import Skeleton, Trajectory, animal_names, frame_durations

WIDTH = 8.5
OCCUPANCY_BINS = 32
PATH_PIECES = 200


def part_tree(skeleton: Skeleton, unit: str) -> Figure:
    """The parts at their usual places on the body, beside the tree that links them."""
    figure = Figure((WIDTH, 2.9))
    body, tree = figure.subplots(1, 2, width_ratios=[1, 1.25])
    colours, leaves, pose = part_colours(skeleton), skeleton.leaves, skeleton.rest_pose
    depth, place = np.zeros(len(pose)), np.zeros(len(pose))
    place[leaves] = range(len(leaves))
    links = [(part, parent) for part, parent in enumerate(skeleton.parents) if parent >= 0]
    for part, parent in links:
        depth[part] = depth[parent] + 1
    for part, parent in reversed(links):
        place[parent] += place[part] / 2
    for axes, points in ((body, pose), (tree, place + 1j * depth)):
        for link in links:
            axes.plot(points[list(link)].real, points[list(link)].imag, color=colours[link[0]], linewidth=1)
        axes.scatter(points.real, points.imag, 70 / (depth + 1), colours, edgecolors=INK, linewidths=0.4, zorder=3)
        axes.invert_yaxis()
    for part, name in enumerate(skeleton.names):
        if part in leaves:
            below = {"xytext": (0, -7), "textcoords": "offset points", "va": "top", "ha": "center", "fontsize": 7}
            tree.annotate(name, (place[part], depth[part]), rotation=90, **below)
            body.annotate(name.removeprefix("part"), (pose[part].real, pose[part].imag), **below)
        elif not depth[part]:
            tree.annotate(name, (place[part], 0), (0, 7), textcoords="offset points", ha="center", fontsize=7)
    body.set(aspect="equal", xlabel=unit)
    body.margins(0.08, 0.2)
    tree.margins(0.04, 0.3)
    tree.set_axis_off()
    return figure


def training_curves(history: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    curves = [(name, task["step"], task[name]) for task in history.values() for name in task if name != "step"]
    rows = math.ceil(len(curves) / 5)
    figure = Figure((WIDTH, 1.5 * rows))
    for index, (name, steps, losses) in enumerate(curves):
        axes = figure.add_subplot(rows, 5, index + 1, title=name)
        axes.plot(steps, losses, color=ACCENT, linewidth=1)
        axes.set_ylim(0, 1.15 * max(losses[len(losses) // 20 :]) or 1)
        axes.tick_params(labelsize=7)
    figure.supxlabel("step", fontsize=9)
    return figure


def path_and_occupancy(trajectory: Trajectory, scale: float | None) -> Figure:
    """Of the mean of the leaves. `scale` is pixels per centimetre. Stills are counted, and not joined by a line."""
    poses, per_unit, unit = trajectory.poses, scale or 1, "cm" if scale else "px"
    centres = poses.position[..., trajectory.skeleton.leaves].mean(axis=-1).reshape(len(poses.time), -1) / per_unit
    left, top, width, height = (
        np.array(trajectory.provenance.get("arena") or [0, 0, *trajectory.provenance["size"]]) / per_unit
    )
    timed, several = np.isfinite(poses.time).all(), poses.animals > 1
    figure = Figure((WIDTH, float(np.clip(3.3 * height / width + 0.5, 2, 5))))
    path, occupancy = figure.subplots(1, 2)
    if not timed:
        path.scatter(centres.real, centres.imag, 6, ACCENT)
    elif several:
        path.plot(centres.real, centres.imag, linewidth=0.8, label=animal_names(poses.animals))
        figure.legend(loc="outside lower left", ncols=min(8, poses.animals), frameon=False)
    else:
        step, points = math.ceil(len(centres) / PATH_PIECES), np.c_[centres.real, centres.imag]
        pieces = [points[start : start + step + 1] for start in range(0, len(points), step)]
        lines = path.add_collection(LineCollection(pieces, array=poses.time[::step], cmap="viridis", linewidths=0.8))
        figure.colorbar(lines, label="time (s)", shrink=0.8)
    weights = (frame_durations(poses.time) if timed else np.ones(len(centres))).repeat(poses.animals)
    centre = centres.ravel()
    cell, found = max(width, height) / OCCUPANCY_BINS, poses.found.ravel()
    edges = [start + np.arange(math.ceil(side / cell) + 1) * cell for start, side in ((left, width), (top, height))]
    inside = centre.real[found].clip(left, edges[0][-1]), centre.imag[found].clip(top, edges[1][-1])
    *_, mesh = occupancy.hist2d(*inside, edges, weights=weights[found], cmap="Blues", norm=PowerNorm(0.5, vmin=0))
    figure.colorbar(mesh, label="seconds" if timed else "pictures", shrink=0.8)
    for axes, title in ((path, "Path" if timed else "Positions"), (occupancy, "Occupancy")):
        axes.set(title=title, xlim=(left, left + width), ylim=(top + height, top), aspect="equal", xlabel=f"x ({unit})")
        axes.spines[:].set_visible(True)
    path.set_ylabel(f"y ({unit})")
    return figure
