"""Opening labels of any kind."""

from pathlib import Path

from hpd_core.errors import InputError, some_of
from hpd_core.files import read_text
from hpd_core.labels.celeba import is_celeba, read_celeba
from hpd_core.labels.deeplabcut import read_deeplabcut_csv, read_deeplabcut_h5
from hpd_core.labels.files import require_label_files
from hpd_core.labels.labels import Labels
from hpd_core.labels.sleap import read_sleap


def read_labels(path: Path) -> Labels:
    """DeepLabCut's .csv or .h5 or a folder of them, SLEAP's .slp, or CelebA's list of landmarks."""
    first, *others = map(_read_file, require_label_files(path))
    for other in others:
        if differing := sorted(set(first.with_scenery().names) ^ set(other.with_scenery().names)):
            raise InputError(
                f"{other.path}: and {first.path} do not both have {some_of(differing)}, which would count as hidden "
                "where it is missing. Give every table the same points."
            )
    if first.path.parent == path:  # what the labelling page saved supersedes the tables that it started from
        saved = set(first.places)
        others = [one.rows([row for row, place in enumerate(one.places) if place not in saved]) for one in others]
    return Labels.join([first, *others], path).in_order()


def _read_file(path: Path) -> Labels:
    if path.suffix.lower() == ".slp":
        return read_sleap(path)
    if path.suffix.lower() in (".h5", ".hdf5"):
        return read_deeplabcut_h5(path)
    text = read_text(path)
    return (read_celeba if is_celeba(text) else read_deeplabcut_csv)(path, text)
