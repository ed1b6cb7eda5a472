"""The report's parts on classified behaviour and on motifs. Every plot is drawn from one of the saved tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from hpd_analysis.classifying.manifest import ClassifierManifest
from hpd_analysis.report import behavior_plots as plots
from hpd_analysis.report.clips import Clip, film_clips
from hpd_analysis.report.contents import Contents
from hpd_analysis.report.style import figure_uri
from hpd_core.tables import typed_text

WORRYING_F1, WORRYING_BIAS = 0.5, 0.3
"""The second is between two groups' ratios of predicted to annotated time."""
MIN_COMPARED_S, MAX_PICTURED = 30, 12
TEXT = ("recording", "behavior", "motif", "column", "group", "signal", "annotated", "predicted", "kind", "from", "to")
KINDS = {"typical": "typical", "missed": "missed", "false": "called wrongly"}


def read_results(path: Path) -> pd.DataFrame:
    """Text stays text, even where it is NA or None."""
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT, str), keep_default_na=False, na_values=[""])
    return table.assign(**{column: table[column].fillna("").map(typed_text) for column in TEXT if column in table})


def classifier_part(contents: Contents, film: bool) -> dict[str, Any]:
    """A classifier of format version 1 has its scores alone."""
    if not (folder := contents.classifier):
        return {}
    manifest = ClassifierManifest.read(folder)
    part: dict[str, Any] = {"manifest": manifest, "remarks": poorly_classified(manifest), "tested": bool(manifest.plan)}
    if contents.summaries:
        part["next"] = read_results(contents.summaries / "annotate_next.csv").head(10).to_dict("records")
    if not manifest.plan:
        return part
    names = "scores", "totals", "groups", "confusion", "calibration", "importance", "examples", "annotated_bouts"
    scores, totals, groups, confusion, calibration, importance, examples, bouts = (
        read_results(folder / f"{name}.csv") for name in names
    )
    pictured, own = (
        scores.nlargest(MAX_PICTURED, "annotated_s").sort_index()["behavior"].tolist(),
        {one.name: one for one in contents.entries if one.annotated},
    )
    clips = [
        Clip(f"{one.behavior}: {KINDS[one.kind]}", one.recording, one.start, one.stop)
        for one in examples.itertuples()
        if film and one.behavior in pictured
    ]
    part["remarks"] += biased_groups(groups)
    return part | {
        "resampled": scores["resampled"].iloc[0],
        "seconds": totals.groupby("behavior", sort=False).sum(numeric_only=True).reset_index().to_dict("records"),
        "groups": groups.to_dict("records"),
        "confusion": figure_uri(plots.confusion(confusion)),
        "totals": figure_uri(plots.totals(totals, pictured)),
        "calibration": figure_uri(plots.calibration(calibration, pictured)),
        "importance": figure_uri(plots.importance(importance, pictured)),
        "clips": film_clips(clips, own),
        "annotated": {name: some for name, some in bouts.groupby("recording") if name in own},
    }


def motif_part(contents: Contents, film: bool) -> dict[str, Any]:
    if not (folder := contents.motifs) or not (folder / "summary.csv").exists():
        return {}
    summary, usage, transitions, examples = (
        read_results(folder / f"{name}.csv") for name in ("summary", "usage", "transitions", "examples")
    )
    clips = [Clip(one.motif, one.recording, one.start, one.stop) for one in examples.itertuples() if film]
    return {
        "figure": figure_uri(plots.motifs(summary, usage, transitions)),
        "clips": film_clips(clips[: 4 * MAX_PICTURED], {one.name: one for one in contents.entries}),
    }


def poorly_classified(manifest: ClassifierManifest) -> list[str]:
    poor = ", ".join(one.behavior for one in manifest.scores if not one.f1 >= WORRYING_F1)
    return [f"F1 is under {WORRYING_F1} for {poor}, so the predicted times are unreliable."] if poor else []


def biased_groups(groups: pd.DataFrame) -> list[str]:
    gaps = (
        groups[groups["annotated_s"] >= MIN_COMPARED_S]
        .groupby(["behavior", "column"])["bias"]
        .agg(lambda one: one.max() - one.min())
    )
    found = ", ".join(f"{behavior} by {column}" for behavior, column in gaps.index[gaps > WORRYING_BIAS])
    return (
        [f"The classifier's error differs between groups for {found}, which could pass for an effect."] if found else []
    )
