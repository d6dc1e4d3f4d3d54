"""What a stream gives: a run of frames, 10 ms apart."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rtinv.units import FRAME_RATE

# All that the engine gives is one array, (n, points + EXTRA_POINTS, 2), so that a push builds a single object.
EXTRA_POINTS = 2
SPEECH_AT, LEVEL_AT, PHONE_AT = (-2, 0), (-2, 1), (-1, 0)
_POINT_BYTES, _EXTRAS = 8, struct.Struct("<3f4x")  # the same, as bytes

PRACTICE = np.dtype([("distance", np.float32), ("hint", "U32"), ("hit", bool)])
SPEAKING = 0.5  # a frame whose `speech` is above this counts as speech
_OPTIONAL = ("captured", "weights", "practice")


class Layout(NamedTuple):
    """What the rows of some frames hold."""

    parts: dict[str, slice]
    phones: np.ndarray | None
    row_shape: tuple[int, int]

    @classmethod
    def of(cls, points: Mapping[str, int], phones: Sequence[str]) -> "Layout":
        ends = accumulate(points.values())
        parts = {name: slice(end - count, end) for (name, count), end in zip(points.items(), ends, strict=True)}
        return cls(parts, np.array(phones) if len(phones) else None, (sum(points.values()) + EXTRA_POINTS, 2))


class Frames:
    """n frames. Contours are in mm, x forward and y up. Slicing gives `Frames` again."""

    __slots__ = ("_layout", "_rows", "_seq", "captured", "practice", "weights")

    def __init__(self, rows: np.ndarray, layout: Layout, seq: int | np.ndarray) -> None:
        """For the engine; others call `Frames.of`. `seq` is each frame's number, or the first of an unbroken run."""
        self._rows, self._layout, self._seq = rows, layout, seq
        self.captured: np.ndarray | None = None  # (n,) Unix time of each frame's sound, in a live run
        self.weights: np.ndarray | None = None  # (n, volumes), with a basis
        self.practice: np.ndarray | None = None  # (n,) PRACTICE, with a target

    @classmethod
    def of(
        cls,
        parts: Mapping[str, np.ndarray],
        *,
        seq: ArrayLike,
        speech: ArrayLike,
        level: ArrayLike,
        phone: ArrayLike | None = None,
        captured: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        practice: np.ndarray | None = None,
    ) -> "Frames":
        """Frames from arrays with the shapes of the attributes."""
        seq = np.asarray(seq, np.int64)
        phones, phone_index = np.unique(np.asarray([] if phone is None else phone, str), return_inverse=True)
        layout = Layout.of({name: points.shape[1] for name, points in parts.items()}, ())
        rows = np.zeros((len(seq), *layout.row_shape), np.float32)
        rows[:, :-EXTRA_POINTS] = np.concatenate(list(parts.values()), axis=1)
        rows[:, *SPEECH_AT], rows[:, *LEVEL_AT] = speech, level
        if phone is not None:
            layout, rows[:, *PHONE_AT] = layout._replace(phones=phones), phone_index
        frames = cls(rows, layout, seq)
        frames.captured, frames.weights, frames.practice = captured, weights, practice
        return frames

    @classmethod
    def join(cls, runs: Sequence["Frames"]) -> "Frames":
        """One or more runs of frames from the same model, end to end."""
        runs = [run for run in runs if len(run)] or runs[:1]

        def joined(name: str) -> np.ndarray | None:
            columns = [getattr(run, name) for run in runs]
            return None if any(column is None for column in columns) else np.concatenate(columns)

        layout = runs[0]._layout
        if any(run._layout is not layout for run in runs):  # such as decoded ones, which each number their own phones
            parts = {name: np.concatenate([run.parts[name] for run in runs]) for name in layout.parts}
            columns: dict = {name: joined(name) for name in ("seq", "speech", "level", "phone", *_OPTIONAL)}
            return cls.of(parts, **columns)
        frames = cls(np.concatenate([run._rows for run in runs]), layout, np.concatenate([run.seq for run in runs]))
        frames.captured, frames.weights, frames.practice = map(joined, _OPTIONAL)
        return frames

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice | np.ndarray) -> "Frames":
        chosen = [index] if isinstance(index, int | np.integer) else index
        frames = Frames(self._rows[chosen], self._layout, self.seq[chosen])
        for name in _OPTIONAL:
            if (column := getattr(self, name)) is not None:
                setattr(frames, name, column[chosen])
        return frames

    def __repr__(self) -> str:
        return f"<{len(self)} Frames of {', '.join(self._layout.parts)}>"

    def plain(self) -> Iterator[tuple[int, float, float, str | None, dict[str, bytes]]]:
        """Each frame's seq, level, speech, phone and parts, the last as little-endian float32.

        For a frame or two, this is several times quicker than going through the arrays.
        """
        parts, phones, _ = self._layout
        for i in range(len(self._rows)):
            row = self._rows[i].astype("<f4", copy=False).tobytes()
            speech, level, phone = _EXTRAS.unpack_from(row, -_EXTRAS.size)
            points = {name: row[_POINT_BYTES * at.start : _POINT_BYTES * at.stop] for name, at in parts.items()}
            seq = self._seq + i if isinstance(self._seq, int) else self._seq.item(i)
            yield seq, level, speech, None if phones is None else phones.item(int(phone)), points

    @property
    def seq(self) -> np.ndarray:
        """(n,) frame numbers from 0; a gap means lost frames."""
        return np.arange(self._seq, self._seq + len(self._rows)) if isinstance(self._seq, int) else self._seq

    @property
    def time(self) -> np.ndarray:
        """(n,) seconds on the audio clock: frame k is centred at k * 0.01."""
        return self.seq * (1 / FRAME_RATE)

    @property
    def tongue(self) -> np.ndarray:
        """(n, points, 2), root first."""
        return self._rows[:, self._layout.parts["tongue"]]

    @property
    def parts(self) -> dict[str, np.ndarray]:
        """Each part's (n, points, 2), by name."""
        return {name: self._rows[:, points] for name, points in self._layout.parts.items()}

    @property
    def points(self) -> np.ndarray:
        """(n, points, 2): all parts end to end, in the order of `parts`."""
        return self._rows[:, :-EXTRA_POINTS]

    @property
    def speech(self) -> np.ndarray:
        """(n,) probability that the user is speaking."""
        return self._rows[:, *SPEECH_AT]

    @property
    def level(self) -> np.ndarray:
        """(n,) dB of full scale."""
        return self._rows[:, *LEVEL_AT]

    @property
    def phone(self) -> np.ndarray | None:
        """(n,) labels, or None without a phone head."""
        phones = self._layout.phones
        return None if phones is None else phones[self._rows[:, *PHONE_AT].astype(np.intp)]
