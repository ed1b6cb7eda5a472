"""Faults that a quick look finds, refused before any long work starts."""

from hpd_analysis.annotations import read_annotations
from hpd_analysis.classifier_manifest import ClassifierManifest
from hpd_core.errors import InputError, some_of
from hpd_core.files import require_writable
from hpd_core.labels.matching import Matched
from hpd_core.labels.pictures import find_pictures
from hpd_core.labels.reading import read_labels
from hpd_core.model.manifest import require_place_for_model
from hpd_core.teaching.material import gather_material, require_teachable
from hpd_core.video.footage import Footage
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
            if dataset.labels:
                labelled_pictures(dataset)
            if dataset.labels and dataset.teaches:
                gather_material(dataset.labels, dataset.sources, dataset.shape)
        except InputError as error:
            faults.append(str(error))
        for recording in dataset.listed:
            try:
                _check_recording(recording, alone=len(dataset.annotated) == 1)
            except InputError as error:
                faults.append(str(error))
    if faults:
        raise InputError(some_of(faults, FAULTS_SHOWN, "\n"))
    for dataset in project.datasets.values():
        require_writable(dataset.report)


def labelled_pictures(dataset: Dataset) -> list[tuple[Footage, Matched]]:
    assert dataset.labels
    labels = read_labels(dataset.labels)
    labels.yardstick(dataset.between)
    return find_pictures(labels, dataset.sources, dataset.shape.needs_one_size)


def _check_recording(recording: Recording, alone: bool) -> None:
    footage = open_footage(recording.video, arena=recording.arena)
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
    trainer, teacher, fitter = project.trainer_of(dataset), project.teacher_of(dataset), project.fitter_of(dataset)
    fingerprint = dataset.manifest.fingerprint if dataset.has_model or not (trainer or teacher) else None
    if trainer:
        require_place_for_model(trainer.model)
    if dataset.teaches:
        require_place_for_model(dataset.taught)
        if dataset.has_model:
            require_teachable(dataset.model, dataset.manifest)
    if dataset.classified and dataset.shape.animals > 1:
        raise InputError(
            f"Dataset {dataset.name} has {dataset.shape.animals} animals in a picture, and behaviour is classified for "
            "one. Take away its annotations or classifier."
        )
    if not dataset.settings.classifier:
        return
    if fitter:
        fits = dataset.model.resolve() in (fitter.model.resolve(), fitter.tracker.resolve())
    else:
        fits = ClassifierManifest.read(dataset.classifier).keypoints == fingerprint
    if not fits:
        raise InputError(
            f"{dataset.classifier}: knows the keypoints of another model than dataset {dataset.name} uses. "
            "Set that dataset's `model` to the one that the classifier was fitted with."
        )
    if fitter and fitter.teaches and not (dataset.teaches or teacher):
        raise InputError(
            f"{dataset.classifier}: uses named points, which dataset {dataset.name} lacks. Set that dataset's `model` "
            f"to {fitter.taught}."
        )
