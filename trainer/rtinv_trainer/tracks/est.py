"""Edinburgh Speech Tools tracks, binary or text, as MOCHA-TIMIT and mngu0 keep them."""

import re
from pathlib import Path

import numpy as np

from rtinv.errors import RtinvError
from rtinv_trainer.tables import Table, read_table
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, float_rows, gathered

_END = "EST_Header_End"
_MOCHA_CHANNELS = 20
_MOCHA_SENSORS = {"li": (1, 6), "ul": (2, 7), "ll": (3, 8), "tt": (4, 9), "tb": (10, 15), "td": (11, 16), "v": (12, 17)}
_MOCHA_PARTS = {"tongue": ["td", "tb", "tt"], "upper_lip": ["ul"], "lower_lip": ["ll"], "jaw": ["li"]}


def read(path: Path, settings: Settings) -> Track:
    header, rows = _contents(path)
    flagged = header.get("BreaksPresent", "true") == "true"
    values = rows[:, 1 + flagged :]
    if values.shape[1] < 2:
        raise RtinvError(f"{path} has too few channels for a sensor")
    if flagged:
        values[rows[:, 1] == 0] = np.nan
    names = {header.get(f"Channel_{index}", str(index + 1)): index for index in range(values.shape[1])}

    def points(sensors: dict[str, tuple[int, int]]) -> dict[str, np.ndarray]:
        return {sensor: values[:, list(columns)] for sensor, columns in sensors.items()}

    paired = _paired(path, names, settings)
    if values.shape[1] == _MOCHA_CHANNELS and (names.get("tt_x") == 4 or not header):
        parts = gathered(path, points(_MOCHA_SENSORS | paired), settings, _MOCHA_PARTS)
        return Track(rows[:, 0], parts, Axes.of(path, settings, 0.01, "backward", "up"))
    if not paired:
        example = ":".join(list(names)[:2])
        raise RtinvError(f"{path} does not say which channels are sensors; give x:y as in --channels tongue={example}")
    return Track(rows[:, 0], gathered(path, points(paired), settings), Axes.of(path, settings))


def _contents(path: Path) -> tuple[dict[str, str], np.ndarray]:
    """The header, if there is one, and rows of the time, perhaps a flag that is 0 for no value, and the channels."""
    text, found, data = path.read_bytes().partition(_END.encode())
    if not found:
        return {}, read_table(path).from_numbers().numbers()
    lines = (line.split(maxsplit=1) for line in text.decode("latin-1").splitlines())
    header = {"BreaksPresent": "false"} | {words[0]: words[1].strip() for words in lines if len(words) == 2}
    if not re.fullmatch(r"\d{1,6}", channels := header.get("NumChannels", "")):
        raise RtinvError(f"{path} has no usable NumChannels in its header")
    if header.get("DataType") == "binary":
        width = 1 + (header["BreaksPresent"] == "true") + int(channels)
        rows = float_rows(path, data.partition(b"\n")[2], ">f4" if header.get("ByteOrder") == "10" else "<f4", width)
    else:
        header_lines = len((text + found).splitlines())
        rows = Table(path, [row for row in read_table(path).rows if row.line > header_lines]).numbers()
    if header.get("NumFrames", str(len(rows))) != str(len(rows)):
        raise RtinvError(f"{path} has {len(rows)} frames, but its header says {header['NumFrames']}")
    return header, rows


def _paired(path: Path, names: dict[str, int], settings: Settings) -> dict[str, tuple[int, int]]:
    """The columns of each sensor that the user gives as `x:y`."""
    pairs = [str(sensor).split(":", 1) for part in settings.channels.values() for sensor in part if ":" in str(sensor)]
    if missing := [name for pair in pairs for name in pair if name not in names]:
        raise RtinvError(f"{path} has no channel {missing[0]}; it has: {', '.join(list(names)[:40])}")
    return {f"{x}:{y}": (names[x], names[y]) for x, y in pairs}
