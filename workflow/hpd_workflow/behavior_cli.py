"""The `hpd behavior` commands."""

from pathlib import Path
from typing import Annotated

import typer

from hpd_analysis.settings import BehaviorSettings, Keypoints
from hpd_core.settings import View

app = typer.Typer(help="Behaviour from the tracks of hpd, DeepLabCut, Lightning Pose or SLEAP.", no_args_is_help=True)

ANNOTATIONS_HELP = "A file of behaviour annotations, or a folder of them."
Fps = Annotated[float | None, typer.Option(help="Frames per second of another tracker's files.")]
Tracks = Annotated[
    Path, typer.Argument(metavar="TRACKS_DIR", help="A folder with a file of tracks for each recording.")
]
Viewed = Annotated[View, typer.Option(help="How another tracker's animals were filmed.")]
Table = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="A row for each recording: its animal, groups or fps.")
]
Used = Annotated[Keypoints, typer.Option(help="named gives a classifier that suits other models and trackers.")]


@app.command()
def fit(
    tracks: Tracks,
    annotations: Annotated[Path, typer.Argument(metavar="ANNOTATIONS", help=ANNOTATIONS_HELP)],
    out: Annotated[Path, typer.Option(metavar="CLASSIFIER", help="Folder for the classifier and its report.")],
    fps: Fps = None,
    unscored: Annotated[list[str] | None, typer.Option(metavar="NAME", help="A label that means not judged.")] = None,
    recordings: Table = None,
    view: Viewed = "top",
    keypoints: Used = "all",
    folds: Annotated[int, typer.Option(help="The most groups to hold out in turn.")] = BehaviorSettings.folds,
) -> None:
    """Fit a classifier, and test it on animals or recordings that it did not see."""
    from hpd_analysis import behavior
    from hpd_analysis.classifying.manifest import ClassifierManifest

    settings = BehaviorSettings(unscored=",".join(unscored or []), keypoints=keypoints, folds=folds)
    behavior.fit(tracks, annotations, out, fps=fps, view=view, recordings=recordings, settings=settings)
    manifest = ClassifierManifest.read(out)
    print(f"F1 on held-out {manifest.held_out_unit}:")
    for one in manifest.scores:
        print(f"  {one.behavior}: {one.f1:.2f} ({one.f1_low:.2f} to {one.f1_high:.2f}), of {one.annotated_s:,.0f} s")
    print(f"Classifier: {out}\nReport: {out / 'report.html'}")


@app.command()
def predict(
    classifier: Annotated[Path, typer.Argument(metavar="CLASSIFIER", help="Folder of a classifier.")],
    tracks: Annotated[Path, typer.Argument(metavar="TRACKS_FILE", help="One recording's tracks.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write, with a row for each frame.")],
    fps: Fps = None,
) -> None:
    """Classify every frame of one recording."""
    from hpd_analysis import behavior

    print(f"Predictions: {behavior.predict(classifier, tracks, out, fps=fps)}")


@app.command()
def motifs(
    tracks: Tracks,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the tables and the report.")],
    fps: Fps = None,
    count: Annotated[int, typer.Option(min=2, help="How many motifs to look for.")] = BehaviorSettings.motifs,
    recordings: Table = None,
    view: Viewed = "top",
    keypoints: Used = "all",
) -> None:
    """Find the kinds of posture and movement that recur, with no annotations."""
    from hpd_analysis import behavior

    settings = BehaviorSettings(motifs=count, keypoints=keypoints)
    behavior.motifs(tracks, out, fps=fps, view=view, recordings=recordings, settings=settings)
    print(f"Report: {out / 'report.html'}")
