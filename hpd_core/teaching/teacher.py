"""Teaching a model named points, and saving it with a record of how well they were learned."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from hpd_core.cores import available_cores
from hpd_core.devices import choose_device, torch_threads
from hpd_core.model.manifest import DISAGREEMENTS, EXAMPLES, NAMED_WEIGHTS, WEIGHTS, fingerprint_of
from hpd_core.model.model import Model, save_model, weights_of
from hpd_core.model.naming import Naming
from hpd_core.progress import notice
from hpd_core.settings import TeachingSettings
from hpd_core.stamps import digest_of
from hpd_core.teaching.examples import Course, gather_course
from hpd_core.teaching.material import Material
from hpd_core.teaching.review import disagreements, point_errors, sheet_jpeg
from hpd_core.teaching.tuition import Taught, Tuition
from hpd_core.teaching.unlabelled import gather_unlabelled
from hpd_core.training.checkpoint import Checkpoint
from hpd_core.training.trainer import MAX_THREADS
from hpd_core.version import __version__

PICTURED_DISAGREEMENTS = 12


def teach_model(
    parent: Path, material: Material, settings: TeachingSettings, folder: Path, device: str, checkpoint_path: Path
) -> None:
    """`folder` gets a copy of the parent's discovered parts, and the named points beside them."""
    started, model = time.monotonic(), Model.load(parent, choose_device(device))
    files = {name: (parent / name).read_bytes() for name in (WEIGHTS, EXAMPLES) if (parent / name).exists()}
    cards = [model.device] if model.device.type == "cuda" else []
    with torch.random.fork_rng(cards), torch_threads(min(available_cores(), MAX_THREADS)):
        course = gather_course(model, material.pictures)
        windows, names = [one.window for one in course.examples], course.labels.names
        unlabelled = gather_unlabelled(model, material.recordings, windows, settings.frames)
        inputs = [one.crops.pictures for one in course.examples] + [one.pictures for one in unlabelled if one]
        seen = [fingerprint_of(one.cpu().numpy().tobytes()) for one in inputs]
        key = material.key(model.manifest, settings)
        checkpoint = Checkpoint(checkpoint_path, digest_of(__version__, model.device.type, key, seen))
        torch.manual_seed(settings.seed)
        taught = [
            Tuition(model, one, names, settings, checkpoint).teach(more)
            for one, more in zip(course.examples, unlabelled, strict=True)
        ]
    review, sheet = _review(course, taught)
    record = {
        "hpd_version": __version__,
        "settings": asdict(settings),
        "labels": str(material.path.absolute()),
        "key": key,
        "taught": [place.key for place in course.labels.places],
        "frames": len(np.unique(np.concatenate([one.crops.rows for one in course.examples]))),
        "unlabelled": max(len(one.pictures) if one else 0 for one in unlabelled),
        "device": model.device.type,
        "seconds": round(time.monotonic() - started, 1),
        "remarks": material.remarks + course.remarks,
        **review,
        "history": {f"window{number + 1}": one.history for number, one in enumerate(taught)},
    }
    files[NAMED_WEIGHTS] = weights_of(nn.ModuleList(one.pointer for one in taught))
    offset = [float(course.offset.real), float(course.offset.imag)]
    naming = Naming(names, windows, course.objects, offset, fingerprint_of(files[NAMED_WEIGHTS]), record)
    save_model(folder, replace(model.manifest, naming=naming), files | ({DISAGREEMENTS: sheet} if sheet else {}))
    checkpoint_path.unlink(missing_ok=True)
    for remark in naming.remarks:
        notice(remark)


def _review(course: Course, taught: Sequence[Taught]) -> tuple[dict[str, Any], bytes]:
    """The errors and disagreements as they are stored, and a picture of the first of those."""
    names, errors, cases = course.labels.names, {}, []
    for (window, crops, points, which), result in zip(course.examples, taught, strict=True):
        labels, guesses = (
            crops.to_source(one) + course.offset * bool(window.span) for one in (points, result.held_out)
        )
        for point in window.points:
            errors[point] = point_errors(
                names[point], *(one[which == point] for one in (labels, guesses, result.likelihood))
            )
        pixel = float(np.median(abs(crops.axes))) * 2 / window.size
        for example, some, distance in disagreements(labels, guesses, result.likelihood, pixel):
            row, called = crops.rows[example], [names[point] for point in which[example, some]]
            stored = {"picture": str(course.labels.places[row]), "points": called, "distance": distance}
            cases.append(
                (-len(some), -distance, stored, (*course.pictures[row], labels[example, some], guesses[example, some]))
            )
    cases.sort(key=lambda case: case[:2])
    review = {"errors": [errors[point] for point in sorted(errors)], "disagreements": [case[2] for case in cases]}
    return review, sheet_jpeg([case[3] for case in cases[:PICTURED_DISAGREEMENTS]]) if cases else b""
