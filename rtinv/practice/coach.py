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
        distance, measures = self._ruler.distance_mm(difference), self._ruler.measures(difference)
        beyond = measures @ self._directions - self._limits_mm
        speaking, near, fenced = frames.speech > SPEAKING, distance <= self.target.tolerance_mm, (beyond > 0).any(1)
        nearest_hints = self._ruler.hints(measures)

        verdicts = np.empty(len(frames), PRACTICE)
        for i, seq in enumerate(frames.seq.tolist()):
            on_target = speaking[i] and near[i] and not fenced[i]
            self._held = (self._held if seq == self._next_seq else 0) + 1 if on_target else 0
            self._next_seq, hit = seq + 1, self._held >= self.target.hold_frames
            if on_target:
                hint = "good" if hit else "hold"
            elif not speaking[i]:
                hint = "speak"
            else:
                hint = self.target.fences[beyond[i].argmax()].hint if near[i] else nearest_hints[i]
            verdicts[i] = distance[i], hint, hit
        return verdicts

    def fences_around(self, points: np.ndarray) -> list[Fence]:
        """The target's fences, left where they stand, for a target at these points instead."""
        shifts_mm = self._ruler.measures((points - self.target.points)[None])[0] @ self._directions
        moved = zip(self.target.fences, shifts_mm.tolist(), strict=True)
        return [Fence(fence.direction, fence.limit_mm - shift, fence.hint) for fence, shift in moved]
