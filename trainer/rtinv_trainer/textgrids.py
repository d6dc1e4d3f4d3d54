"""Reads Praat TextGrids."""

from pathlib import Path
from typing import NamedTuple

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from rtinv.errors import RtinvError
from rtinv.files import require_file
from rtinv.units import FRAME_RATE

SUFFIX = ".textgrid"


class Interval(NamedTuple):
    """In frames."""

    start: int
    stop: int
    label: str


def read_tier(path: Path, name: str) -> list[Interval]:
    """The labelled intervals of the tier with this name, in any letter case."""
    require_file(path)
    try:
        grid = textgrid.openTextgrid(str(path), True, reportingMode="silence", duplicateNamesMode="rename")
    except (PraatioException, LookupError, ValueError, AttributeError, TypeError) as error:
        raise RtinvError(f"{path} is not a TextGrid in UTF-8 or UTF-16, or is cut short ({error})") from error
    tiers = {tier.name.strip().casefold(): tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)}
    if name.casefold() not in tiers:
        raise RtinvError(f"{path} has no interval tier {name!r}; it has: {', '.join(tiers) or 'none'}")
    tier = tiers[name.casefold()]
    intervals = [Interval(round(a * FRAME_RATE), round(b * FRAME_RATE), label) for a, b, label in tier.entries]
    if tier is grid.tiers[-1] and intervals and intervals[-1].stop < tier.maxTimestamp * FRAME_RATE - 1:
        raise RtinvError(f"{path} is cut short: its intervals stop at {intervals[-1].stop / FRAME_RATE} s")
    return [interval for interval in intervals if interval.label]
