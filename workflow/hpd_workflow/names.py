"""Ids of datasets and recordings: safe as file names, as shell words and as Snakemake wildcards."""

import re
import unicodedata

from hpd_core.errors import InputError

ID_PATTERN = r"\w[\w.-]*"
MAX_ID_BYTES = 150
"""Snakemake and hpd add to an id to make file names, which may have 255 bytes."""


def id_from(name: str) -> str:
    """Each run of characters that an id cannot hold becomes one underscore."""
    safe = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name)).strip("._-")
    return safe.encode()[: MAX_ID_BYTES - 10].decode(errors="ignore").rstrip(".") or "unnamed"


def require_id(name: str, kind: str) -> str:
    if not re.fullmatch(ID_PATTERN, name) or len(name.encode()) > MAX_ID_BYTES:
        raise InputError(f"{name!r} cannot be a {kind}'s name, which is used for files. Use one like {id_from(name)}.")
    return name
