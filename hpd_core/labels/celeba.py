"""CelebA's five landmarks, with the training and test lists of its subset MAFL."""

import re
from pathlib import Path

import numpy as np

from hpd_core.errors import InputError
from hpd_core.files import read_text
from hpd_core.labels.labels import Labels, Place

HEADER = re.compile(r"^.*\blefteye_x\b.*$", re.IGNORECASE | re.MULTILINE)
CELL = re.compile(r'[^\s,;|"]+')
SPLITS = ("training.txt", "testing.txt")


def is_celeba(text: str) -> bool:
    return bool(HEADER.search(text[:10_000]))


def read_celeba(path: Path, text: str) -> Labels:
    """If MAFL's lists lie beside the file, or in a folder MAFL there, only their images are kept."""
    header = HEADER.search(text)
    assert header
    columns = [cell for cell in CELL.findall(header[0].casefold()) if cell.endswith(("_x", "_y"))]
    names = [column[:-2] for column in columns if column.endswith("_x")]
    if sorted(columns) != sorted(f"{name}_{axis}" for name in set(names) for axis in "xy"):
        raise InputError(f"{path}: its header does not give each landmark one _x and one _y. Copy the file again.")
    places, values = [], []
    for number, line in enumerate(text[header.end() :].splitlines(), text.count("\n", 0, header.end()) + 1):
        if cells := CELL.findall(line):
            if len(cells) != len(columns) + 1 or not all(re.fullmatch(r"-?\d+(\.\d+)?", cell) for cell in cells[1:]):
                raise InputError(f"{path}, line {number}: is not an image's name and {len(columns)} numbers. Mend it.")
            places.append(Place.named(cells[0]))
            values.append(list(map(float, cells[1:])))
    table = np.array(values).reshape(-1, 1, len(columns))
    x, y = (table[..., [columns.index(f"{name}_{axis}") for name in names]] for axis in "xy")
    return _with_split(Labels(path, names, places, x + 1j * y))


def _with_split(labels: Labels) -> Labels:
    folders = (labels.path.parent, labels.path.parent / "MAFL")
    folder = next((one for one in folders if any((one / name).is_file() for name in SPLITS)), None)
    if folder is None:
        return labels
    train, test = ({Place.named(name).image for name in read_text(folder / split).split()} for split in SPLITS)
    images = [place.image for place in labels.places]
    if strays := sorted((train & test) | ((train | test) - set(images))):
        raise InputError(
            f"{folder}: {strays[0]} is in both of MAFL's lists, or is not in {labels.path.name}. Copy the lists again."
        )
    split = Labels(labels.path, labels.names, labels.places, labels.position, np.array([one in test for one in images]))
    return split.rows([row for row, image in enumerate(images) if image in train or image in test])
