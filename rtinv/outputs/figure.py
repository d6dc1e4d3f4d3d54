"""The head as flat shapes that hang on a model's points. The page and the movie both draw this one description."""

from typing import Literal, NamedTuple

import numpy as np

from rtinv.model import Model

FIXED = -1
_BUNDLED_PARTS = {"tongue": 50, "upper_lip": 12, "lower_lip": 14, "jaw": 20, "velum": 22}
_BUNDLED_ANATOMY = {"palate": 24, "teeth": 12, "pharynx": 24, "nose": 12}
_HEAD_BOX = (-108.0, -64.0, 38.0, 54.0)
_MOST_SENSORS = 8  # a part with more points is a contour

Vertex = tuple[int, float, float]  # a point's index in `Frames.points`, or FIXED; and x and y from there, in mm


class Shape(NamedTuple):
    paint: str
    kind: Literal["area", "line", "dots"]
    vertices: list[Vertex]


class Figure(NamedTuple):
    box: tuple[float, float, float, float]  # left, bottom, right, top
    shapes: list[Shape]  # from back to front
    outlines: list[Shape]  # what a target shows
    labels: dict[str, Vertex]
    rest: list[list[float]]  # the points to show before any frame


def figure_of(model: Model) -> Figure:
    """A whole head for a model with the bundled one's anatomy; for any other, its own parts and outlines alone."""
    parts = {name: [(i, 0.0, 0.0) for i in range(at.start, at.stop)] for name, at in model.layout.parts.items()}
    fixed = {name: _from(FIXED, *points) for name, points in model.description.anatomy.items()}
    silence = model.shapes.get("sil")
    rest = np.concatenate(list(silence.values())) if silence else model.tensors["contour_mean"]
    if model.description.parts == _BUNDLED_PARTS and {name: len(v) for name, v in fixed.items()} == _BUNDLED_ANATOMY:
        return _head(parts | fixed, rest)

    shapes = [Shape("bone", "line", vertices) for vertices in fixed.values() if vertices]
    outlines = [
        Shape("tongue" if name == "tongue" else "lip", kind, vertices)
        for name, vertices in parts.items()
        for kind in ("line", "dots")
        if (len(vertices) > 1 if kind == "line" else len(vertices) <= _MOST_SENSORS)
    ]
    reach = 3 * model.tensors["contour_sd"] + 8
    extremes = np.concatenate(
        [rest - reach, rest + reach, *(points.reshape(-1, 2) for points in model.anatomy.values())]
    )
    (left, bottom), (right, top) = extremes.min(0).tolist(), extremes.max(0).tolist()
    labels = {name.replace("_", " "): (vertices[len(vertices) // 2][0], 0.0, -5.0) for name, vertices in parts.items()}
    return Figure((left, bottom, right, top), shapes + outlines, outlines, labels, rest.tolist())


def placed(vertices: list[Vertex], points: np.ndarray) -> np.ndarray:
    """(vertices, 2) in mm, for one frame's points."""
    table = np.array(vertices)
    return np.vstack([points, [0, 0]])[table[:, 0].astype(int)] + table[:, 1:]


def _from(anchor: int | Vertex, *offsets: tuple[float, float]) -> list[Vertex]:
    return [(anchor if isinstance(anchor, int) else anchor[0], x, y) for x, y in offsets]


def _head(outline: dict[str, list[Vertex]], rest: np.ndarray) -> Figure:
    """The model gives the lips alone and the jaw as a bone, so face, chin and neck are drawn around them."""
    tongue, upper_lip, lower_lip, jaw, velum = (outline[name] for name in _BUNDLED_PARTS)
    palate, teeth, pharynx, nose = (outline[name] for name in _BUNDLED_ANATOMY)
    chin = jaw[0]
    nasal_roof = _from(FIXED, (-60, 42), (-44, 45), (-24, 46.5), (-4, 44.5), (9, 39), (17, 33.5), (17, 30.5))
    nasal_floor = _from(FIXED, (8, 29.5), (-6, 30.5), (-26, 30.5), (-44, 29.2))
    brow = _from(FIXED, (26.6, 39), (22.5, 45), (16.5, 54), (13, 63), (15, 74), (14, 110), (-170, 110), (-170, -120))
    upper_face = [
        *_from(FIXED, (-96, -120), (-95, -66)),
        *pharynx,
        *nasal_roof,
        *nasal_floor,
        *velum[:-3:-1],
        velum[1],
        *palate[::-1],
        teeth[5],
        *upper_lip,
        *nose[1:],
        *brow,
    ]
    lower_face = [
        *lower_lip,
        *_from(chin, (11.5, 13.5), (13.5, 7), (13.5, -1), (9, -8.5), (0, -12), (-14, -12.5), (-30, -12.5)),
        *_from(FIXED, (-53, -58), (-58, -68), (-59, -120), (-80, -120), (-80, -60), (-79, -50)),
        *_from(tongue[0], (-5, -4), (-8.5, 5), (-7.5, 10), (-4.5, 4), (0, -1), (12, 8)),
        *_from(tongue[-1], (-6, 0), (1, -1)),
        jaw[9],
        jaw[5],
    ]
    tongue_base = [*_from(chin, (-10.5, 16), (-12.5, 7), (-17, 2), (-32, 0.5)), *_from(tongue[0], (13, -3), (3, -2.5))]
    hard_palate = [
        *_from(FIXED, (-5, 11), (-12, 14.5), (-19, 21.5), (-30, 25.5), (-49, 24.5)),
        *_from(FIXED, (-49, 27.3), (-26, 28.7), (-6, 28.7), (3, 27), (-0.5, 20)),
    ]
    shapes = [
        Shape("skin", "area", upper_face),
        Shape("skin", "area", lower_face),
        Shape("velum", "area", [*velum, *_from(velum[0], (0, 4))]),
        Shape("bone", "area", hard_palate),
        Shape("tongue", "area", [*tongue, *tongue_base]),
        Shape("bone", "area", [*jaw[:5], *jaw[9:-1]]),
        Shape("tooth", "area", [*jaw[4:7], *jaw[6:10], *_from(jaw[10], (1.5, -3)), *_from(jaw[3], (-3, -1))]),
        Shape("tooth", "area", [*teeth[1:8], *teeth[7:], *_from(FIXED, (-5.8, 9), (-6.8, 17))]),
        Shape("lip", "area", [*upper_lip[1:9], *_from(upper_lip[8], (-3.5, -1)), *_from(upper_lip[1], (2.5, 3))]),
        Shape("lip", "area", [*lower_lip[2:11], *_from(lower_lip[9], (-4.5, 2.5)), *_from(lower_lip[2], (1.5, -3))]),
    ]
    outlines = [
        Shape("tongue", "line", tongue[2:-3]),
        Shape("lip", "line", upper_lip[1:9]),
        Shape("lip", "line", lower_lip[2:10]),
    ]
    labels = {
        "tongue": (chin[0], -35.0, 23.0),
        "inside the nose": (FIXED, -24.0, 38.0),
        "palate": (FIXED, -11.0, 24.0),
        "soft palate": (FIXED, -64.0, 23.0),
        "throat": (FIXED, -87.0, -57.0),
        "lips": (FIXED, 24.0, -1.0),
    }
    return Figure(_HEAD_BOX, shapes, outlines, labels, rest.tolist())
