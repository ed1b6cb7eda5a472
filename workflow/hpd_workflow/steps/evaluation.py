"""Scoring a dataset's model against its labels, and the thesis's five ablations beside each other."""

import json

from hpd_core.files import read_text, write_text
from hpd_core.recipes import ABLATIONS
from hpd_core.tables import read_table, write_table
from hpd_workflow.dataset import Dataset
from hpd_workflow.steps import keypoints

FIGURES = ("parameters", "landmark_error", "pixel_error", "mapped", "nearest", "spread", "coverage")


def evaluate(dataset: Dataset) -> None:
    from hpd_analysis.keypoint_evaluation import scores_json
    from hpd_analysis.keypoint_scores import Map, score_keypoints
    from hpd_core.devices import choose_device
    from hpd_core.model.model import Model
    from hpd_core.rebuilding import mean_pixel_error
    from hpd_core.tracking.labelled import track_labelled
    from hpd_workflow.checks import labelled_pictures

    model, pictures = Model.load(dataset.model, choose_device(dataset.settings.device)), labelled_pictures(dataset)
    (found, labels), skeleton = track_labelled(model, pictures), model.skeleton
    kind: Map = "rigid" if model.manifest.settings.view == "top" else "linear"
    scores = score_keypoints(found, skeleton.names, skeleton.leaves, labels, kind, between=dataset.between)
    tested = [
        (one, set(frames if labels.tested is None else frames[labels.tested])) for one, (labels, frames) in pictures
    ]
    scores["pixel_error"] = mean_pixel_error(model, tested)
    parameters = sum(tensor.numel() for tensor in model.networks.parts.parameters())
    write_text(dataset.evaluation, scores_json(scores | {"map": kind, "parameters": parameters}))


def extract_for_ablation(dataset: Dataset, batch: str) -> None:
    keypoints.extract(dataset.ablated("hpd"), batch)


def train_ablated(dataset: Dataset, row: str) -> None:
    keypoints.train(ablated := dataset.ablated(row))
    ablated.checkpoint.unlink()


def evaluate_ablated(dataset: Dataset, row: str) -> None:
    evaluate(dataset.ablated(row))


def tabulate_ablation(dataset: Dataset) -> None:
    scores = {row: json.loads(read_text(dataset.ablated(row).evaluation)) for row in ABLATIONS}
    rows = ([row, *map(one.get, FIGURES), one.get("landmark_error_between")] for row, one in scores.items())
    write_table(dataset.ablation_table, ["method", *FIGURES, "landmark_error_between"], rows)


def print_ablation(dataset: Dataset) -> None:
    rows = [row.cells for row in read_table(dataset.ablation_table, ["method"])]
    print(f"{dataset.name}: landmark_error is in % of the distance between {rows[0]['landmark_error_between']}")
    for cells in [{key: key for key in rows[0]}, *rows]:
        print(f"{cells['method']:<18}", *(f"{cells[key] or 'n/a':>{max(len(key), 8) + 1}}" for key in FIGURES))
