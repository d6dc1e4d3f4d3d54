"""Keeps contours inside the anatomy, whatever the network says."""

from typing import NamedTuple

import numpy as np

from rtinv.compiled import entry_kernel, fmax, fmin, kernel

ROOF, BACK = 0, 1
REACH_MM = 128  # a wall has one value for each mm from -REACH_MM to REACH_MM
WALL_GRID = np.arange(-REACH_MM, REACH_MM + 1.0)
_UNDERSIDE_STEP_MM = 1.5


class Walls(NamedTuple):
    bounds: np.ndarray  # (2, points, 2): each coordinate's least and greatest value
    profiles: np.ndarray  # (2, len(WALL_GRID)): the greatest y at each x, and the least x at each y
    depths: np.ndarray  # for each tongue point, how far below the roof it stays; the profiles hold no other point


def open_walls(points: int) -> Walls:
    """Walls that hold nothing back."""
    bounds = np.full((2, points, 2), np.finfo(np.float32).max, np.float32)
    bounds[0] *= -1
    return Walls(bounds, np.zeros((2, len(WALL_GRID)), np.float32), np.zeros(0, np.float32))


def tongue_depths(points: int, tip: int) -> np.ndarray:
    """The underside keeps its distance, or a tip pressed on the ridge would fold flat and cross itself."""
    return (_UNDERSIDE_STEP_MM * np.maximum(np.arange(points) - tip, 0)).astype(np.float32)


def confined(walls: Walls, contours: np.ndarray) -> np.ndarray:
    """Contours (n, points, 2) as the engine would give them."""
    flat = np.ascontiguousarray(np.nan_to_num(contours), np.float32).reshape(len(contours), walls.bounds[0].size)
    out = np.empty((len(contours), *walls.bounds.shape[1:]), np.float32)
    _confine_all(walls, flat, out)
    return out


@entry_kernel
def _confine_all(walls: Walls, coordinates: np.ndarray, out: np.ndarray) -> None:
    for frame in range(len(out)):
        confine(walls, coordinates[frame], out[frame])


@kernel
def confine(walls: Walls, coordinates: np.ndarray, points: np.ndarray) -> None:
    """Copy x0 y0 x1 y1 … to `points`, each pushed back to where it may be. That is how contact comes about."""
    for i in range(walls.bounds.shape[1]):
        x = fmin(fmax(coordinates[2 * i], walls.bounds[0, i, 0]), walls.bounds[1, i, 0])
        y = fmin(fmax(coordinates[2 * i + 1], walls.bounds[0, i, 1]), walls.bounds[1, i, 1])
        if i < len(walls.depths):
            x = fmax(x, _wall_at(walls.profiles[BACK], y))
            y = fmin(y, _wall_at(walls.profiles[ROOF], x) - walls.depths[i])
        points[i, 0], points[i, 1] = x, y


@kernel
def _wall_at(profile: np.ndarray, position_mm: float) -> float:
    position = position_mm + np.float32(REACH_MM)
    cell = min(max(int(position), 0), 2 * REACH_MM - 1)
    return profile[cell] + fmin(fmax(position - np.float32(cell), 0.0), 1.0) * (profile[cell + 1] - profile[cell])
