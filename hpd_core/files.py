"""Writing outputs so that a half-written one is never seen, and checking stored formats' versions."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpd_core.errors import InputError


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    try:
        yield scratch / path.name
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_output(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def require_version(path: Path, found: object, supported: int) -> None:
    if found != supported:
        raise InputError(f"{path}: has format version {found}, and this hpd reads version {supported}. Upgrade hpd.")
