"""Telling, without reading a file, whether it is still the one that a result came from."""

import hashlib
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    size: int
    """Bytes; 0 if it cannot be read."""
    digest: str


def digest_of(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def stamp_of(path: Path, arena: tuple[int, ...] | None = None) -> Stamp:
    """From the name, size and time of a file, or of a folder's visible files. Moving its parent folder keeps it."""
    try:
        files = sorted(file for file in path.iterdir() if not file.name.startswith(".")) if path.is_dir() else [path]
        states = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    except OSError:
        states = []
    # Cameras that run together can write files that are alike in everything but their folder.
    parent = path.resolve().parent.name
    return Stamp(sum(size for _, size, _ in states), digest_of(parent, states, *arena or ()))
