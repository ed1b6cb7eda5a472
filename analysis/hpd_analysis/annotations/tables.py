"""Tables of annotations: a row for each bout, each start and stop, each frame, or each clip."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hpd_analysis.annotations.boris import RATER_COLUMNS, Event, add_events, media_in
from hpd_analysis.annotations.columns import (
    BEHAVIOR,
    OTHER_RECORDING,
    RECORDING,
    SUBJECT,
    edge_column,
    first_of,
    read_times,
)
from hpd_analysis.annotations.options import tidy_name
from hpd_analysis.annotations.scoring import NotAnnotationsError, Scoring
from hpd_analysis.bouts import Bout, runs
from hpd_core.errors import InputError
from hpd_core.tables import Row, Table, find_table

NO_BEHAVIOR = ("", "none", "background", "0")
YES, NO, UNJUDGED = ("1", "1.0", "1,0", "true"), ("0", "0.0", "0,0", "false"), ("", "-1", "-1.0")
MIN_REGULAR_ROWS = 20


def read_annotation_table(path: Path, text: str) -> list[Scoring]:
    if not (table := find_table(path, text, _is_header)):
        raise NotAnnotationsError(
            f"{path}: has no header with the columns start, stop, behavior; nor those of BORIS, of frames or of clips. "
            "Add one above the first row."
        )
    if not table.rows:
        raise InputError(f"{path}: has no bouts, so it does not show what time was scored. Add them, or leave it out.")
    header = table.rows[0].cells
    timed = any(edge_column(edge, header)[0] for edge in ("start", "stop", "time"))
    clips = not timed and first_of(BEHAVIOR, header) and first_of(RECORDING + OTHER_RECORDING, header)
    read = _clip if clips else _intervals if edge_column("start", header)[0] else _moments
    scorings = []
    for (rater, *names), rows in _by_recording(table).items():
        scorings.append(scoring := Scoring(path, [name for name in names if name], rater))
        read(scoring, rows, table)
    return scorings


def _is_header(names: list[str], below: list[str]) -> bool:
    if first_of(BEHAVIOR, names):
        return (
            (len(names) == len(below) == 1 and not re.search("[,;\t|]", below[0]))
            or any(edge_column(edge, names)[0] for edge in ("start", "time"))
            or bool(first_of(RECORDING + OTHER_RECORDING, names))
        )
    flags = [cell.casefold() in YES + NO for cell in below]
    return (
        len(names) == len(below)
        and any(flags)
        and not {*names} & {*YES, *NO}
        and not edge_column("start", names)[0]
        and (bool(edge_column("time", names)[0]) or all(flags[1:]))
    )


def _by_recording(table: Table) -> dict[tuple[str, ...], list[Row]]:
    """Keyed by the rater, and then the recording's names."""
    header, above = table.rows[0].cells, _above(table)
    columns = [one for one in RECORDING if one in header] or [one for one in OTHER_RECORDING if one in header]
    # A column with another value in every row numbers the rows.
    if edge_column("start", header)[0] or edge_column("time", header)[0]:
        columns = [
            one for one in columns if one != "id" or len({row.cells[one] for row in table.rows}) < len(table.rows)
        ]
    rater, groups = first_of(RATER_COLUMNS, header), dict[tuple[str, ...], list[Row]]()
    for row in table.rows:
        names = [above.get("observation id", ""), *(row.optional(one) for one in columns)]
        groups.setdefault((row.optional(rater), *names), []).append(row)
    return groups


def _above(table: Table) -> dict[str, str]:
    """The settings that old BORIS exports have above their header."""
    return {cells[0].casefold(): cells[1] for cells in table.above if len(cells) > 1}


def _with_boris_details(scoring: Scoring, rows: Sequence[Row], table: Table) -> float:
    """Returns the offset that BORIS has added to the times."""
    cells = _above(table) | rows[0].cells
    row, lengths = Row(rows[0].path, rows[0].line, cells), first_of(("total length", "media duration (s)"), cells)
    media = {
        one.optional(first_of(RECORDING[-3:], cells))
        for one in table.rows
        if one.optional("observation id") == rows[0].optional("observation id")
    }
    if lengths and (len(media) > 1 or len(media_in(next(iter(media)))) > 1 or len(media_in(cells[lengths])) > 1):
        scoring.fault = "is of several videos at once, and does not say where each begins. Give the .boris project."
    elif row.optional(lengths) and re.fullmatch(r"[\d.,]+", cells[lengths]):
        scoring.length = row.number(lengths, comma_is_decimal=True) or None
    return row.number("time offset (s)", comma_is_decimal=True) if row.optional("time offset (s)") else 0


def _intervals(scoring: Scoring, rows: list[Row], table: Table) -> None:
    """In frames, a bout includes its last."""
    header = rows[0].cells
    start, stop, duration = (edge_column(edge, header) for edge in ("start", "stop", "duration"))
    end, behavior, subject = stop if stop[0] else duration, first_of(BEHAVIOR, header), first_of(SUBJECT, header)
    if not end[0] or bool(start[1]) != bool(end[1]):
        raise InputError(
            f"{scoring.path}: has {start[0]}, but no stop or duration in the same unit. Add or rename one."
        )
    scoring.in_frames, offset = not start[1], _with_boris_details(scoring, rows, table)
    for row, (first, last) in zip(rows, read_times(rows, [start, end]).tolist(), strict=True):
        last = last + scoring.in_frames if stop[0] else first + last
        last = first if row.optional("behavior type").casefold() == "point" else last
        if math.isnan(first + last):
            raise row.error(f"{start[0]} or {end[0]} is empty. Write a plain number, such as 12.5, or delete the row.")
        if not min(0, offset) <= first <= last:
            raise row.error(f"runs from {first:g} to {last:g}. A bout starts at 0 or later, and stops after it starts.")
        scoring.add(first - offset, last - offset, row.text(behavior), row.optional(subject))


def _moments(scoring: Scoring, rows: list[Row], table: Table) -> None:
    """Rows with one time each, or none: starts and stops, frames, or point events."""
    header = rows[0].cells
    column, behavior, subject = edge_column("time", header), first_of(BEHAVIOR, header), first_of(SUBJECT, header)
    time = read_times(rows, [column])[:, 0] if column[0] else np.arange(len(rows), dtype=float)
    if len(empty := np.flatnonzero(np.isnan(time))):
        raise rows[empty[0]].error(f"{column[0]} is empty. Fill it in, or delete the row.")
    scoring.in_frames, status = not (column[0] and column[1]), first_of(("status", "behavior type"), header)
    steps = np.diff(time)
    regular = len(rows) >= MIN_REGULAR_ROWS and np.mean(abs(steps - np.median(steps)) < 0.2 * np.median(steps)) > 0.9
    if not behavior or not column[0] or (regular and not status):
        _frames(scoring, rows, time, table, numbered=bool(column[0]))
        return
    offset, events = _with_boris_details(scoring, rows, table), []
    for row, when in zip(rows, time.tolist(), strict=True):
        if (kind := row.text(status).casefold() if status else "point") not in ("start", "stop", "point"):
            raise row.error(f"{status} is {kind!r}, and must be START, STOP or POINT.")
        modifier = "|".join(cell for name, cell in row.cells.items() if name.startswith("modifier"))
        events.append(Event(when - offset, row.optional(subject), row.text(behavior), modifier, kind))
    add_events(scoring, events)


def _frames(scoring: Scoring, rows: list[Row], time: np.ndarray, table: Table, numbered: bool) -> None:
    """A column that names each row's behaviour, or one of 0 and 1 for each. Rows that are left out are not scored."""
    if len(back := np.flatnonzero(np.diff(time) <= 0)):
        raise rows[back[0] + 1].error("is not later than the row before it. Sort the rows, with one for each frame.")
    step = float(np.median(np.diff(time))) if len(time) > 1 else 1.0
    unbroken, ends = np.diff(time) < 1.5 * step, np.minimum(np.append(time[1:], np.inf), time + 1.5 * step)
    ends = np.where(np.append(unbroken, False), ends, time + step)
    scoring.window, scoring.length = (time[0], ends[-1]), None if numbered else len(rows)
    scoring.unscored = [Bout(ends[at], time[at + 1], "") for at in np.flatnonzero(~unbroken)]
    if behavior := first_of(BEHAVIOR, rows[0].cells):
        cells = np.array([row.optional(behavior) for row in rows])
        flags = {name: np.where(cells == name, "1", "0") for name in np.unique(cells).tolist()}
    else:
        flags = {
            written: np.array([row.optional(name).casefold() for row in rows])
            for name, written in table.written.items()
        }
        skipped = (edge_column("time", rows[0].cells)[0], *RECORDING, *OTHER_RECORDING, *SUBJECT, *RATER_COLUMNS)
        flags = {
            name: cells
            for name, cells in flags.items()
            if name.casefold() not in skipped and not name.endswith("_probability")
        }
        for name, cells in list(flags.items()):
            if 0.9 < (valid := np.isin(cells, YES + NO + UNJUDGED)).mean() < 1:
                raise rows[valid.argmin()].error(
                    f"{name} is {cells[valid.argmin()]}, where other rows have 0 or 1. Mend it."
                )
            if not valid.all():
                del flags[name]
        scoring.looked_for = [tidy_name(name) for name in flags]
    for name, cells in ((name, cells) for name, cells in flags.items() if name.casefold() not in NO_BEHAVIOR):
        for first, last in runs(np.isin(cells, YES), unbroken):
            scoring.add(time[first], ends[last], name)
        unjudged = runs(np.isin(cells, UNJUDGED), unbroken)
        scoring.unscored += [Bout(time[first], ends[last], tidy_name(name)) for first, last in unjudged]


def _clip(scoring: Scoring, rows: list[Row], table: Table) -> None:
    if len(rows) > 1:
        raise rows[1].error(f"labels {scoring.names[0]} again, and has no start or stop. Give each clip one row.")
    header, (row,) = rows[0].cells, rows
    sources = (*SUBJECT, *(("recording", "session") if first_of(RECORDING, header) else ()))
    if not scoring.names:
        raise row.error("does not name its clip. Fill that in, or delete the row.")
    scoring.window, scoring.group = (0, math.inf), row.optional(first_of(sources, header))
    if (behavior := row.text(first_of(BEHAVIOR, header))).casefold() not in NO_BEHAVIOR[:3]:
        scoring.add(0, math.inf, behavior)
