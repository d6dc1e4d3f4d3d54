"""A trained model: immutable, and shared by any number of streams."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from rtinv.audio.resample import checked_rate
from rtinv.errors import RtinvError
from rtinv.frames import Frames, Layout
from rtinv.model_file import NETWORK, Description, checked, read_model, write_model
from rtinv.network.packing import pack
from rtinv.network.products import PATH
from rtinv.network.walls import Walls, open_walls, tongue_depths
from rtinv.pipeline import Engine
from rtinv.stream import LONGEST_CHUNK_MS, LONGEST_LOOKAHEAD_MS, Stream
from rtinv.units import FRAME_RATE, HOP_MS, RATE

ASSETS = Path(__file__).parent / "assets"
BUNDLED_MODEL, BUNDLED_SAMPLE = ASSETS / "model.safetensors", ASSETS / "sample.flac"


def load(path: str | PathLike[str] | None = None) -> "Model":
    """Load a model file, or the bundled model. A file that is not a sound model raises `RtinvError`."""
    path = Path(BUNDLED_MODEL if path is None else path)
    description, tensors = read_model(path)
    try:
        return Model(description, tensors)
    except RtinvError as error:
        raise RtinvError(f"{path} is a damaged model: {error}") from error


class Model:
    def __init__(self, description: Description, tensors: dict[str, np.ndarray]) -> None:
        """`tensors` are the float ones that `description.tensors()` names; they are quantised here."""
        self.description, self.tensors = description, tensors = checked(description, tensors)
        network = pack(
            description.network, self.weights, tensors["contour_mean"].ravel(), tensors["contour_sd"].ravel()
        )
        points = list(description.parts.values())
        walls = open_walls(sum(points))
        if description.walls:
            depths = tongue_depths(points[0], description.landmarks.get("tip", points[0]))
            walls = Walls(tensors["wall_bounds"].copy(), tensors["wall_profiles"].copy(), depths)
        self.engine = Engine(description.front_end(tensors), network, walls)
        self.layout = Layout.of(description.parts, description.phones)

    def stream(
        self, *, rate: int = RATE, lookahead_ms: float | None = None, chunk_ms: float = HOP_MS, first_seq: int = 0
    ) -> Stream:
        """Open a stream for sound at `rate` Hz. The lookahead is the model's own unless given."""
        lookahead_ms = self.description.lookahead_ms if lookahead_ms is None else lookahead_ms
        return Stream(
            self.engine, self.layout, rate=rate, lookahead_ms=lookahead_ms, chunk_ms=chunk_ms, first_seq=first_seq
        )

    def invert(
        self,
        sound: str | PathLike[str] | ArrayLike,
        *,
        rate: int | None = None,
        lookahead_ms: float | None = None,
        chunk_ms: float | None = None,
        channel: int | None = None,
    ) -> Frames:
        """All frames of a file, or of samples at `rate` Hz: with full context, or as a stream with these settings.

        A file's channels are mixed, unless `channel` (from 1) picks one.
        """
        if isinstance(sound, str | PathLike):
            if rate is not None:
                raise RtinvError(f"{sound} has its own sample rate; give `rate` only with samples")
            return Frames.join(list(self.invert_file(sound, lookahead_ms, chunk_ms, channel)))
        if rate is None or channel is not None:
            raise RtinvError("samples need their `rate`, such as rate=16000, and take no `channel`")
        samples = np.atleast_1d(sound)
        stream = self._offline_stream(rate, lookahead_ms, chunk_ms, len(samples) * FRAME_RATE // checked_rate(rate) + 2)
        return stream.flush(samples)

    def invert_file(
        self,
        path: str | PathLike[str],
        lookahead_ms: float | None = None,
        chunk_ms: float | None = None,
        channel: int | None = None,
    ) -> Iterator[Frames]:
        """As `invert`, but a run of frames at a time, so that memory does not grow with the file."""
        from rtinv.audio.decode import AudioFile  # PyAV is slow to import, and a stream does not need it

        with AudioFile(Path(path), channel) as file:
            stream = self._offline_stream(file.rate, lookahead_ms, chunk_ms, LONGEST_CHUNK_MS // HOP_MS)
            yield from filter(len, map(stream.push, file.blocks(file.rate)))
            yield stream.flush()

    def _offline_stream(
        self, rate: int, lookahead_ms: float | None, chunk_ms: float | None, most_frames: int
    ) -> Stream:
        if lookahead_ms is not None or chunk_ms is not None:
            return self.stream(rate=rate, lookahead_ms=lookahead_ms, chunk_ms=HOP_MS if chunk_ms is None else chunk_ms)
        if most_frames * HOP_MS < LONGEST_CHUNK_MS:  # the same frames from less memory
            return self.stream(rate=rate, lookahead_ms=0, chunk_ms=most_frames * HOP_MS)
        return self.stream(rate=rate, lookahead_ms=LONGEST_LOOKAHEAD_MS, chunk_ms=LONGEST_CHUNK_MS)

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """The network's float tensors, by their names in torch."""
        return {name.removeprefix(NETWORK): value for name, value in self.tensors.items() if name.startswith(NETWORK)}

    @property
    def anatomy(self) -> dict[str, np.ndarray]:
        """The fixed outlines, each (points, 2)."""
        return {name: np.array(points, np.float32) for name, points in self.description.anatomy.items()}

    @property
    def shapes(self) -> dict[str, dict[str, np.ndarray]]:
        """Each sound's mean contours: sound -> part -> (points, 2)."""
        shapes = zip(self.description.shapes, self.tensors.get("shapes", ()), strict=True)
        return {sound: {name: shape[points] for name, points in self.layout.parts.items()} for sound, shape in shapes}

    @cached_property
    def identity(self) -> str:
        """A digest of the tensors, which recordings and bases name their model by."""
        digest = hashlib.sha256()
        for name in sorted(self.tensors):
            digest.update(self.tensors[name].data)
        return digest.hexdigest()[:16]

    def info(self) -> dict[str, Any]:
        """What does not change from frame to frame, ready for JSON."""
        return {
            "kind": "model",
            "identity": self.identity,
            "weights": sum(tensor.size for tensor in self.weights.values()),
            "kernel": PATH.name,
            **msgspec.to_builtins(self.description),
        }

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        write_model(Path(path), self.description, self.tensors, overwrite=overwrite)

    def __reduce__(self) -> tuple[type["Model"], tuple[Description, dict[str, np.ndarray]]]:
        return Model, (self.description, self.tensors)  # packed weights suit one processor only
