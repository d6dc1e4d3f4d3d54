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
        averages = np.zeros((points, 2, len(self.cues)), np.float32)
        for column, cue in enumerate(self.cues):
            averages[found[cue.region], cue.axis, column] = 1 / len(found[cue.region])
        self._averages = averages.reshape(2 * points, len(self.cues))
        compared = [found[name] for name in ("tongue", "lips") if name in found]
        self._compared = np.concatenate(compared) if compared else np.arange(points)
        self._urgency = np.array([cue.urgency for cue in self.cues])

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """(n, coordinates) of the tongue and lips, or of all parts in a model that has neither."""
        return points.take(self._compared, 1).reshape(len(points), 2 * len(self._compared))

    def distance_mm(self, difference: np.ndarray) -> np.ndarray:
        compared = self.coordinates(difference)
        return np.sqrt(np.vecdot(compared, compared) / compared.shape[1])

    def measures(self, difference: np.ndarray) -> np.ndarray:
        """(n, cues) in mm."""
        return difference.reshape(len(difference), len(self._averages)) @ self._averages

    def hint(self, measures: np.ndarray) -> str:
        """The code of what would undo the largest of one frame's differences."""
        if not self.cues:
            return "closer"
        worst = np.abs(measures * self._urgency).argmax()
        return self.cues[worst].too_much if measures[worst] > 0 else self.cues[worst].too_little
