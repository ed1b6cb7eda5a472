"""The files that a path of labels stands for."""

from collections import Counter
from pathlib import Path

from hpd_core.errors import InputError, some_of
from hpd_core.stamps import Stamp, digest_of, stamp_of

SAVED, PICTURES = "CollectedData", "labeled-data"


def label_files(path: Path) -> list[Path]:
    """The path itself; or a folder's own table, and then those of its videos' folders, as in a DeepLabCut project."""
    if not path.is_dir():
        return [path]
    videos = "*" if path.name == PICTURES else f"{PICTURES}/*"
    found = [*sorted(path.glob(f"{SAVED}*")), *sorted(path.glob(f"{videos}/{SAVED}*"))]
    return [
        one for one in found if one.suffix == ".csv" or (one.suffix == ".h5" and one.with_suffix(".csv") not in found)
    ]


def labels_stamp(path: Path) -> list[Stamp]:
    """Of the tables, and of the folders of pictures that DeepLabCut's layout has beside them."""
    files = label_files(path)
    folders = {
        folder for file in files for folder in (file.parent, file.parent / PICTURES, *file.parent.glob(f"{PICTURES}/*"))
    }
    return [stamp_of(one) for one in [*files, *sorted(one for one in folders if PICTURES in one.parts[-2:])]]


def tagged_title(recording: Path) -> str:
    """The folder for its pictures, where another recording has the same name."""
    return f"{recording.stem}_{digest_of(str(recording.resolve()))[:6]}"


def require_label_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path of the labels.")
    if not (files := label_files(path)):
        raise InputError(f"{path}: holds no {SAVED}.csv. Move the file that the labelling page saved into it.")
    in_folder = Counter(file.parent for file in files)
    if rivals := [file.name for file in files if in_folder[file.parent] > 1]:
        raise InputError(f"{path}: has {some_of(rivals)} side by side. Keep the one that counts, or name it.")
    return files
