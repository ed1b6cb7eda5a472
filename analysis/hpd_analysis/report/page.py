"""Putting the report together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.colors import to_hex

from hpd_analysis.annotations import read_annotations
from hpd_analysis.classifier_manifest import ClassifierManifest, Score
from hpd_analysis.predictions import Predictions, Total
from hpd_analysis.quality import Quality, assess
from hpd_analysis.report import plots
from hpd_analysis.report.overlay import Overlay, draw_frames, draw_overlay
from hpd_analysis.report.style import PLOT_STYLE, data_uri, figure_uri, named_colours
from hpd_analysis.settings import ReportSettings
from hpd_core.errors import InputError
from hpd_core.files import write_text
from hpd_core.model.manifest import DISAGREEMENTS, EXAMPLES, Manifest
from hpd_core.tables import write_table
from hpd_core.trajectory import SURE_LIKELIHOOD, Skeleton, Trajectory
from hpd_core.trajectory_file import read_trajectory
from hpd_core.version import __version__

WORRYING_F1 = 0.5
MAX_WORST_SHEETS = 12
"""Recordings whose worst frames are shown because they have a problem."""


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
    quality: Quality | None = None
    worst: list[tuple[str, str]] = field(default_factory=list)
    """Captions and pictures."""
    times: list[tuple[float, float]] = field(default_factory=list)
    """Of each moment of uncertain identity."""
    totals: list[Total] = field(default_factory=list)
    overlay: Overlay | None = None
    path: str = ""
    ethogram: str = ""


def write_report(path: Path, contents: Contents, settings: ReportSettings) -> None:
    model, sections = Manifest.read(contents.model), []
    skeleton: Skeleton | None = None
    filmed = plotted = pictured = 0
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
                    pictured < min(MAX_WORST_SHEETS, settings.plotted_recordings),
                    settings,
                )
            except InputError as error:
                section.problems.append(str(error))
            filmed, plotted = filmed + bool(section.overlay), plotted + bool(section.path or section.ethogram)
            pictured += bool(section.worst)
        unit = "body lengths (head to the right)" if model.body else "share of the picture, from its centre"
        tree = figure_uri(plots.part_tree(skeleton, unit)) if skeleton else ""
        curves = figure_uri(plots.training_curves(model.training["history"]))
    classifier = ClassifierManifest.read(contents.classifier) if contents.classifier else None
    examples, odd_labels, naming = contents.model / EXAMPLES, contents.model / DISAGREEMENTS, model.naming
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
        odd_labels=data_uri(odd_labels.read_bytes(), "image/jpeg") if odd_labels.exists() else "",
        named_colours=list(map(to_hex, named_colours(len(naming.names)).tolist())) if naming else [],
        classifier=classifier,
        remarks=[
            *model.doubts,
            *(naming.remarks if naming else []),
            *contents.remarks,
            *(poorly_classified(classifier.scores) if classifier else []),
        ],
        sure_likelihood=SURE_LIKELIHOOD,
        version=__version__,
    )
    _write_quality(path.with_name("quality.csv"), sections)
    write_text(path, page)


def poorly_classified(scores: list[Score]) -> list[str]:
    """A remark on the behaviours whose totals should not be trusted, if there are any."""
    poor = ", ".join(one.behavior for one in scores if not one.f1 >= WORRYING_F1)
    return [f"F1 is under {WORRYING_F1} for {poor}, so the predicted times are unreliable."] if poor else []


def _write_quality(path: Path, sections: list[_Section]) -> None:
    figures = ("frames", "seconds", "found", "unsure", "jumps", "flips", "collapsed", "unfamiliar")
    rows = (
        [one.entry.name, *(getattr(one.quality, name, None) for name in figures)]
        + ([" ".join(one.quality.dead_parts), len(one.quality.uncertain)] if one.quality else [None, None])
        + [" ".join(one.problems)]
        for one in sections
    )
    write_table(path, ["recording", *figures, "dead_parts", "uncertain_moments", "problems"], rows)


def _describe(
    section: _Section, trajectory: Trajectory, film: bool, plot: bool, room: bool, settings: ReportSettings
) -> None:
    """With `room`, a recording that has a problem gets its worst frames shown."""
    entry, time = section.entry, trajectory.poses.time
    section.quality = quality = assess(trajectory)
    section.problems += quality.problems
    section.times = [(time[moment.first], time[moment.last]) for moment in quality.uncertain]
    if film or (room and quality.problems):
        section.worst = draw_frames(entry.video, trajectory, quality.worst)
    if not quality.found:
        return
    if plot and trajectory.provenance["body"]:
        section.path = figure_uri(plots.path_and_occupancy(trajectory, entry.scale))
    if entry.predictions:
        predictions = Predictions.load(entry.predictions)
        section.totals = predictions.totals()
        if plot:
            annotations = read_annotations(entry.annotations) if entry.annotations else None
            section.ethogram = figure_uri(plots.ethogram(predictions, annotations))
    if film:
        section.overlay = draw_overlay(entry.video, trajectory, settings.clip_seconds)
