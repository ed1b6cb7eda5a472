"""Faults that a quick look finds, refused before any long work starts."""

from dataclasses import asdict
from pathlib import Path

from hpd_analysis.annotations import read_annotations
from hpd_analysis.classifier_manifest import ClassifierManifest
from hpd_core.errors import InputError
from hpd_core.files import require_writable
from hpd_core.model.manifest import require_place_for_model
from hpd_core.video.inputs import open_footage
from hpd_workflow.dataset import Dataset
from hpd_workflow.project import Project
from hpd_workflow.recordings import Recording

FAULTS_SHOWN = 10
MIN_SCORED_S = 20
"""Of a lone annotated recording. Less leaves nothing to train on once a block and its margins are held out."""


def check_project(project: Project) -> None:
    """Raise one error that lists what is wrong."""
    faults = []
    for dataset in project.datasets.values():
        try:
            _check_stored(project, dataset)
        except InputError as error:
            faults.append(str(error))
        for recording in dataset.listed:
            try:
                _check_recording(recording, alone=len(dataset.annotated) == 1)
            except InputError as error:
                faults.append(str(error))
    if faults:
        more = [f"... and {len(faults) - FAULTS_SHOWN} more."] if len(faults) > FAULTS_SHOWN else []
        raise InputError("\n".join(faults[:FAULTS_SHOWN] + more))
    for dataset in project.datasets.values():
        require_writable(dataset.report)


def remarks_on(dataset: Dataset) -> list[str]:
    """Ways in which the results are not what the project's files might lead one to expect."""
    remarks = []
    if dataset.has_model and not dataset.settings.model:
        kept = asdict(dataset.manifest.settings) | dataset.manifest.training["settings"]
        asked = asdict(dataset.settings.shape) | asdict(dataset.settings.training)
        if changed := [
            f"{key} {kept[key]} (now {value})" for key, value in asked.items() if kept.get(key, value) != value
        ]:
            remarks.append(
                f"The model of {dataset.name} was trained with {', '.join(changed)}. It is kept, so that its keypoints "
                "keep their meaning. To replace it, use `hpd run --retrain` or `snakemake retrain`."
            )
    if strays := _strays(dataset):
        names = ", ".join(str(path.relative_to(dataset.results)) for path in strays[:FAULTS_SHOWN])
        remarks.append(
            f"{len(strays)} of the files in the results of {dataset.name} come from recordings or annotations that are "
            f"no longer in the project, and are not kept up to date: {names}."
        )
    return remarks


def _strays(dataset: Dataset) -> list[Path]:
    expected = {*dataset.tables, *map(dataset.trajectory, dataset.recordings)}
    if dataset.classified:
        expected.update(map(dataset.predictions, dataset.recordings))
    patterns = ("trajectories/*.h5", "behavior/*.csv", "behavior/predictions/*.csv")
    return sorted({path for pattern in patterns for path in dataset.results.glob(pattern)} - expected)


def _check_recording(recording: Recording, alone: bool) -> None:
    footage = open_footage(recording.video)
    if recording.annotations:
        annotations = read_annotations(recording.annotations)
        annotations.require_within(footage.duration)
        start, stop = annotations.window
        if alone and stop - start < MIN_SCORED_S:
            raise InputError(
                f"{annotations.path}: scores {stop - start:g} s, too little to both fit and test a classifier. "
                f"Annotate at least {MIN_SCORED_S} s, or a second recording."
            )


def _check_stored(project: Project, dataset: Dataset) -> None:
    """The model and the classifier that the dataset uses."""
    trainer, fitter = project.trainer_of(dataset), project.fitter_of(dataset)
    fingerprint = dataset.manifest.fingerprint if dataset.has_model or not trainer else None
    if trainer:
        require_place_for_model(trainer.model)
    if not dataset.settings.classifier:
        return
    if fitter:
        fits = fitter.model.resolve() == dataset.model.resolve()
    else:
        fits = ClassifierManifest.read(dataset.classifier).keypoints == fingerprint
    if not fits:
        raise InputError(
            f"{dataset.classifier}: knows the keypoints of another model than dataset {dataset.name} uses. "
            "Set that dataset's `model` to the one that the classifier was fitted with."
        )
