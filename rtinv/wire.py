"""The message: one frame as one msgpack map, complete in itself. docs/api.md specifies it."""

import uuid
from typing import Annotated, Any

import msgpack
import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import astuple

from rtinv.errors import RtinvError
from rtinv.frames import PRACTICE, Frames
from rtinv.units import FRAME_RATE

VERSION = 1
DEFAULT_ADDRESS = "tcp://127.0.0.1:5556"
LARGEST_MESSAGE_BYTES = 1 << 20
_FLOAT = np.dtype("<f4")


class MalformedMessage(RtinvError):
    pass


class Practice(Struct):
    distance: float
    hint: str
    hit: bool


class Message(Struct):
    v: int
    stream: str
    seq: Annotated[int, Meta(ge=0, le=2**62)]
    time: float
    captured: float | None
    level: float
    speech: float
    phone: str | None
    parts: dict[str, bytes]
    weights: bytes | None = None
    practice: Practice | None = None


def new_stream_id() -> str:
    return uuid.uuid4().hex[:12]


def encode(frames: Frames, stream_id: str) -> list[bytes]:
    """One message for each frame."""
    messages = []
    for i, (seq, level, speech, phone, parts) in enumerate(frames.plain()):
        message: dict[str, Any] = {
            "v": VERSION,
            "stream": stream_id,
            "seq": seq,
            "time": seq * (1 / FRAME_RATE),
            "captured": None if frames.captured is None else frames.captured.item(i),
            "level": level,
            "speech": speech,
            "phone": phone,
            "parts": parts,
        }
        if frames.weights is not None:
            message["weights"] = frames.weights[i].astype(_FLOAT, copy=False).tobytes()
        if frames.practice is not None:
            message["practice"] = Practice(*frames.practice.item(i))
        messages.append(msgspec.msgpack.encode(message))
    return messages


def decode(data: bytes) -> tuple[Message, Frames]:
    """A message and its one frame. Raises `MalformedMessage`, or `RtinvError` for a later version."""
    try:
        fields = msgpack.unpackb(data)
        version = fields["v"]
        if version == VERSION:
            message = msgspec.convert(fields, Message, builtin_types=[bytes])
            return message, _frame_of(message)
        if not version > VERSION:
            raise ValueError(f"version {version}")
    except (ValueError, TypeError, LookupError, msgspec.ValidationError) as error:
        raise MalformedMessage(f"a message is not an rtinv frame ({error!r})") from error
    raise RtinvError(f"the publisher speaks version {version} of the wire, and this is {VERSION}; upgrade rtinv")


def _frame_of(message: Message) -> Frames:
    return Frames.of(
        {name: np.frombuffer(points, _FLOAT).reshape(1, -1, 2) for name, points in message.parts.items()},
        seq=[message.seq],
        speech=message.speech,
        level=message.level,
        phone=None if message.phone is None else [message.phone],
        captured=None if message.captured is None else np.array([message.captured]),
        weights=None if message.weights is None else np.frombuffer(message.weights, _FLOAT)[None],
        practice=None if message.practice is None else np.array([astuple(message.practice)], PRACTICE),
    )
