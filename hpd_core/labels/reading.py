"""Opening labels of any kind."""

from pathlib import Path

from hpd_core.errors import InputError
from hpd_core.files import read_text
from hpd_core.labels.celeba import is_celeba, read_celeba
from hpd_core.labels.deeplabcut import read_deeplabcut_csv, read_deeplabcut_h5
from hpd_core.labels.labels import Labels
from hpd_core.labels.sleap import read_sleap


def read_labels(path: Path) -> Labels:
    """DeepLabCut's .csv or .h5, SLEAP's .slp, or CelebA's list of landmarks."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path of the labels.")
    if path.suffix.lower() == ".slp":
        return read_sleap(path).in_order()
    if path.suffix.lower() in (".h5", ".hdf5"):
        return read_deeplabcut_h5(path).in_order()
    text = read_text(path)
    return (read_celeba if is_celeba(text) else read_deeplabcut_csv)(path, text).in_order()
