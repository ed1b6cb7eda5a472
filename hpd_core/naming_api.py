"""Labelling frames and teaching their points. As in `api`, torch is imported only after the input's checks."""

from collections.abc import Iterable
from pathlib import Path

from hpd_core.api import Region, checkpoint_beside, sources_of
from hpd_core.arena import Arena, Source
from hpd_core.errors import InputError, some_of
from hpd_core.files import PathLike, require_writable
from hpd_core.model.manifest import Manifest, require_place_for_model
from hpd_core.progress import notice
from hpd_core.settings import TeachingSettings

MAX_NEW_FRAMES = 200


def label(
    model: PathLike,
    out: PathLike,
    *,
    inputs: PathLike | Iterable[PathLike] = (),
    arenas: Iterable[Region] = (),
    frames: int = 10,
    labels: PathLike | None = None,
    device: str = "auto",
) -> Path:
    """Choose `frames` frames to label, from `inputs` or else the model's own recordings, and return their page.

    Labels that were saved into the folder `out`, or else `labels`, are on the page too.
    """
    from hpd_core.labels.files import label_files
    from hpd_core.labels.pictures import find_pictures
    from hpd_core.labels.reading import read_labels

    model, out = Path(model), Path(out)
    if not 1 <= frames <= MAX_NEW_FRAMES:
        raise InputError(f"frames is {frames}, and must be between 1 and {MAX_NEW_FRAMES}.")
    manifest = _teachable(model)
    if not (recordings := _recordings(manifest, inputs, arenas)):
        raise InputError(f"{model}: none of the recordings that it was trained on is at hand. Name some to label.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file. Name a folder for the page and its pictures.")
    saved = label_files(out) if out.exists() else []
    if saved and labels and list(map(Path.resolve, label_files(Path(labels)))) != list(map(Path.resolve, saved)):
        raise InputError(
            f"{out}: has labels of its own, which {labels} would replace. Name no labels, or a new folder."
        )
    earlier = find_pictures(read_labels(Path(labels or out)), recordings, one_size=True) if saved or labels else []
    require_writable(out / "page")

    from hpd_core.devices import choose_device
    from hpd_core.labelling.page import write_page
    from hpd_core.model.model import Model

    return write_page(Model.load(model, choose_device(device)), recordings, earlier, frames, out)


def teach(
    model: PathLike,
    labels: PathLike,
    out: PathLike,
    *,
    inputs: PathLike | Iterable[PathLike] = (),
    arenas: Iterable[Region] = (),
    settings: TeachingSettings | None = None,
    device: str = "auto",
) -> Path:
    """Save in the folder `out` a model that tracks the labels' points beside `model`'s own parts.

    It also learns from `inputs`, or else from the model's own recordings. If it is interrupted, the same call goes on.
    """
    from hpd_core.teaching.material import gather_material

    manifest, out = _teachable(Path(model)), Path(out)
    material = gather_material(Path(labels), _recordings(manifest, inputs, arenas), manifest.settings)
    require_place_for_model(out)
    require_writable(out)

    from hpd_core.teaching.teacher import teach_model

    teach_model(Path(model), material, settings or TeachingSettings(), out, device, checkpoint_beside(out))
    return out


def _teachable(model: Path) -> Manifest:
    from hpd_core.teaching.material import require_teachable

    require_teachable(model, manifest := Manifest.read(model))
    return manifest


def _recordings(manifest: Manifest, inputs: PathLike | Iterable[PathLike], arenas: Iterable[Region]) -> list[Source]:
    """Those that are named, or else those that the model was trained on."""
    arenas = list(arenas)
    if named := sources_of(inputs, arenas):
        return named
    own = [
        Source(Path(one["path"]), Arena(*one["arena"]) if one.get("arena") else None)
        for one in manifest.training["recordings"]
    ]
    if lost := [str(one.path) for one in own if not one.path.exists()]:
        notice(f"The model was trained on {some_of(lost)}, now gone from there. To use them, name them as inputs.")
    present = [one for one in own if one.path.exists()]
    return sources_of([one.path for one in present], arenas) if arenas else present
