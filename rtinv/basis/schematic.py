"""A basis for those with no MRI: a model's midsagittal outlines, swept sideways into solids. It is nobody's anatomy."""

from typing import NamedTuple

import numpy as np

from rtinv.basis.basis import TO_RAS, Basis, quantised
from rtinv.basis.drive import Drive, joined
from rtinv.errors import RtinvError
from rtinv.model import Model

_VOLUMES = 24
_VOXEL_MM = 2.0
_X, _Y = np.arange(-102, 25, _VOXEL_MM, dtype=np.float32), np.arange(-56, 43, _VOXEL_MM, dtype=np.float32)
_Z = np.arange(0, 31, _VOXEL_MM, dtype=np.float32)  # one side; the other is its mirror image
_EDGE_MM = 12.0  # from black to white; between two volumes whose edges overlap, a blend's surface lies in between
_WALL_MM = 7.0


class _Sweep(NamedTuple):
    """How an outline becomes a solid: it curves forward and up toward its sides, and thins to a round edge."""

    half_width_mm: float
    forward_mm: float
    up_mm: float
    rounding_mm: float


_SWEEPS = {
    "tongue": _Sweep(22, 0, -2, 13),
    "upper_lip": _Sweep(25, -16, -4, 4),
    "lower_lip": _Sweep(25, -14, 4, 4),
    "jaw": _Sweep(27, -22, -4, 3),
    "velum": _Sweep(17, 2, -4, 4),
    "palate": _Sweep(22, -8, -7, 3),
    "pharynx": _Sweep(22, 7, 0, 3),
}
_FIXED = {"palate", "pharynx"}


def schematic_basis(model: Model) -> Basis:
    """Volumes of the model's most distinct sounds, which follow that model's contours."""
    shapes, anatomy, parts = model.shapes, model.anatomy, model.description.parts
    if not shapes or parts.keys() != _SWEEPS.keys() - _FIXED or not anatomy.keys() >= _FIXED | {"teeth"}:
        raise RtinvError("a schematic basis needs the bundled model's anatomy, parts and phone shapes")
    postures = joined({name: np.array([shape[name] for shape in shapes.values()]) for name in parts}, parts)
    chosen = most_distinct(postures.reshape(len(shapes), -1), _VOLUMES)
    sounds = tuple(list(shapes)[index] for index in chosen)

    fixed = _depth(_fixed_outlines(anatomy))
    half = np.array([np.maximum(fixed, _depth(_moving_outlines(shapes[sound]))) for sound in sounds])
    half = np.clip(0.5 + half.transpose(0, 2, 3, 1) / _EDGE_MM, 0, 1)
    levels, step = quantised(np.concatenate([half[..., :0:-1], half], axis=-1))

    centre = postures[chosen].mean(axis=0)
    columns = (postures[chosen] - centre).reshape(len(sounds), -1).T
    intercepts, gram = -centre.ravel() @ columns, columns.T @ columns
    drive = Drive(dict(parts), model.identity, centre, np.empty((0, 2)), columns, intercepts, gram)
    affine = np.diag([*[_VOXEL_MM] * 3, 1.0])
    affine[:3, 3] = _X[0], _Y[0], -_Z[-1]
    return Basis(levels, step, TO_RAS @ affine, sounds, drive, schematic=True)


def most_distinct(rows: np.ndarray, count: int) -> list[int]:
    """The indices of up to `count` rows: each is the furthest from the mean and from those before it."""
    distance, chosen = np.linalg.norm(rows - rows.mean(axis=0), axis=1), []
    for _ in range(min(count, len(rows))):
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(rows - rows[chosen[-1]], axis=1))
        distance[chosen] = -1
    return chosen


def _fixed_outlines(anatomy: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    palate, pharynx = anatomy["palate"], anatomy["pharynx"]
    into_velum = palate[-1] + np.array([[-8, -1], [-8, 5]])
    nasal_floor = np.vstack([into_velum, palate[palate[:, 1].argmax()] + [0, _WALL_MM]])
    return {
        "palate": np.vstack([anatomy["teeth"], palate, nasal_floor, [anatomy["teeth"][0, 0], nasal_floor[-1, 1]]]),
        "pharynx": np.vstack([pharynx, pharynx[::-1] - [_WALL_MM, 0]]),
    }


def _moving_outlines(shape: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each part closed where the model leaves it open: the tongue grows from the jaw, and the lips have a back."""
    jaw, upper, lower = shape["jaw"], shape["upper_lip"], shape["lower_lip"]
    chin = jaw[jaw[:, 1].argmin()]
    return shape | {
        "tongue": np.vstack([shape["tongue"], chin + np.array([[-9, 10], [-14, 1], [-36, 0]])]),
        "upper_lip": np.vstack([upper, upper[-1] + np.array([[-2, 6], [-10, 4]])]),
        "lower_lip": np.vstack([lower, lower[-1] + np.array([[-1, -8], [-7, -6]])]),
    }


def _depth(outlines: dict[str, np.ndarray]) -> np.ndarray:
    """(z, x, y): how far inside the nearest solid each voxel lies, in mm; negative in the air."""
    return np.max([_swept(_depth_in(outline), _SWEEPS[name]) for name, outline in outlines.items()], axis=0)


def _depth_in(polygon: np.ndarray) -> np.ndarray:
    """(x, y): the signed distance to a closed outline, as far out as it shows."""
    corners = polygon.astype(np.float32)
    low, high = corners.min(axis=0) - _EDGE_MM / 2, corners.max(axis=0) + _EDGE_MM / 2
    near = np.ix_((low[0] <= _X) & (high[0] >= _X), (low[1] <= _Y) & (high[1] >= _Y))
    x, y = _X[near[0], None] - corners[:, 0], _Y[near[1], None] - corners[:, 1]
    run, rise = (np.roll(corners, -1, axis=0) - corners).T
    along = np.clip((x * run + y * rise) / (run**2 + rise**2 + 1e-9), 0, 1)
    distance = np.sqrt(((x - along * run) ** 2 + (y - along * rise) ** 2).min(axis=-1))
    crossings = ((y < 0) != np.roll(y < 0, -1, axis=-1)) & ((x * rise < y * run) == (rise > 0))
    depth = np.full((len(_X), len(_Y)), -_EDGE_MM, np.float32)
    depth[near] = np.where(crossings.sum(axis=-1) % 2, distance, -distance)
    return depth


def _swept(depth: np.ndarray, sweep: _Sweep) -> np.ndarray:
    bend = (_Z / sweep.half_width_mm) ** 2
    bent = _shifts(_X, sweep.forward_mm * bend) @ depth @ _shifts(_Y, sweep.up_mm * bend).mT
    # The distance to a slab of this outline whose rim is rounded off.
    outward = sweep.rounding_mm - bent
    sideways = (_Z - sweep.half_width_mm + sweep.rounding_mm)[:, None, None]
    corner = np.sqrt(np.maximum(outward, 0) ** 2 + np.maximum(sideways, 0) ** 2)
    return sweep.rounding_mm - corner - np.minimum(np.maximum(outward, sideways), 0)


def _shifts(grid: np.ndarray, shifts_mm: np.ndarray) -> np.ndarray:
    """(shifts, grid, grid): matrices that move samples along the grid, by linear interpolation."""
    sources = np.clip(grid - shifts_mm[:, None], grid[0], grid[-1])
    return np.maximum(1 - np.abs(sources[..., None] - grid) / _VOXEL_MM, 0)
