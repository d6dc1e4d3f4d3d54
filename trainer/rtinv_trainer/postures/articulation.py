"""A linear articulatory model: eleven parameters deform an average anatomy.

Parameters are mm from the average posture. Tip, body and dorsum are points 10, 30 and 50 mm behind the tongue's tip;
the apex is the very tip, which can curl up by itself.
A posture may aim beyond the palate or the other lip; the engine's walls then stop it, in contact.
"""

import json
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from rtinv.geometry import arc_lengths
from rtinv.network.walls import WALL_GRID, Walls, tongue_depths

PARAMETERS = (
    *("tip_x", "tip_y", "body_x", "body_y", "dorsum_x", "dorsum_y"),
    *("lower_lip_y", "jaw_y", "protrusion", "velum", "apex_y"),
)
TIP_X, TIP_Y, BODY_X, BODY_Y, DORSUM_X, DORSUM_Y, LOWER_LIP_Y, JAW_Y, PROTRUSION, VELUM, APEX_Y = range(len(PARAMETERS))
LIPS_CLOSED_MM, VELUM_LOWERED_MM = 5.75, 6.0

_OUTLINES = {k: np.array(v) for k, v in json.loads(Path(__file__).with_name("outline.json").read_bytes()).items()}
PARTS = {name: len(_OUTLINES[name]) for name in ("tongue", "upper_lip", "lower_lip", "jaw", "velum")}
ANATOMY = {name: points for name, points in _OUTLINES.items() if name not in PARTS}

_UNIT = np.eye(len(PARAMETERS))
_JAW_HINGE = np.array([-85.0, 25.0])
_CLEARANCE_MM = 0.3  # so that the line between two points clears a bulge too
_FURTHEST_TIP_MM = 3.0
# How far each parameter can move anything but the tongue.
_RANGES = {LOWER_LIP_Y: (-14, LIPS_CLOSED_MM), JAW_Y: (-12, 4.5), PROTRUSION: (-3, 9), VELUM: (0, VELUM_LOWERED_MM)}


def _behind_tip_mm() -> np.ndarray:
    tongue = _OUTLINES["tongue"]
    arc = arc_lengths(tongue)
    return arc[tongue[:, 0].argmax()] - arc


BEHIND_TIP_MM = _behind_tip_mm()  # of each tongue point; negative on the underside
LANDMARKS = {
    name: int(np.abs(BEHIND_TIP_MM - mm).argmin())
    for name, mm in {"tip": 0, "blade": 10, "dorsum": 50, "root": 95}.items()
}


def _tongue_motion() -> np.ndarray:
    """The three points move as told. The root gives way as they rise, since the tongue keeps its volume."""
    tip, body, dorsum = _UNIT[[TIP_X, TIP_Y]], _UNIT[[BODY_X, BODY_Y]], _UNIT[[DORSUM_X, DORSUM_Y]]
    advance = 0.6 * dorsum[0] + 0.3 * dorsum[1] + 0.15 * body[1]
    knots = {
        BEHIND_TIP_MM[-1]: [0.6 * tip[0], 0.35 * tip[1] + 0.45 * _UNIT[JAW_Y]],
        0.0: tip + 0.1 * (tip - body),
        10.0: tip,
        30.0: body,
        50.0: dorsum,
        75.0: [0.2 * dorsum[0] + advance, 0.65 * dorsum[1]],
        95.0: [0.9 * advance, 0.35 * dorsum[1]],
        BEHIND_TIP_MM[0]: [0.45 * advance, 0.15 * dorsum[1]],
    }
    motion = CubicSpline(list(knots), np.array(list(knots.values())), bc_type="natural")(BEHIND_TIP_MM)
    motion[:, 1, APEX_Y] = np.exp(-0.5 * (BEHIND_TIP_MM / np.where(BEHIND_TIP_MM > 0, 5.5, 8.0)) ** 2)
    return motion


def _jaw_motion(points: np.ndarray) -> np.ndarray:
    """A small turn about the hinge, which lifts the incisors by `jaw_y`."""
    x, y = (points - _JAW_HINGE).T
    return np.column_stack([-y, x])[..., None] / (_OUTLINES["jaw"][:, 0].max() - _JAW_HINGE[0]) * _UNIT[JAW_Y]


def _lip_motion(points: np.ndarray, lift: float, base: np.ndarray | float) -> np.ndarray:
    """The lip's edge follows its own parameters, and its two ends what they grow from."""
    freedom = np.interp(np.linspace(0, 1, len(points)), [0, 0.15, 0.7, 1], [0.75, 1, 1, 0.5])[:, None, None]
    return freedom * np.array([_UNIT[PROTRUSION], lift * _UNIT[LOWER_LIP_Y]]) + (1 - freedom) * base


_VELUM_FREEDOM = np.interp(_OUTLINES["velum"][:, 0], [-80, -50], [1, 0])[:, None]
# NEUTRAL + MOTION @ posture is the contours: (points, 2) and (points, 2, parameters).
NEUTRAL = np.vstack([_OUTLINES[name] for name in PARTS])
NEUTRAL[-PARTS["velum"] :] += _VELUM_FREEDOM * [-2.8, 0]  # the average velum is ajar; this one is shut
MOTION = np.vstack(
    [
        _tongue_motion(),
        _lip_motion(_OUTLINES["upper_lip"], -0.1, 0.0),
        _lip_motion(_OUTLINES["lower_lip"], 1.0, _jaw_motion(_OUTLINES["lower_lip"])),
        _jaw_motion(_OUTLINES["jaw"]),
        (_VELUM_FREEDOM * [0.9, -0.6])[..., None] * _UNIT[VELUM],
    ]
)


def contours(postures: np.ndarray) -> np.ndarray:
    """(n, parameters) to (n, points, 2), before the walls."""
    return NEUTRAL + np.tensordot(postures, MOTION, (-1, -1))


def _walls() -> Walls:
    ends = np.array([MOTION[..., parameter, None] * limits for parameter, limits in _RANGES.items()])
    bounds = NEUTRAL + np.array([ends.min(-1).sum(0), ends.max(-1).sum(0)])
    bounds[0, : PARTS["tongue"]], bounds[1, : PARTS["tongue"]] = (WALL_GRID[0],) * 2, (_FURTHEST_TIP_MM, WALL_GRID[-1])

    velum, teeth, pharynx = _OUTLINES["velum"], _OUTLINES["teeth"], _OUTLINES["pharynx"]
    underside = velum[: np.flatnonzero(velum[:, 0] < -74)[0]]
    roof = np.vstack([teeth[teeth[:, 1].argmin() :], _OUTLINES["palate"], underside])[::-1]
    back = np.vstack([pharynx[pharynx[:, 1] < -6], [-76.5, 3]])  # above that hangs the uvula
    profiles = [np.interp(WALL_GRID, *roof.T) - _CLEARANCE_MM, np.interp(WALL_GRID, *back.T[::-1]) + _CLEARANCE_MM]
    depths = tongue_depths(PARTS["tongue"], LANDMARKS["tip"])
    return Walls(bounds.astype(np.float32, order="C"), np.array(profiles, np.float32), depths)


WALLS = _walls()
