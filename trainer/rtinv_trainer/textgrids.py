"""Reads Praat TextGrids."""

import re
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from praatio.textgrid import IntervalTier
from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from rtinv.errors import RtinvError
from rtinv.files import read_unicode
from rtinv.units import FRAME_RATE
from rtinv_trainer.tables import folded

SUFFIX = ".textgrid"
_LARGEST_BYTES = 64 << 20
_LONGEST_S = 1e7
_TINY_TIME = re.compile(r"((?:xmin|xmax|number) = )(\d(?:\.\d+)?e-\d+)")  # Praat writes 5e-05, and praatio refuses it


class Interval(NamedTuple):
    """In frames."""

    start: int
    stop: int
    label: str


def read_tier(path: Path, name: str) -> list[Interval]:
    """The labelled intervals of the tier with this name, in any letter case."""
    text = _TINY_TIME.sub(lambda found: f"{found[1]}{float(found[2]):f}", read_unicode(path, _LARGEST_BYTES))
    try:
        grid = parseTextgridStr("\n".join([*text.splitlines(), ""]), True)  # it drops a last line with no end
        tiers = {
            folded(tier["name"].strip()): IntervalTier(tier["name"], tier["entries"], tier["xmin"], tier["xmax"])
            for tier in grid["tiers"][::-1]  # so that the first of two with one name counts
            if tier["class"] == IntervalTier.tierType
        }
        start_s, last_name = float(grid["xmin"]), grid["tiers"][-1]["name"]
    except (PraatioException, LookupError, ValueError, AttributeError, TypeError, RecursionError) as error:
        raise RtinvError(f"{path} is not a TextGrid, or is cut short ({error})") from error
    if start_s < -0.5 / FRAME_RATE:  # and praatio drops the signs of its intervals
        raise RtinvError(f"{path} starts at {start_s:g} s; shift its times so that its sound starts at 0")
    if (tier := tiers.get(folded(name))) is None:
        raise RtinvError(f"{path} has no interval tier {name!r}; it has: {', '.join(sorted(tiers)) or 'none'}")
    times = [tier.maxTimestamp, *(time for start, stop, _ in tier.entries for time in (start, stop))]
    if not all(abs(time) < _LONGEST_S for time in times):
        raise RtinvError(f"{path} has a time that is not a number of seconds")
    intervals = [Interval(round(a * FRAME_RATE), round(b * FRAME_RATE), label) for a, b, label in tier.entries]
    if tier.name == last_name and intervals and intervals[-1].stop < tier.maxTimestamp * FRAME_RATE - 1:
        raise RtinvError(f"{path} is cut short: its intervals stop at {intervals[-1].stop / FRAME_RATE} s")
    return [Interval(start, stop, normalize("NFC", label)) for start, stop, label in intervals if label]
