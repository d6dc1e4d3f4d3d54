"""Many speakers' streams, run together in one pass over the weights."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from threading import Lock

import numpy as np

from rtinv.audio.resample import filter_taps
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.pipeline import FIRST_ROW, MADE, Settings, begin, machine_code, new_memory
from rtinv.stream import checked_settings
from rtinv.units import FRAME_RATE, HOP_MS, RATE


@dataclass(eq=False)
class Member:
    """One stream of a pool."""

    place: int
    settings: Settings
    seq: int = 0  # of its next frame


class StreamPool:
    """Each member gets, to the bit, the frames that a `Stream` would give it, whoever else comes and goes."""

    def __init__(self, model: Model, places: int, *, longest_lookahead_ms: float, chunk_ms: float = HOP_MS) -> None:
        self._model, self._widest = model, checked_settings(RATE, chunk_ms, longest_lookahead_ms)
        try:
            self._memory = new_memory(model.engine, places, self._widest)
        except (MemoryError, ValueError) as error:
            raise RtinvError(f"there is no memory for {places} streams with this chunk and lookahead") from error
        self._advance = machine_code(model.engine, self._memory)
        self._members: set[Member] = set()
        self._free = list(reversed(range(places)))
        self._taps_at = {RATE: 0}  # by rate; members share a filter, and so its place in the cache
        self._lock = Lock()  # the kernel runs without the GIL

    @property
    def bytes_per_place(self) -> float:
        return self._memory.nbytes / len(self._memory.states)

    def join(self, rate: int, lookahead_ms: float) -> Member:
        settings = checked_settings(rate, self._widest.chunk * HOP_MS, lookahead_ms)
        if settings.lookahead > self._widest.lookahead:
            raise RtinvError(f"the lookahead here is at most {self._widest.lookahead * HOP_MS} ms")
        with self._lock:
            if not self._free:
                raise RtinvError(f"all {len(self._members)} places are taken")
            if settings.rate not in self._taps_at:
                self._lay_out_filters({settings.rate, *(member.settings.rate for member in self._members)})
            self._members.add(member := Member(self._free.pop(), settings))
            begin(self._memory, member.place, settings, self._taps_at[settings.rate])
            return member

    def leave(self, member: Member) -> None:
        with self._lock:
            if member in self._members:
                self._members.remove(member)
                self._free.append(member.place)

    def push(self, sounds: Mapping[Member, np.ndarray], ending: Collection[Member] = ()) -> list[Frames]:
        """Each member's frames, from its (n,) float32 samples. Those that are `ending` are flushed, and leave."""
        if not sounds:
            return []
        samples = np.concatenate(list(sounds.values()))
        if samples.ndim != 1 or samples.dtype != np.float32:
            raise RtinvError("a pool's samples must be mono float32")
        plan, start, row = [], 0, 0
        for member, sound in sounds.items():
            last, settings = member in ending, member.settings
            plan.append((member.place, start, start + len(sound), last, row, 0, 0))
            start, row = start + len(sound), row + len(sound) * FRAME_RATE // settings.rate + settings.most_held(last)
        layout, turns = self._model.layout, np.array(plan, np.int64)
        rows = np.empty((row, *layout.row_shape), np.float32)
        with self._lock:
            if not self._members.issuperset(sounds):
                raise RtinvError("a stream has left this pool, or was never in it")
            self._advance(self._model.engine, self._memory, turns, samples, rows)
        runs = []
        for member, turn in zip(sounds, turns.tolist(), strict=True):
            runs.append(Frames(rows[turn[FIRST_ROW] : turn[FIRST_ROW] + turn[MADE]], layout, member.seq))
            member.seq += turn[MADE]
            if member in ending:
                self.leave(member)
        return runs

    def _lay_out_filters(self, rates: set[int]) -> None:
        filters = [filter_taps(rate).ravel() for rate in rates]
        self._memory = self._memory._replace(taps=np.concatenate(filters))
        self._taps_at = dict(zip(rates, np.cumsum([0, *map(len, filters)]).tolist(), strict=False))
        for member in self._members:
            self._memory.states["taps_at"][member.place] = self._taps_at[member.settings.rate]
