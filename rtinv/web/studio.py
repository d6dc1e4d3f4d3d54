"""What every client of one server shares, and how the page is told of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rtinv.audio.resample import resampled
from rtinv.frames import SPEAKING
from rtinv.live import Annotator
from rtinv.model import Model
from rtinv.outputs.figure import figure_of
from rtinv.practice.coach import Target
from rtinv.practice.cues import regions
from rtinv.practice.lesson import Lesson
from rtinv.practice.replay import Take, compare
from rtinv.practice.targets import LONGEST_RECORDING_S
from rtinv.units import HOP_MS, RATE
from rtinv.web.sheets import Sheets

if TYPE_CHECKING:
    from rtinv.basis import Basis

_CHART_VOWELS = "ieɛaɔou"  # around the chart's edge


@dataclass(frozen=True)
class Studio:
    model: Model
    lesson: Lesson
    basis: "Basis | None" = None
    target: Target | None = None  # until a client chooses its own
    lookahead_ms: float | None = None
    chunk_ms: float = HOP_MS

    @cached_property
    def targets(self) -> dict[str, Target]:
        """By a key that tells a teacher's s.wav from the built-in [s]."""
        return {key_of(target): target for target in (*self.lesson.targets, self.target) if target}

    @cached_property
    def sheets(self) -> Sheets | None:
        return None if self.basis is None else Sheets(self.basis)

    def warm_up(self) -> None:
        """Load every kernel that a client needs, and refuse bad settings, before anyone connects."""
        stream = self.model.stream(lookahead_ms=self.lookahead_ms, chunk_ms=self.chunk_ms)
        stream.push(resampled(np.zeros(RATE // 10, np.float32), RATE))
        Annotator(self.model, self.basis)(stream.flush())

    def describe(self) -> dict[str, Any]:
        """All that the page needs before its first frame."""
        figure = figure_of(self.model)
        return {
            "parts": list(self.model.description.parts),
            "figure": figure._asdict(),
            "average_anatomy": self.model.description.recipe.get("name") == "bundled",
            "chart": self._chart(),
            "targets": [_summary(target) for target in self.targets.values()],
            "target": self.target and key_of(self.target),
            "hints": self.lesson.hints,
            "volumes": self.sheets and self.sheets.describe(),
            "speaking": SPEAKING,
            "longest_recording_s": LONGEST_RECORDING_S,
        }

    def _chart(self) -> dict[str, Any] | None:
        """Which points are the tongue, and the posture of each vowel that the model knows."""
        if (tongue := regions(self.model).get("tongue")) is None:
            return None
        shapes = self.model.shapes
        vowels = {vowel: np.concatenate(list(shapes[vowel].values())) for vowel in _CHART_VOWELS if vowel in shapes}
        return {
            "points": tongue.tolist(),
            "vowels": {vowel: points.ravel().tolist() for vowel, points in vowels.items()},
        }

    def replay(self, sound: np.ndarray, teacher_sound: np.ndarray | None) -> dict[str, Any]:
        pupil = Take.of(self.model, sound)
        if teacher_sound is None:
            return {"pupil": _packed(pupil)}
        teacher = Take.of(self.model, teacher_sound)
        matched, distance_mm, worst, hint = compare(self.model, pupil, teacher)
        comparison = {"matched": matched.tolist(), "distance": distance_mm.tolist(), "worst": [worst.start, worst.stop]}
        return {"pupil": _packed(pupil), "teacher": _packed(teacher), "hint": hint, **comparison}


def key_of(target: Target) -> str:
    return f"{'sound' if target.sound is None else 'recording'}/{target.label}"


def describe_target(target: Target) -> dict[str, Any]:
    details = {"points": target.points.ravel().tolist(), "tolerance": target.tolerance_mm, "note": target.note}
    return _summary(target) | details | {"sound": None if target.sound is None else to_pcm(target.sound)}


def _summary(target: Target) -> dict[str, Any]:
    return {
        "key": key_of(target),
        "label": target.label,
        "example": target.example,
        "recorded": target.sound is not None,
    }


def _packed(take: Take) -> dict[str, Any]:
    return {
        "points": take.frames.points.astype("<f4").tobytes(),
        "speech": take.frames.speech.tolist(),
        "spectrogram": (255 * take.spectrogram).astype(np.uint8).tobytes(),
    }


def to_pcm(sound: np.ndarray) -> bytes:
    """A whole sound goes to and from the page as 16-bit samples at 16 kHz."""
    return (sound.clip(-1, 1) * 32767).astype("<i2").tobytes()


def from_pcm(data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<i2", min(len(data) // 2, LONGEST_RECORDING_S * RATE)) / np.float32(32767)
