"""Putting the report together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
import numpy as np

from hpd_analysis.annotations import read_annotations
from hpd_analysis.classifier_manifest import ClassifierManifest, Score
from hpd_analysis.predictions import Predictions, Total
from hpd_analysis.report import plots
from hpd_analysis.report.overlay import Overlay, draw_overlay
from hpd_analysis.report.style import PLOT_STYLE, data_uri, figure_uri
from hpd_analysis.settings import ReportSettings
from hpd_core.errors import InputError
from hpd_core.files import write_text
from hpd_core.model.manifest import EXAMPLES, Manifest
from hpd_core.trajectory import Skeleton, Trajectory, frame_durations, pauses
from hpd_core.trajectory_file import read_trajectory
from hpd_core.version import __version__

SURE_LIKELIHOOD = 0.5
WORRYING_SHARE = 0.05
"""Of frames with no animal, or an unsure one, from which the report draws attention to a recording."""
WORRYING_F1 = 0.5
WORRYING_REVERSALS = 0.005
REVERSAL_MAX_S = 0.11
"""No rodent turns by more than a right angle in this time, so its head and tail have been mistaken."""


@dataclass(frozen=True)
class Entry:
    """What there is for one recording."""

    name: str
    video: Path
    trajectory: Path | None
    failure: str = ""
    """Why there is no trajectory."""
    predictions: Path | None = None
    annotations: Path | None = None
    scale: float | None = None
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contents:
    title: str
    simulated: bool
    model: Path
    classifier: Path | None
    entries: list[Entry]
    remarks: list[str]
    keypoint_scores: Sequence[tuple[str, str, str]] = ()
    """Name, value and meaning."""


@dataclass
class _Section:
    """What the page shows for one recording. Pictures are data URIs."""

    entry: Entry
    problems: list[str] = field(default_factory=list)
    frames: int | None = None
    seconds: float = math.nan
    found: float = math.nan
    unsure: float = math.nan
    reversals: int | None = None
    totals: list[Total] = field(default_factory=list)
    overlay: Overlay | None = None
    path: str = ""
    ethogram: str = ""


def write_report(path: Path, contents: Contents, settings: ReportSettings) -> None:
    model, sections = Manifest.read(contents.model), []
    skeleton: Skeleton | None = None
    filmed = plotted = 0
    with matplotlib.rc_context(PLOT_STYLE):  # type: ignore[arg-type]
        for entry in contents.entries:
            sections.append(section := _Section(entry))
            if entry.trajectory is None:
                section.problems.append(f"Not tracked. {entry.failure}")
                continue
            try:
                trajectory = read_trajectory(entry.trajectory)
                skeleton = trajectory.skeleton
                _describe(
                    section,
                    trajectory,
                    filmed < settings.filmed_recordings,
                    plotted < settings.plotted_recordings,
                    settings,
                )
            except InputError as error:
                section.problems.append(str(error))
            filmed, plotted = filmed + bool(section.overlay), plotted + bool(section.path)
        unit = "body lengths (head to the right)" if model.body else "share of the picture, from its centre"
        tree = figure_uri(plots.part_tree(skeleton, unit)) if skeleton else ""
        curves = figure_uri(plots.training_curves(model.training["history"]))
    classifier = ClassifierManifest.read(contents.classifier) if contents.classifier else None
    examples = contents.model / EXAMPLES
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["number"] = lambda value, form: (
        "n/a" if value is None or math.isnan(value) else format(value, form)
    )
    page = templates.get_template("report.html.j2").render(
        contents=contents,
        sections=sections,
        columns=[
            column for column in contents.entries[0].details if any(one.details[column] for one in contents.entries)
        ],
        model=model,
        tree=tree,
        curves=curves,
        examples=data_uri(examples.read_bytes(), "image/png") if examples.exists() else "",
        classifier=classifier,
        remarks=[*contents.remarks, *(poorly_classified(classifier.scores) if classifier else [])],
        sure_likelihood=SURE_LIKELIHOOD,
        version=__version__,
    )
    write_text(path, page)


def poorly_classified(scores: list[Score]) -> list[str]:
    """A remark on the behaviours whose totals should not be trusted, if there are any."""
    poor = ", ".join(one.behavior for one in scores if not one.f1 >= WORRYING_F1)
    return [f"F1 is under {WORRYING_F1} for {poor}, so the predicted times are unreliable."] if poor else []


def count_reversals(trajectory: Trajectory) -> int | None:
    """How often the body turns by over a right angle from one frame to the next; None if frames are too far apart."""
    poses, rest = trajectory.poses, trajectory.skeleton.rest_pose
    heading = poses.position @ (rest - rest.mean()).conj()
    close = np.diff(poses.time) <= REVERSAL_MAX_S
    return int((close & ((heading[1:] * heading[:-1].conj()).real < 0)).sum()) if close.any() else None


def _describe(section: _Section, trajectory: Trajectory, film: bool, plot: bool, settings: ReportSettings) -> None:
    entry, poses = section.entry, trajectory.poses
    section.frames, section.found = len(poses.time), float(poses.found.mean())
    section.seconds = float(poses.time[-1] + frame_durations(poses.time)[-1])
    if problem := trajectory.provenance["problem"]:
        section.problems.append(problem)
    if (paused := pauses(poses.time)).any():
        unseen = section.seconds - frame_durations(poses.time).sum()
        section.problems.append(
            f"It has no pictures for {unseen:.1f} s, in {paused.sum()} pause(s). No total counts that time."
        )
    if section.found < 1 - WORRYING_SHARE and trajectory.provenance["body"]:
        section.problems.append(f"The animal was not found in {1 - section.found:.0%} of the frames.")
    if not section.found:
        return
    section.unsure = float((np.median(poses.likelihood[poses.found], axis=1) < SURE_LIKELIHOOD).mean())
    section.reversals = count_reversals(trajectory)
    if section.unsure > WORRYING_SHARE:
        section.problems.append(f"The pose is unsure in {section.unsure:.0%} of the frames in which it was found.")
    if (section.reversals or 0) > WORRYING_REVERSALS * poses.found.sum():
        section.problems.append(f"Head and tail change places {section.reversals} times.")
    if plot:
        section.path = figure_uri(plots.path_and_occupancy(trajectory, entry.scale))
    if entry.predictions:
        predictions = Predictions.load(entry.predictions)
        section.totals = predictions.totals()
        if plot:
            annotations = read_annotations(entry.annotations) if entry.annotations else None
            section.ethogram = figure_uri(plots.ethogram(predictions, annotations))
    if film:
        section.overlay = draw_overlay(entry.video, trajectory, settings.clip_seconds)
