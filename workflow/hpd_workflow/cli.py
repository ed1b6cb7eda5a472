"""The `hpd` command. Each subcommand parses its arguments and calls the Python API."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import hpd_core
from hpd_core import InputError, ModelSettings, TrainingSettings
from hpd_core.errors import explanation
from hpd_core.progress import notice

app = typer.Typer(
    help="From videos of an animal to keypoint trajectories, behaviour and a report, with no labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

INPUT_HELP = "Videos, folders of videos, or folders of still images."
View = Annotated[str, typer.Option(help="Where the camera is. Only top is supported.")]
Animals = Annotated[int, typer.Option(help="Animals in each picture. Only 1 is supported.")]
Device = Annotated[str, typer.Option(help="cpu, cuda, or auto for a GPU if there is one.")]
Profile = Annotated[str | None, typer.Option(help="slurm, to run the jobs on a Slurm cluster.")]
Cores = Annotated[int | None, typer.Option(min=1, help="Cores to use.", show_default="all")]


@app.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the project.")] = Path("demo"),
    cores: Cores = None,
    profile: Profile = None,
) -> None:
    """Run the whole workflow on a simulated animal."""
    from hpd_workflow.creation import prepare_demo

    prepare_demo(out)
    _run_project(out, ["all"], cores, profile)


@app.command()
def run(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder of the project: a new one, or one to add to.")],
    inputs: Annotated[list[Path] | None, typer.Argument(metavar="INPUT...", help=INPUT_HELP)] = None,
    view: View = "top",
    animals: Animals = 1,
    annotations: Annotated[
        Path | None, typer.Option(help="A start,stop,behavior table, or a folder of them named like the videos.")
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="The dataset that the inputs or --retrain are for.")] = None,
    retrain: Annotated[bool, typer.Option("--retrain", help="Train a new model, and track everything again.")] = False,
    cores: Cores = None,
    profile: Profile = None,
    start: Annotated[bool, typer.Option(help="--no-start only writes the project, to be edited first.")] = True,
) -> None:
    """Train, track, classify and report. With no INPUT, bring the project in DIR up to date."""
    from hpd_workflow.creation import prepare_project
    from hpd_workflow.launch import retraining_target

    prepare_project(out, inputs or [], dataset, ModelSettings(view, animals), annotations)  # type: ignore[arg-type]
    if start:
        _run_project(out, [retraining_target(out, dataset), "all"] if retrain else ["all"], cores, profile)
    else:
        print(f"Project: {out / 'config'}")


@app.command()
def train(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help=INPUT_HELP)],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="Folder for the model.")],
    view: View = "top",
    animals: Animals = 1,
    seed: Annotated[int, typer.Option(help="Seed of every random draw.")] = TrainingSettings.seed,
    steps: Annotated[int, typer.Option(help="Training steps of the part model.")] = TrainingSettings.steps,
    device: Device = "auto",
) -> None:
    """Train a model on recordings of one kind of animal in one kind of set-up."""
    shape = ModelSettings(view, animals)  # type: ignore[arg-type]
    hpd_core.train(inputs, out, shape=shape, training=TrainingSettings(seed=seed, steps=steps), device=device)
    print(f"Model: {out}")


@app.command()
def track(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="Folder of a model.")],
    recording: Annotated[Path, typer.Argument(metavar="INPUT", help="A video, or a folder of still images.")],
    out: Annotated[Path, typer.Option(metavar="FILE.h5", help="The trajectory file to write.")],
    device: Device = "auto",
) -> None:
    """Track every frame of one recording."""
    hpd_core.track(model, recording, out, device=device)
    print(f"Trajectory: {out}")


@app.command(hidden=True)
def step(name: str, dataset: str, part: Annotated[str | None, typer.Argument()] = None) -> None:
    """Do one job of the Snakefile, on the project in the working directory."""
    from hpd_workflow.steps import run_step

    run_step(Path(), name, dataset, part)


def _run_project(folder: Path, targets: list[str], cores: int | None, profile: str | None) -> None:
    from hpd_workflow.launch import run_snakemake
    from hpd_workflow.project import Project

    datasets = Project.read(folder).datasets.values()
    if not all(run_snakemake(folder, target, cores, profile) for target in targets):
        raise typer.Exit(1)
    for dataset in datasets:
        print(f"Report: {dataset.report}")


def main() -> None:
    try:
        app(prog_name="hpd")
    except (InputError, OSError) as error:
        notice(explanation(error))
        sys.exit(1)
