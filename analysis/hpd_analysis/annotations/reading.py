"""Opening annotations of any kind, and finding whose they are."""

import zipfile
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from hpd_analysis.annotations.boris import read_project
from hpd_analysis.annotations.caltech import is_caltech, read_caltech
from hpd_analysis.annotations.scoring import NotAnnotationsError, Scoring
from hpd_analysis.annotations.tables import read_annotation_table
from hpd_analysis.matching import Names, is_tracks
from hpd_core.errors import InputError, some_of
from hpd_core.files import MAX_TEXT_BYTES, read_text
from hpd_core.progress import notice
from hpd_core.stamps import Stamp, stamp_of
from hpd_core.tables import table_text

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".boris", ".annot"}


def read_scorings(path: Path) -> list[Scoring]:
    """A file for a whole study is read once, and not for each of its recordings."""
    return _read(path, stamp_of(path))


@lru_cache(maxsize=8)
def _read(path: Path, _: Stamp) -> list[Scoring]:
    if path.suffix.lower() == ".xlsx":
        return _workbook(path)
    text = read_text(path)
    read = (
        read_project if path.suffix.lower() == ".boris" else read_caltech if is_caltech(text) else read_annotation_table
    )
    return read(path, text)


def _workbook(path: Path) -> list[Scoring]:
    """Of several sheets, one that does not name its recording is taken to be named after it."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(one.file_size for one in archive.infolist()) > 10 * MAX_TEXT_BYTES:
                raise ValueError(f"it holds over {MAX_TEXT_BYTES // 10**5} MB, the limit")
        book = openpyxl.load_workbook(path, data_only=True)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: cannot be read as a workbook ({error}). Check the path, or save it again."
        ) from error
    sheets = {sheet.title: table_text([], sheet.values) for sheet in book.worksheets if sheet.max_row > 1}
    scorings = []
    for title, text in sheets.items():
        try:
            own = read_annotation_table(path, text)
        except NotAnnotationsError:
            continue
        scorings += [(title, one) for one in own]
    for title, one in scorings:
        one.names = one.names or [title] * (title != scorings[0][0] or title != scorings[-1][0])
    return [one for _, one in scorings] or read_annotation_table(path, "")


def scorings_in(source: Path) -> list[Scoring]:
    """Of a file, or of those in a folder that hold annotations."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path of the annotations.")
    if not source.is_dir():
        return read_scorings(source)
    scorings = []
    for file in sorted(source.iterdir()):
        if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~$")) and not is_tracks(file):
            try:
                scorings += read_scorings(file)
            except NotAnnotationsError as error:
                notice(f"Not used: {error}")
    return scorings


def match_scorings(scorings: Sequence[Scoring], recordings: Mapping[str, Sequence[str]]) -> dict[str, list[Scoring]]:
    """Each recording's scorings, by its key, from the names that it goes by."""
    index, matched, strays = Names(recordings), dict[str, list[Scoring]](), set[str]()
    for scoring in scorings:
        keys = list(dict.fromkeys(key for name in _names(scoring) for key in index.find(name)))
        if len(keys) > 1:
            raise InputError(
                f"{scoring.path}: {_title(scoring)} could be {some_of(keys, separator=' or ')}. Rename them, or pair "
                "them in the table of recordings."
            )
        if keys:
            matched.setdefault(keys[0], []).append(scoring)
        else:
            strays.add(_title(scoring))
    if matched and strays:
        notice(f"The annotations of {some_of(sorted(strays))} match no recording, and are not used.")
    return {key: _checked(own, key, recordings[key]) for key, own in matched.items()}


def pair_scorings(source: Path, recordings: Mapping[str, Sequence[str]]) -> dict[str, list[Scoring]]:
    """As `match_scorings`, for a file or a folder. A lone recording takes a file that is about one, of any name."""
    scorings = scorings_in(source)
    if len(recordings) == 1 and not source.is_dir():
        return {key: scorings_for(source, key, names) for key, names in recordings.items()}
    if not (matched := match_scorings(scorings, recordings)):
        raise InputError(
            f"{source}: no annotations here are named like a recording. Name each as its video, or add a column video."
        )
    return matched


def scorings_for(path: Path, key: str, names: Sequence[str]) -> list[Scoring]:
    """Those in a file that is known to be for this recording, though it may be for others too."""
    scorings, index = read_scorings(path), _index(path, stamp_of(path))
    own = [scorings[int(at)] for at in dict.fromkeys(at for name in names for at in index.find(name, every=True))]
    if not own and len(titles := sorted(set(map(_title, scorings)))) > 1:
        raise InputError(f"{path}: is about {some_of(titles)}, and none is named like {key}.")
    return _checked(own or scorings, key, names)


@lru_cache(maxsize=8)
def _index(path: Path, _: Stamp) -> Names:
    return Names({str(at): one.names for at, one in enumerate(read_scorings(path))})


def _names(scoring: Scoring) -> list[str]:
    """With its file's own, unless that is about other recordings too."""
    alone = not scoring.names or len(read_scorings(scoring.path)) == 1
    return [*scoring.names, *[scoring.path.name] * alone]


def _checked(scorings: list[Scoring], key: str, names: Sequence[str]) -> list[Scoring]:
    """A recording may have several only if each is by another rater."""
    raters, index = [one.rater.casefold() for one in scorings], Names({key: names})
    if len(scorings) > 1 and ("" in raters or len(set(raters)) < len(raters)):
        places = some_of([f"{one.path.name} ({_title(one)})" for one in scorings])
        raise InputError(
            f"{key}: is annotated more than once, in {places}. Keep one, or say who did each in a column rater."
        )
    if (first := scorings[0]).names and not any(map(index.find, first.names)):
        notice(f"{first.path}: is about {first.names[-1]}, and is used for {key}. Check that this is right.")
    return scorings


def _title(scoring: Scoring) -> str:
    return scoring.names[0] if scoring.names else scoring.path.name
