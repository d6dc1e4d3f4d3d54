"""A table of `time_s`, then `<sensor>_x` and `<sensor>_y` in mm, x forward and y up."""

from pathlib import Path

from rtinv.errors import RtinvError
from rtinv_trainer.tables import read_table
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track, gathered, numbered_parts


def read(path: Path, settings: Settings) -> Track:
    names, table = read_table(path).under(lambda names: "time_s" in names, "a column time_s")
    sensors = list(dict.fromkeys(name[:-2] for name in names if name.endswith(("_x", "_y"))))
    wanted = ["time_s", *(f"{sensor}_{axis}" for sensor in sensors for axis in "xy")]
    for name in wanted if sensors else ["tongue1_x"]:
        if names.count(name) != 1:
            raise RtinvError(f"{path} needs one column {name}, but has {names.count(name)}")
    if longer := next((row for row in table.rows if any(row.cells[len(names) :])), None):
        raise RtinvError(f"{path}, line {longer.line}, has more values than the header has names")
    values = table.numbers([names.index(name) for name in wanted])
    points = {sensor: values[:, 1 + 2 * index :][:, :2] for index, sensor in enumerate(sensors)}
    parts = gathered(path, points, settings, numbered_parts(sensors))
    return Track(values[:, 0], parts, Axes.of(path, settings, 1, "forward", "up"))
