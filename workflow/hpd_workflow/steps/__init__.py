"""What each rule of the workflow does. A step imports only the libraries that it needs."""

from importlib import import_module
from pathlib import Path

from hpd_core.errors import InputError
from hpd_workflow.project import Project

MODULE_OF = {
    **dict.fromkeys(["simulate", "extract", "train", "track"], "keypoints"),
    **dict.fromkeys(["features", "fit", "predict", "summarise"], "behavior"),
    "report": "report",
}


def run_step(folder: Path, name: str, dataset: str, part: str | None) -> None:
    """`part` is the job's batch or recording, for the steps that have one."""
    chosen = Project.read(folder).datasets.get(dataset)
    if not chosen or (part and name != "simulate" and part not in chosen.batches):
        raise InputError(f"{folder.absolute()}: the project was changed while it ran. Run it again.")
    step = getattr(import_module(f"{__name__}.{MODULE_OF[name]}"), name)
    step(*([chosen, part] if part else [chosen]))
