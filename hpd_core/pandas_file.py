"""Reading a table of numbers that pandas saved as HDF5, without PyTables, which would run any code in the file."""

import io
import pickle
from pathlib import Path
from typing import NamedTuple, NoReturn

import h5py
import numpy as np

from hpd_core.errors import InputError

TABLE = "df_with_missing"
"""What DeepLabCut calls its table."""
MAX_VALUES = 5 * 10**8


class StoredTable(NamedTuple):
    index: list[str]  # type: ignore[assignment]
    """Levels are joined by slashes."""
    columns: list[tuple[str, ...]]
    values: np.ndarray


def read_stored_table(path: Path) -> StoredTable:
    """DeepLabCut's table, or the file's only one."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            tables = [TABLE] if TABLE in file else [name for name in file if "pandas_type" in file[name].attrs]
            if len(tables) != 1:
                raise ValueError(f"it holds {len(tables)} tables")
            group = file[tables[0]]
            if any(item.nbytes > 8 * MAX_VALUES for item in group.values() if isinstance(item, h5py.Dataset)):
                raise ValueError(f"it holds over {MAX_VALUES} values, the limit")
            return _appendable(group["table"]) if "table" in group else _fixed(group)
    except (OSError, KeyError, ValueError, TypeError, IndexError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path}: cannot be read as a table of keypoints ({error}). Check that it is the right file."
        ) from error


def column_names(table: h5py.Dataset, block: str) -> list[tuple[str, ...]]:
    return [_levels(column) for column in _ListUnpickler(io.BytesIO(table.attrs[f"{block}_kind"])).load()]


def _levels(column: object) -> tuple[str, ...]:
    return tuple(map(str, column if isinstance(column, tuple) else [column]))


def _appendable(table: h5py.Dataset) -> StoredTable:
    rows, blocks = table[:], [name for name in table.dtype.names if name.startswith("values_block")]
    columns = [column for block in blocks for column in column_names(table, block)]
    return StoredTable(_texts(rows["index"]), columns, np.hstack([rows[block] for block in blocks], dtype=float))


def _fixed(group: h5py.Group) -> StoredTable:
    def axis(name: str) -> list[tuple[str, ...]]:
        if f"{name}_nlevels" not in group.attrs:
            return [(text,) for text in _texts(group[name][:])]
        levels = [
            np.array(_texts(group[f"{name}_level{level}"][:]))[group[f"{name}_label{level}"][:]].tolist()
            for level in range(group.attrs[f"{name}_nlevels"])
        ]
        return list(zip(*levels, strict=True))

    blocks = [f"block{number}" for number in range(group.attrs["nblocks"])]
    if any(group[f"{block}_values"].dtype.kind not in "fiu" for block in blocks):
        raise ValueError("its values are Python objects, not numbers; use the .csv beside it")
    stored = {column: at for at, column in enumerate(column for block in blocks for column in axis(f"{block}_items"))}
    values, columns = np.hstack([group[f"{block}_values"][:] for block in blocks], dtype=float), axis("axis0")
    return StoredTable(["/".join(row) for row in axis("axis1")], columns, values[:, [stored[one] for one in columns]])


def _texts(values: np.ndarray) -> list[str]:
    if values.dtype.kind not in "Siu":
        raise ValueError("its names are Python objects, not text; use the .csv beside it")
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values.tolist()]


class _ListUnpickler(pickle.Unpickler):
    """pandas stores column names as a pickle of lists and strings. Anything else could run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"its column names ask to run {module}.{name}")
