"""Telling from their names which files are about the same recording."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from natsort import natsorted, ns

TRACK_SUFFIXES = (".h5", ".hdf5", ".csv", ".csv.gz", ".slp")
ENDINGS = re.compile(
    r"(\.(csv|tsv|txt|xlsx|json|boris|annot|gz|h5|hdf5|slp|mp4|m4v|mov|avi|mkv|webm|wmv|mpe?g|mts|seq))+$"
)
TOOLS = re.compile(
    r"^.*\.\d{3}_(?=.*\.analysis$)"  # SLEAP's project and the video's number in it
    r"|(?<=[^_ -])(dlc_|_dlc_(?!.*dlc_)(?=.*shuffle)|deepcut_|_superanimal_).*$"
    r"|([._ -](analysis|predictions|mp4|avi|mov|"
    r"annot|annotations?|labels?|boris|behaviou?rs?|scores?|tracks|filtered))+$"
)


def plain_name(path: str) -> str:
    """Without its folders, its endings or its letter case."""
    return ENDINGS.sub("", unicodedata.normalize("NFC", PureWindowsPath(path).name).casefold())


def core_name(path: str) -> str:
    """Also without what a tracker or an annotation tool adds."""
    return TOOLS.sub("", plain := plain_name(path)).rstrip("._ -") or plain


class Names:
    """Recordings by key, each with the names that it goes by."""

    def __init__(self, recordings: Mapping[str, Sequence[str]]) -> None:
        self._keys: dict[tuple[object, str], list[str]] = {}
        for key, names in recordings.items():
            for entry in {(form, form(name)) for name in names for form in (plain_name, core_name)}:
                self._keys.setdefault(entry, []).append(key)

    def find(self, name: str, every: bool = False) -> list[str]:
        """The recordings that it could mean. Those of that very name rule out the rest, but for `every`."""
        exact, alike = (self._keys.get((form, form(name)), []) for form in (plain_name, core_name))
        return alike if every or not exact else exact


def is_tracks(path: Path) -> bool:
    """A plain .csv counts only if it has DeepLabCut's header."""
    if path.name.startswith(".") or not path.is_file() or not path.name.lower().endswith(TRACK_SUFFIXES):
        return False
    if path.suffix.lower() != ".csv":
        return True
    with path.open("rb") as file:
        return bool(re.search(rb"(?im)^\W*coords\b", file.read(10**6)))


def tracks_in(inputs: Iterable[Path]) -> list[Path]:
    """Files, and those in folders, in natural order. Of one table saved in several formats, the quickest is taken."""
    found: dict[tuple[Path, str], Path] = {}
    for path in inputs:
        files = [one for one in path.iterdir() if is_tracks(one)] if path.is_dir() else [path]
        for file in sorted(files, key=lambda one: one.suffix.lower() != ".h5"):
            found.setdefault((file.parent, re.sub(r"(?i)\.(h5|hdf5|csv|csv\.gz)$", "", file.name)), file)
    return natsorted(found.values(), alg=ns.IGNORECASE | ns.PATH)


def recording_name(tracks: Path) -> str:
    """As `core_name`, in its own letter case."""
    name, core = unicodedata.normalize("NFC", tracks.name), core_name(tracks.name)
    return found[0] if (found := re.search(re.escape(core), name, re.IGNORECASE)) else core
