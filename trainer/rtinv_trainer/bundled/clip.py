"""Sound with a label for each frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rtinv.audio.resample import resampled
from rtinv.units import HOP, RATE
from rtinv_trainer.postures.articulation import PARAMETERS

UNKNOWN = -100  # as a phone; torch's cross-entropy skips it
LABELS = np.dtype(
    [
        ("posture", np.float32, len(PARAMETERS)),
        ("phone", np.int64),
        ("speech", np.float32),
        ("held", np.float32),  # 1 where the posture is known to be still, or to move slowly
    ]
)


@dataclass(frozen=True)
class Clip:
    samples: np.ndarray  # (frames * HOP,) at 16 kHz
    labels: np.ndarray  # (frames,) LABELS

    @classmethod
    def silence(cls, frames: int) -> "Clip":
        return cls(np.zeros(frames * HOP, np.float32), np.zeros(frames, LABELS))

    @classmethod
    def join(cls, clips: Sequence["Clip"]) -> "Clip":
        samples = np.concatenate([clip.samples for clip in clips], dtype=np.float32)
        return cls(samples, np.concatenate([clip.labels for clip in clips]))

    def __len__(self) -> int:
        return len(self.labels)

    def cut(self, start: int, stop: int) -> "Clip":
        """A copy of these frames."""
        return Clip(self.samples[start * HOP : stop * HOP].astype(np.float32), self.labels[start:stop].copy())

    def faded(self, in_samples: float, out_samples: float) -> "Clip":
        ramp = np.arange(len(self.samples), dtype=np.float32)
        return Clip(self.samples * np.minimum(np.minimum(ramp / in_samples, ramp[::-1] / out_samples), 1), self.labels)

    def sped_up(self, factor: float) -> "Clip":
        """Played faster, which shortens the vocal tract by the same factor."""
        samples = resampled(self.samples, round(RATE * factor))
        return self.retimed(samples, np.arange(len(samples) // HOP) * factor)

    def retimed(self, samples: np.ndarray, sources: np.ndarray) -> "Clip":
        """Other samples, whose frames are this clip's at these fractional places."""
        labels = self.labels[np.minimum(sources, len(self) - 1).round().astype(int)]
        for parameter, track in enumerate(self.labels["posture"].T):
            labels["posture"][:, parameter] = np.interp(sources, np.arange(len(self)), track)
        return Clip(samples[: len(labels) * HOP], labels)
