"""Reads Praat TextGrids."""

from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from rtinv.errors import RtinvError
from rtinv.files import require_file
from rtinv.units import FRAME_RATE
from rtinv_trainer.tables import folded

SUFFIX = ".textgrid"
_LARGEST_BYTES = 64 << 20
_LONGEST_S = 1e7


class Interval(NamedTuple):
    """In frames."""

    start: int
    stop: int
    label: str


def read_tier(path: Path, name: str) -> list[Interval]:
    """The labelled intervals of the tier with this name, in any letter case."""
    require_file(path, _LARGEST_BYTES)
    try:
        grid = textgrid.openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    except (PraatioException, LookupError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise RtinvError(f"{path} is not a TextGrid in UTF-8 or UTF-16, or is cut short ({error})") from error
    if grid.minTimestamp < -0.5 / FRAME_RATE:  # and praatio drops the signs of its intervals
        raise RtinvError(f"{path} starts at {grid.minTimestamp:g} s; shift its times so that its sound starts at 0")
    tiers = {folded(tier.name.strip()): tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)}
    if folded(name) not in tiers:
        raise RtinvError(f"{path} has no interval tier {name!r}; it has: {', '.join(tiers) or 'none'}")
    tier = tiers[folded(name)]
    times = [tier.maxTimestamp, *(time for start, stop, _ in tier.entries for time in (start, stop))]
    if not all(abs(time) < _LONGEST_S for time in times):
        raise RtinvError(f"{path} has a time that is not a number of seconds")
    intervals = [Interval(round(a * FRAME_RATE), round(b * FRAME_RATE), label) for a, b, label in tier.entries]
    if tier is grid.tiers[-1] and intervals and intervals[-1].stop < tier.maxTimestamp * FRAME_RATE - 1:
        raise RtinvError(f"{path} is cut short: its intervals stop at {intervals[-1].stop / FRAME_RATE} s")
    return [Interval(start, stop, normalize("NFC", label)) for start, stop, label in intervals if label]
