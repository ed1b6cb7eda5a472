"""From trajectories to behaviour."""

import shutil
from collections.abc import Iterator

from hpd_analysis.annotations import read_annotations
from hpd_analysis.classifier import Classifier
from hpd_analysis.classifier_manifest import Score
from hpd_analysis.features import Features, compute_features
from hpd_analysis.predictions import Predictions, Total
from hpd_core.errors import InputError
from hpd_core.files import atomic_output
from hpd_core.tables import write_table
from hpd_core.trajectory_file import read_trajectory
from hpd_workflow.dataset import Dataset
from hpd_workflow.receipts import write_receipt
from hpd_workflow.recordings import Recording
from hpd_workflow.steps.keypoints import is_tracked


def features(dataset: Dataset, batch: str) -> None:
    with atomic_output(dataset.work / "features" / batch) as folder:
        folder.mkdir()
        for recording, values in _computed_features(dataset, batch):
            values.save(folder / f"{recording.id}.npz")


def fit(dataset: Dataset) -> None:
    """Fit and score a classifier. The annotated recordings get the predictions on which it was scored."""
    from hpd_analysis.evaluation import AnnotatedRecording, fit_and_evaluate

    annotated = {
        one.id: AnnotatedRecording(one.id, one.details.get("animal", ""), values, read_annotations(one.annotations))
        for batch in dataset.annotated_batches
        for one, values in _stored_features(dataset, batch)
        if one.annotations
    }
    if not annotated:
        raise InputError(f"No annotated recording of {dataset.name} was tracked, so no classifier can be fitted.")
    evaluation = fit_and_evaluate(list(annotated.values()), dataset.settings.behavior)
    evaluation.classifier.save(dataset.classifier, list(annotated), evaluation.held_out_unit, evaluation.scores)
    rows = ([*one, evaluation.held_out_unit] for one in evaluation.scores)
    write_table(dataset.behavior / "scores.csv", [*Score._fields, "held_out"], rows)
    for name, probabilities in evaluation.probabilities.items():
        predictions = Predictions(annotated[name].features.time, evaluation.classifier.behaviors, probabilities)
        predictions.save(dataset.work / "held_out" / f"{name}.csv")


def predict(dataset: Dataset, batch: str) -> None:
    classifier = Classifier.load(dataset.classifier)
    _withdraw_predictions(dataset, batch)
    for recording, values in _computed_features(dataset, batch, classifier.named):
        predictions = Predictions(values.time, classifier.behaviors, classifier.probabilities(values))
        predictions.save(dataset.predictions(recording))
    write_receipt(dataset, batch, "predicted")


def publish_held_out(dataset: Dataset, batch: str) -> None:
    """`predict` for a batch of annotated recordings."""
    _withdraw_predictions(dataset, batch)
    for recording in dataset.batches[batch]:
        if (held_out := dataset.work / "held_out" / f"{recording.id}.csv").exists():
            with atomic_output(dataset.predictions(recording)) as scratch:
                shutil.copyfile(held_out, scratch)
    write_receipt(dataset, batch, "published")


def summarise(dataset: Dataset) -> None:
    """Tidy tables of every recording's bouts and totals, with the lab's own columns."""
    bouts, totals = [], []
    for recording in (one for one in dataset.recordings if dataset.predictions(one).exists()):
        predictions, who = Predictions.load(dataset.predictions(recording)), [recording.id, *recording.details.values()]
        bouts += [[*who, bout.behavior, bout.start, bout.stop] for bout in predictions.bouts()]
        totals += [[*who, *total] for total in predictions.totals()]
    header = ["recording", *dataset.recordings[0].details]
    write_table(dataset.behavior / "bouts.csv", [*header, "behavior", "start", "stop"], bouts)
    write_table(dataset.behavior / "summary.csv", [*header, *Total._fields], totals)


def _computed_features(
    dataset: Dataset, batch: str, named: list[str] | None = None
) -> Iterator[tuple[Recording, Features]]:
    """Stills have no times, and so no behaviour."""
    for recording in dataset.batches[batch]:
        if is_tracked(dataset, recording) and not recording.video.is_dir():
            yield recording, compute_features(read_trajectory(dataset.trajectory(recording)), named)


def _stored_features(dataset: Dataset, batch: str) -> Iterator[tuple[Recording, Features]]:
    for recording in dataset.batches[batch]:
        if (path := dataset.work / "features" / batch / f"{recording.id}.npz").exists():
            yield recording, Features.load(path)


def _withdraw_predictions(dataset: Dataset, batch: str) -> None:
    for recording in dataset.batches[batch]:
        dataset.predictions(recording).unlink(missing_ok=True)
