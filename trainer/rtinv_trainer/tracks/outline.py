"""A fixed outline, such as the palate, in the units and axes of the tracks."""

from pathlib import Path

import numpy as np

from rtinv.arrays import load_arrays
from rtinv.errors import RtinvError
from rtinv.files import require_file
from rtinv_trainer.tables import plain, read_table
from rtinv_trainer.tracks.images import roi_points
from rtinv_trainer.tracks.matlab import variables_of

_FURTHEST = 1e6


def outline_file(source: str) -> tuple[Path, str]:
    """A path, and for `take.mat:pal` the variable."""
    path, _, variable = source.rpartition(":")
    return (Path(path), variable) if path.lower().endswith(".mat") else (Path(source), "")


def read_outline(source: str) -> np.ndarray:
    """(points, 2) from a table of x and y, an .npy, an ImageJ .roi or a MATLAB variable."""
    path, variable = outline_file(source)
    require_file(path)
    match path.suffix.lower():
        case ".mat":
            with variables_of(path) as variables:
                if variable not in variables:
                    raise RtinvError(f"{path} has no variable {variable!r}; name one as in {path.name}:pal")
                points = np.asarray(variables[variable], float)
        case ".npy":
            points = next(iter(load_arrays(path).values()), np.empty(0))
        case ".roi":
            points = roi_points(path)
        case _:
            points = _of_table(path)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points) or not (np.abs(points) < _FURTHEST).all():
        raise RtinvError(f"{source} is not an outline, with just an x and a y for each point")
    return points


def _of_table(path: Path) -> np.ndarray:
    """The columns that are headed x and y, or else all that are not empty."""
    table = read_table(path)
    if any({"x", "y"} <= set(map(plain, row.cells)) for row in table.rows):
        names, table = table.under({"x", "y"}.issubset, "x and y")
        return table.numbers([names.index("x"), names.index("y")])
    values = table.from_numbers().numbers()
    return values[:, ~np.isnan(values).all(0)]
