"""What labs call the columns of their annotation tables, and the times in them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hpd_core.tables import Row, read_numbers

BEHAVIOR = ("behavior", "label", "action", "annotation")
BOUT_BEHAVIOR = (*BEHAVIOR, "event", "class", "type")
"""Beside a start, these can only mean the behaviour too."""
RECORDING = ("observation", "video", "clip", "media")
OTHER_RECORDING = ("recording", "file", "filename", "id", "session")
ANIMAL = ("animal", "mouse", "rat")
SUBJECT = ("subject", *ANIMAL)
SOURCE = (*SUBJECT, "source", "source video", "source recording")
"""Of a clip."""
RATER = ("rater", "observer", "experimenter", "annotator", "scorer", "coder")
EDGES = {
    "start": "start|from|onset|begin|first",
    "stop": "stop|end|to|offset|last",
    "duration": "duration",
    "time": "time|timestamp|(?=frame)",
}
UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 0.001, "min": 60.0, "frame": 0.0, "frames": 0.0}
"""Seconds in each; 0 for frames."""
CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")


def all_of(names: Sequence[str], header: Collection[str]) -> list[str]:
    """The columns that go by these names, as `video_id` and `Video file name` go by `video`."""
    plain = {column: re.sub("( (id|name|file|path))+$", "", _words(column)) for column in header}
    return [column for name in names for column in header if plain[column] == name]


def first_of(names: Sequence[str], header: Collection[str]) -> str:
    return next(iter(all_of(names, header)), "")


def _words(column: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", column.casefold())).replace("behaviour", "behavior")


def edge_column(edge: str, header: Collection[str]) -> tuple[str, float]:
    """The column for one of EDGES, and its unit; seconds come before frames. The name is empty if there is none."""
    found = []
    for column in header:
        words = _words(column) if edge == "time" else re.sub(r"^(frame|time) (\w+)$", r"\2 \1", _words(column))
        match = re.fullmatch(rf"(?:{EDGES[edge]}) ?(?:time)? ?(\w*?)(?: ?(?:number|index|idx))?", words)
        if match and match[1] in UNITS and not (edge == "stop" and column.startswith("time offset")):
            found.append((column, UNITS[match[1]]))
    return min(found, key=lambda one: not one[1], default=("", 1.0))


def read_times(rows: Sequence[Row], columns: Sequence[tuple[str, float]]) -> np.ndarray:
    """(rows, columns) in seconds or frames, from numbers in each column's unit or from [h:]m:s. NaN where empty."""
    names = [name for name, _ in columns]
    clocks = [{name: match for name in names if (match := CLOCK.fullmatch(row.cells[name]))} for row in rows]
    plain = [replace(row, cells=row.cells | dict.fromkeys(own, "")) for row, own in zip(rows, clocks, strict=True)]
    times = np.reshape(read_numbers(plain, names, may_be_empty=True), (-1, len(names))) * [
        unit or 1 for _, unit in columns
    ]
    for row, own in enumerate(clocks):
        for name, match in own.items():
            times[row, names.index(name)] = (
                3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", "."))
            )
    return times
