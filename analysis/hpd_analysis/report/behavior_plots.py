"""Plots of the tables on behaviour and motifs."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hpd_analysis.bouts import Bout
from hpd_analysis.predictions import Predictions
from hpd_analysis.report.plots import WIDTH
from hpd_analysis.report.style import ACCENT, INK, MUTED

SIGNALS_SHOWN, NUMBERED_CELLS = 6, 14


def confusion(table: pd.DataFrame) -> Figure:
    names = list(dict.fromkeys(table["annotated"]))
    seconds = table["seconds"].to_numpy().reshape(len(names), -1)
    figure = Figure((WIDTH, min(9, 1.6 + 0.32 * len(names))))
    axes = figure.subplots()
    _heat(axes, seconds / seconds.sum(axis=1, keepdims=True).clip(1e-9), names, seconds)
    axes.set(xlabel="predicted", ylabel="annotated")
    return figure


def totals(table: pd.DataFrame, behaviors: Sequence[str]) -> Figure:
    """A dot for each recording."""
    figure, panels = _panels(2 * len(behaviors), 4, 2.0)
    for at, axes in enumerate(panels):
        own, (unit, title) = (
            table[table["behavior"] == behaviors[at // 2]],
            (("s", "seconds"), ("bouts", "bouts"))[at % 2],
        )
        annotated, predicted = own[f"annotated_{unit}"], own[f"predicted_{unit}"]
        most = 1.08 * max(annotated.max(), predicted.max(), 1)
        axes.plot([0, most], [0, most], color=MUTED, linewidth=1)
        axes.scatter(annotated, predicted, 14, ACCENT, zorder=3, clip_on=False)
        axes.set(title=f"{_short(behaviors[at // 2], 18)}: {title}", xlim=(0, most), ylim=(0, most), aspect="equal")
    figure.supxlabel("annotated", fontsize=9)
    figure.supylabel("predicted", fontsize=9)
    return figure


def calibration(table: pd.DataFrame, behaviors: Sequence[str]) -> Figure:
    figure = Figure((WIDTH * 0.7, 3))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=1)
    each = (table[table["behavior"] == behavior] for behavior in behaviors)
    lines = [axes.plot(own["probability"], own["annotated_share"], ".-", linewidth=1)[0] for own in each]
    axes.set(xlabel="probability", ylabel="share of the time annotated", aspect="equal")
    figure.legend(lines, map(_short, behaviors), loc="outside right upper", frameon=False)
    return figure


def importance(table: pd.DataFrame, behaviors: Sequence[str]) -> Figure:
    figure, panels = _panels(len(behaviors), 2, 1.5)
    for axes, behavior in zip(panels, behaviors, strict=True):
        own = table[table["behavior"] == behavior].head(SIGNALS_SHOWN)[::-1]
        axes.barh(
            range(len(own)), 100 * own["loss_rise"], color=ACCENT, tick_label=[_short(one, 36) for one in own["signal"]]
        )
        axes.set_title(_short(behavior))
        axes.tick_params(labelsize=7)
    figure.supxlabel("rise in held-out loss without the signal (%)", fontsize=9)
    return figure


def ethogram(predictions: Predictions, annotated: list[Bout] | None) -> Figure:
    """A row per behaviour, with any annotated bouts under the predicted ones."""
    figure = Figure((WIDTH, 0.9 + 0.32 * len(predictions.behaviors)))
    axes = figure.subplots()
    row_of = {behavior.casefold(): row for row, behavior in enumerate(predictions.behaviors)}

    def bars(bouts: list[Bout], top: float, height: float, colour: str) -> None:
        for behavior, row in row_of.items():
            spans = [(bout.start, bout.stop - bout.start) for bout in bouts if bout.behavior.casefold() == behavior]
            axes.broken_barh(spans, (row + top, height), facecolors=colour, linewidth=0)

    key = {"predicted": ACCENT}
    bars(predictions.bouts(), -0.35, 0.7 if annotated is None else 0.4, ACCENT)
    if annotated is not None:
        bars(annotated, 0.1, 0.25, key.setdefault("annotated", MUTED))
    if (lost := np.isnan(predictions.probabilities[:, 0])).any():
        colour = key.setdefault("animal not found", "#fbe3d6")
        axes.fill_between(predictions.time, -0.5, len(row_of), lost | np.r_[False, lost[:-1]], color=colour, zorder=0)
    axes.set_yticks(list(row_of.values()), map(_short, predictions.behaviors))
    axes.set(xlim=(0, predictions.time[-1] or 1), ylim=(len(row_of) - 0.5, -0.5), xlabel="time (s)")
    swatches = [Rectangle((0, 0), 1, 1, color=colour) for colour in key.values()]
    figure.legend(swatches, key, loc="outside upper right", ncols=3, frameon=False)
    return figure


def motifs(summary: pd.DataFrame, usage: pd.DataFrame, transitions: pd.DataFrame) -> Figure:
    """Usage, with a dot for each recording; durations; and what follows what."""
    names, figure = summary["motif"].tolist(), Figure((WIDTH, min(9, 1.2 + 0.2 * len(summary))))
    shares, lengths, follows = figure.subplots(1, 3, width_ratios=[1, 1, 1.4])
    rows, usage = np.arange(len(names)), usage[usage["motif"].isin(names)]
    shares.barh(rows, 100 * summary["total_s"] / summary["total_s"].sum(), color=MUTED, tick_label=names)
    shares.scatter(100 * usage["share"], usage["motif"].map(names.index), 6, ACCENT, zorder=3)
    lengths.hlines(rows, summary["lower_quartile_s"], summary["upper_quartile_s"], MUTED)
    lengths.scatter(summary["median_s"], rows, 14, ACCENT, zorder=3)
    shares.set(xlabel="share of the time (%)", ylim=(len(names) - 0.5, -0.5))
    lengths.set(xlabel="bout: median, quartiles (s)", ylim=shares.get_ylim(), xlim=(0, None), yticks=[])
    counts = np.zeros((len(names),) * 2)
    np.add.at(
        counts,
        tuple(transitions[end].map(names.index).to_numpy(int) for end in ("from", "to")),
        transitions["count"].to_numpy(float),
    )
    _heat(follows, counts / counts.sum(axis=1, keepdims=True).clip(1), [name.removeprefix("motif") for name in names])
    follows.set(xlabel="next motif")
    return figure


def _panels(count: int, across: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, 0.3 + height * (rows := math.ceil(count / across))))
    return figure, [figure.add_subplot(rows, across, at + 1) for at in range(count)]


def _heat(axes: Axes, shares: np.ndarray, names: list[str], numbers: np.ndarray | None = None) -> None:
    axes.imshow(shares, cmap="Blues", vmin=0, aspect="auto")
    slant = {"rotation": 30, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(names)), map(_short, names), **slant)  # type: ignore[arg-type]
    axes.set_yticks(range(len(names)), map(_short, names))
    if numbers is not None and len(names) <= NUMBERED_CELLS:
        for (row, column), value in np.ndenumerate(numbers):
            ink = "white" if shares[row, column] > 0.6 * shares.max() else INK
            axes.text(column, row, f"{value:,.0f}", ha="center", va="center", color=ink, fontsize=8)


def _short(name: str, most: int = 30) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"
