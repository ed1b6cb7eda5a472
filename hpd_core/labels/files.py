"""The files that a path of labels stands for."""

from pathlib import Path

from hpd_core.errors import InputError, some_of

SAVED = "CollectedData"


def label_files(path: Path) -> list[Path]:
    """The path itself; or the tables in a folder, or in its videos' folders as a DeepLabCut project has them."""
    if not path.is_dir():
        return [path]
    for folders in ("", "labeled-data/*/", "*/"):
        found = sorted(path.glob(f"{folders}{SAVED}*"))
        tables = [
            one
            for one in found
            if one.suffix == ".csv" or (one.suffix == ".h5" and one.with_suffix(".csv") not in found)
        ]
        if tables:
            return tables
    return []


def require_label_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path of the labels.")
    if not (files := label_files(path)):
        raise InputError(f"{path}: holds no {SAVED}.csv. Move the file that the labelling page saved into it.")
    if rivals := [file.name for file in files if [one.parent for one in files].count(file.parent) > 1]:
        raise InputError(f"{path}: has {some_of(rivals)} side by side. Keep the one that counts, or name it.")
    return files
