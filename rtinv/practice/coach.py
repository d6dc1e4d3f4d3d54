"""The comparison with a target. The page, the wire and apps all get their verdicts from here."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from rtinv.errors import RtinvError
from rtinv.frames import PRACTICE, SPEAKING, Frames
from rtinv.model import Model
from rtinv.practice.cues import Ruler

HOLD_FRAMES = 5  # on target for this long is a hit; a sound inside a word still lasts long enough


class Fence(Struct, frozen=True):
    """Keeps one usual error out: a posture whose cues lie beyond `limit_mm` along `direction` is that error."""

    direction: tuple[float, ...]
    limit_mm: float
    hint: str


@dataclass(frozen=True, eq=False)
class Target:
    label: str
    points: np.ndarray  # (points, 2), as one row of `Frames.points`
    tolerance_mm: float
    fences: tuple[Fence, ...] = ()
    hold_frames: int = HOLD_FRAMES
    example: str = ""  # a word with this sound
    note: str = ""  # the code of a text on what the model cannot see
    sound: np.ndarray | None = None  # the recording that it was taken from, at 16 kHz


class Coach:
    """Judges one stream's frames, in order. However they are cut into runs, the verdicts are the same."""

    def __init__(self, model: Model, target: Target) -> None:
        if target.points.shape != (sum(model.description.parts.values()), 2):
            raise RtinvError(f"the target {target.label!r} was made for another model")
        self.target, self._ruler = target, Ruler(model)
        fences = target.fences
        self._directions = np.reshape([fence.direction for fence in fences], (len(fences), len(self._ruler.cues))).T
        self._limits_mm = np.array([fence.limit_mm for fence in fences])
        self._held, self._next_seq = 0, 0

    def judge(self, frames: Frames) -> np.ndarray:
        """(n,) records of `distance` in mm, `hint` as a code, and `hit`."""
        difference = frames.points - self.target.points
        distances_mm, verdicts = self._ruler.distance_mm(difference).tolist(), []
        for i, (seq, speech) in enumerate(zip(frames.seq.tolist(), frames.speech.tolist(), strict=True)):
            fault = self._fault(difference[i : i + 1], distances_mm[i]) if speech > SPEAKING else "speak"
            self._held = 0 if fault else (self._held if seq == self._next_seq else 0) + 1
            self._next_seq, hit = seq + 1, self._held >= self.target.hold_frames
            verdicts.append((distances_mm[i], fault or ("good" if hit else "hold"), hit))
        return np.array(verdicts, PRACTICE)

    def _fault(self, difference: np.ndarray, distance_mm: float) -> str | None:
        """The hint for one spoken frame, unless it is on target."""
        measures = self._ruler.measures(difference)
        if distance_mm > self.target.tolerance_mm:
            return self._ruler.hint(measures[0])
        beyond = measures[0] @ self._directions - self._limits_mm
        return self.target.fences[beyond.argmax()].hint if (beyond > 0).any() else None

    def fences_around(self, points: np.ndarray) -> list[Fence]:
        """The target's fences, left where they stand, for a target at these points instead."""
        shifts_mm = self._ruler.measures((points - self.target.points)[None])[0] @ self._directions
        moved = zip(self.target.fences, shifts_mm.tolist(), strict=True)
        return [Fence(fence.direction, fence.limit_mm - shift, fence.hint) for fence, shift in moved]
