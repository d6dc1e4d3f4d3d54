"""A posture in the few measures that a person can be told to change."""

from typing import NamedTuple

import numpy as np

from rtinv.model import Model

X, Y = 0, 1
_LIPS = ("upper_lip", "lower_lip")


class Cue(NamedTuple):
    region: str
    axis: int
    too_little: str  # the hint when the measure is below the target's
    too_much: str
    urgency: float = 1.0  # the tip rides on the body, so the body is put right first


CUES = (
    Cue("body", X, "tongue_forward", "tongue_back"),
    Cue("body", Y, "tongue_up", "tongue_down"),
    Cue("tip", X, "tip_forward", "tip_back", 0.7),
    Cue("tip", Y, "tip_up", "tip_down", 0.7),
    Cue("dorsum", X, "tongue_forward", "tongue_back", 0.8),
    Cue("dorsum", Y, "tongue_up", "tongue_down", 0.8),
    Cue("lips", X, "round_lips", "spread_lips", 1.5),
    Cue("lower_lip", Y, "close_mouth", "open_mouth", 0.6),
    Cue("jaw", Y, "close_mouth", "open_mouth"),
)


def regions(model: Model) -> dict[str, np.ndarray]:
    """Indices into `Frames.points` of each part, and of the lips and the tongue's stretches where a model has them."""
    found = {name: np.arange(points.start, points.stop) for name, points in model.layout.parts.items()}
    if lips := [found[name] for name in _LIPS if name in found]:
        found["lips"] = np.concatenate(lips)
    if (tongue := found.get("tongue")) is not None:
        found["body"], marks = tongue, model.description.landmarks
        if marks.keys() >= {"dorsum", "blade", "tip"}:
            found["body"] = tongue[slice(*sorted((marks["dorsum"], (marks["dorsum"] + 3 * marks["blade"]) // 4)))]
            found["body"] = found["body"] if len(found["body"]) else tongue
            found["tip"], found["dorsum"] = tongue[[marks["blade"], marks["tip"]]], tongue[[marks["dorsum"]]]
    return found


class Ruler:
    """Measures differences between postures of one model. Each difference is (n, points, 2) in mm."""

    def __init__(self, model: Model) -> None:
        found, points = regions(model), sum(model.description.parts.values())
        self.cues = [cue for cue in CUES if cue.region in found]
        self._averages = np.zeros((points, 2, len(self.cues)), np.float32)
        for column, cue in enumerate(self.cues):
            self._averages[found[cue.region], cue.axis, column] = 1 / len(found[cue.region])
        compared = [found[name] for name in ("tongue", "lips") if name in found]
        self._compared = np.concatenate(compared) if compared else np.arange(points)
        self._urgency = np.array([cue.urgency for cue in self.cues])
        self._hints = np.array([(cue.too_little, cue.too_much) for cue in self.cues])

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """(n, coordinates) of the tongue and lips, or of all parts in a model that has neither."""
        return points[:, self._compared].reshape(len(points), 2 * len(self._compared))

    def distance_mm(self, difference: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(self.coordinates(difference)).mean(1))

    def measures(self, difference: np.ndarray) -> np.ndarray:
        """(n, cues) in mm."""
        return np.tensordot(difference, self._averages)

    def hints(self, measures: np.ndarray) -> np.ndarray:
        """(n,) codes: what would undo the largest difference."""
        if not self.cues:
            return np.full(len(measures), "closer")
        worst = np.abs(measures * self._urgency).argmax(1)
        return self._hints[worst, (measures[np.arange(len(measures)), worst] > 0).astype(int)]
