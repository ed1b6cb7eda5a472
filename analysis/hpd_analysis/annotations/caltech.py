"""Files of the Caltech Behavior Annotator, whose frames count from 1 and include the last."""

import re
from pathlib import Path

from hpd_analysis.annotations.scoring import Scoring
from hpd_analysis.bouts import Bout
from hpd_core.errors import InputError


def is_caltech(text: str) -> bool:
    return "caltech behavior annotator" in text[:500].casefold()


def read_caltech(path: Path, text: str) -> list[Scoring]:
    streams: list[list[Bout]] = []
    looked_for: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = line.split()
        if re.match(r"\s*S\d+:", line):
            streams.append([])
        elif not streams:
            looked_for += cells[:1] if len(cells) == 2 and not line.rstrip().endswith(":") else []
        elif len(cells) == 3 and cells[0].isdecimal() and cells[1].isdecimal() and int(cells[0]) <= int(cells[1]):
            streams[-1].append(Bout(int(cells[0]) - 1, int(cells[1]), cells[2]))
        elif line.strip("- \t"):
            raise InputError(f"{path}, line {number}: is not a first frame, a last frame and a behaviour. Mend it.")
    if not streams or not streams[0]:
        raise InputError(f"{path}: has no bouts in its first stream. Save it again from the annotator.")
    length = max(bout.stop for bout in streams[0])
    return [
        Scoring(path, bouts={"": streams[0]}, in_frames=True, length=length, looked_for=looked_for, streams=streams[1:])
    ]
