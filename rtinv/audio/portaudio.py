"""PortAudio and its devices. It is imported late, since nothing but a device needs it."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, Literal, NamedTuple

from rtinv.errors import RtinvError

Direction = Literal["input", "output"]


class Device(NamedTuple):
    number: int  # changes when others come and go
    name: str
    system: str
    rate: int
    channels: int
    default: bool


def portaudio() -> ModuleType:
    try:
        import sounddevice
    except OSError as error:
        raise RtinvError("a microphone needs PortAudio: install libportaudio2 (Debian, Ubuntu) or portaudio") from error
    except Exception as error:  # its own class of error cannot be imported then
        raise RtinvError(f"PortAudio does not start ({error}); check that the sound server is running") from error
    return sounddevice


def devices(direction: Direction) -> list[Device]:
    described = (_described(fields, direction) for fields in portaudio().query_devices())
    return [device for device in described if device.channels]


def find_device(query: str | None, direction: Direction) -> Device:
    """By number or by part of its name; with neither, the default."""
    with opening(query, direction):
        wanted = int(query) if query and query.isdecimal() else query
        return _described(portaudio().query_devices(wanted, direction), direction)


@contextmanager
def opening(query: str | None, direction: Direction, remedy: str | None = None) -> Iterator[None]:
    """Turns PortAudio's refusals into errors with a remedy."""
    refusal = portaudio().PortAudioError
    try:
        yield
    except (ValueError, OverflowError, refusal) as error:
        if not devices(direction):
            raise RtinvError(f"there is no audio {direction}; plug one in") from error
        wanted = f"the default {direction}" if query is None else f"the {direction} {query!r}"
        cause = " ".join(str(error).split())
        raise RtinvError(f"cannot open {wanted} ({cause}); {remedy or '`rtinv devices` lists the others'}") from error


def rescan() -> None:
    """PortAudio lists devices only as it starts, and sounddevice has no public way to restart it. Streams end."""
    library = portaudio()
    for step in (library._terminate, library._initialize):
        with suppress(library.PortAudioError):
            step()


def abandon() -> None:
    """Let the process end without waiting for a driver that does not answer."""
    atexit.unregister(portaudio()._exit_handler)


def _described(fields: dict[str, Any], direction: Direction) -> Device:
    library = portaudio()
    return Device(
        fields["index"],
        fields["name"],
        library.query_hostapis(fields["hostapi"])["name"],
        round(fields["default_samplerate"]),
        fields[f"max_{direction}_channels"],
        fields["index"] == library.default.device[direction],
    )
