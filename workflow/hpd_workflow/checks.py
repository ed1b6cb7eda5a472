"""Faults that a quick look finds, refused before any long work starts."""

import numpy as np

from hpd_analysis.annotations.annotations import TOLERANCE_S, behaviors_in
from hpd_analysis.classifying.manifest import MANIFEST, ClassifierManifest
from hpd_analysis.matching import Names
from hpd_core.errors import InputError, some_of
from hpd_core.files import require_writable
from hpd_core.labels.matching import Matched
from hpd_core.labels.pictures import find_pictures
from hpd_core.labels.reading import read_labels
from hpd_core.model.manifest import require_place_for_model
from hpd_core.teaching.material import gather_material, require_teachable
from hpd_core.trajectory import frame_durations
from hpd_core.video.footage import Footage
from hpd_core.video.inputs import open_footage
from hpd_workflow.annotated import annotations_of, tracks_of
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
        names = Names({one.id: [one.id, one.source.name] for one in dataset.listed})
        for recording in dataset.listed:
            try:
                _check_recording(dataset, recording, names)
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


def _check_recording(dataset: Dataset, recording: Recording, names: Names) -> None:
    footage = open_footage(recording.video, arena=recording.arena) if recording.video else None
    if dataset.imported:
        trajectory = tracks_of(dataset, recording).read()
        time, several = trajectory.poses.time, trajectory.poses.animals > 1
        if footage and abs(footage.expected_frames - len(time)) > TOLERANCE_S * len(time) / max(time[-1], 1):
            raise InputError(
                f"{recording.tracks}: has {len(time)} frames, and {footage.path} has {footage.expected_frames}. Check "
                "that the two belong together."
            )
        if (
            dataset.settings.classifier
            and (dataset.classifier / MANIFEST).exists()
            and (plan := ClassifierManifest.read(dataset.classifier).plan)
        ):
            plan.require_fitting(trajectory)
    if not recording.annotations:
        return
    if footage and not dataset.imported:
        time, several = (
            np.linspace(0, footage.duration, footage.expected_frames, endpoint=False),
            dataset.shape.animals > 1,
        )
    annotations = annotations_of(dataset, recording)
    named = {key for one in annotations.scorings for name in one.names for key in names.find(name)}
    if others := sorted(named - {recording.id}) * (recording.id not in named):
        raise InputError(
            f"{recording.annotations}: is about {others[0]}, and is given for {recording.id}. Mend one of them."
        )
    scored = np.isfinite(annotations.by_rater(time, behaviors_in([annotations]), several)).any(axis=(0, 2))
    if len(dataset.annotated) == 1 and (seconds := frame_durations(time)[scored].sum()) < MIN_SCORED_S:
        raise InputError(
            f"{recording.annotations}: scores {seconds:.3g} s, too little to both fit and test a classifier. "
            f"Annotate at least {MIN_SCORED_S} s, or a second recording."
        )


def _check_stored(project: Project, dataset: Dataset) -> None:
    """The model and the classifier that the dataset uses."""
    if dataset.imported:
        if dataset.settings.classifier and not project.fitter_of(dataset):
            ClassifierManifest.read(dataset.classifier)
        return
    trainer, teacher, fitter = project.trainer_of(dataset), project.teacher_of(dataset), project.fitter_of(dataset)
    fingerprint = dataset.manifest.fingerprint if dataset.has_model or not (trainer or teacher) else None
    if trainer:
        require_place_for_model(trainer.model)
    if dataset.teaches:
        require_place_for_model(dataset.taught)
        if dataset.has_model:
            require_teachable(dataset.model, dataset.manifest)
    if not dataset.settings.classifier:
        return
    if fitter:
        by_name = fitter.imported or fitter.settings.behavior.keypoints == "named"
        fits = by_name or dataset.model.resolve() in (fitter.model.resolve(), fitter.tracker.resolve())
    else:
        fits = ClassifierManifest.read(dataset.classifier).keypoints in ("", fingerprint)
    if not fits:
        raise InputError(
            f"{dataset.classifier}: knows the keypoints of another model than dataset {dataset.name} uses. "
            "Set that dataset's `model` to the one that the classifier was fitted with."
        )
    if (
        fitter
        and fitter.teaches
        and fitter.settings.behavior.keypoints != "discovered"
        and not (dataset.teaches or teacher)
    ):
        raise InputError(
            f"{dataset.classifier}: uses named points, which dataset {dataset.name} lacks. Set that dataset's `model` "
            f"to {fitter.taught}."
        )
