"""Tongue splines that Articulate Assistant Advanced exports from ultrasound."""

import re
from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path

import numpy as np

from rtinv.errors import RtinvError
from rtinv_trainer.tables import Row, Table, is_number, read_table
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track

_FAN_LINES = 42
_TIME = "time_of_sample_in_recording"
_SERIES = re.compile(r"(r_mm|angle|confidence)_values_of_spline_(\w+)")  # one name for a cell per point


def read_polar(path: Path, settings: Settings) -> Track:
    """With a header. Angles are radians, anticlockwise from straight up."""
    names, table = read_table(path).under(lambda names: _TIME in names, "`Time of sample in recording`")
    names = [name for name in names if name]
    series = [name for name in names if _SERIES.fullmatch(name)]
    cells = len(table.rows[0].cells) if table.rows else 0
    points, spare = divmod(cells - len(names) + len(series), len(series) or 1)
    named = {"r_mm_values_of_spline_tongue", "angle_values_of_spline_tongue"} <= set(series)
    if not named or points < 2 or spare > min(map(_empty_at_end, table.rows)):
        raise RtinvError(f"{path} does not have equally many R and Angle values of a spline named Tongue")
    ends = np.cumsum([points if name in series else 1 for name in names])
    columns = {name: range(start, end) for name, start, end in zip(names, [0, *ends], ends, strict=False)}

    radius, angle = (table.numbers(columns[f"{what}_values_of_spline_tongue"]) for what in ("r_mm", "angle"))
    if per_cent := columns.get("confidence_values_of_spline_tongue"):
        radius[table.numbers(per_cent) < 100 * settings.least_confidence] = np.nan
    tongue = np.stack([-radius * np.sin(angle), radius * np.cos(angle)], axis=2)
    return _track(table, settings, columns[_TIME], tongue)


def read_cartesian(path: Path, settings: Settings) -> Track:
    """With no header: the speaker, the time and other columns, and last an x and a y for each line of the fan."""
    rows = list(dropwhile(lambda row: not _is_spline(row), read_table(path).rows))
    if not rows:
        raise RtinvError(f"{path} has no column time_s, and no rows of an AAA export, with a time and 42 points")
    table, end = Table(path, rows), len(rows[0].cells)
    end -= min(map(_empty_at_end, rows)) % 2  # a separator that ends each line; lost points come in pairs
    tongue = table.numbers(range(end - 2 * _FAN_LINES, end)).reshape(len(rows), -1, 2)
    return _track(table, settings, [1], tongue)


def _is_spline(row: Row) -> bool:
    return len(row.cells) > 2 * _FAN_LINES + 1 and any(map(is_number, row.cells))


def _empty_at_end(row: Row) -> int:
    return next(count for count, cell in enumerate(reversed(row.cells)) if cell)


def _track(table: Table, settings: Settings, time_column: Sequence[int], tongue: np.ndarray) -> Track:
    line, (label, *_) = table.rows[-1]
    if len(table.rows) > 1 and not is_number(label) and label != table.rows[-2].cells[0]:  # the speaker's name
        raise RtinvError(f"{table.path}, line {line}, begins with {label[:40]!r}; keep one recording, with no totals")
    axes = Axes.of(table.path, settings, scale=1, y="up")
    return Track(table.numbers(time_column)[:, 0], {"tongue": tongue}, axes, contours=True)
