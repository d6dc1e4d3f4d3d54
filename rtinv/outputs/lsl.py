"""Offers frames as a Lab Streaming Layer stream, stamped with the time of their sound."""

import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from rtinv.clock import now
from rtinv.extras import needing_extra
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.outputs.table import coordinate_names
from rtinv.units import FRAME_RATE

log = logging.getLogger(__name__)

# This binds discovery to loopback. No setting does so for the ports of data and time.
THIS_MACHINE_ONLY = """
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[ports]
IPv6 = disable
[log]
level = -2
"""


class LslOutlet:
    def __init__(self, model: Model, source_name: str, *, network: bool = False) -> None:
        """Only this machine gets the stream; with `network`, LSL's own configuration decides."""
        with needing_extra("lsl", "--lsl"):
            import pylsl

            if not network:
                pylsl.set_config_content(THIS_MACHINE_ONLY)
        coordinates = coordinate_names(model)
        source_id = f"rtinv:{socket.gethostname()}:{source_name}:{model.identity}"  # an inlet reconnects by this
        info = pylsl.StreamInfo("rtinv", "MoCap", len(coordinates) + 2, FRAME_RATE, pylsl.cf_float32, source_id)
        info.set_channel_labels([*coordinates, "speech", "level"])
        info.set_channel_units(["millimeters"] * len(coordinates) + ["probability", "dBFS"])
        info.desc().append_child_value("model", model.identity)
        with nullcontext() if network else _kept_to_loopback():
            self._outlet, self._clock = pylsl.StreamOutlet(info, max_buffered=60), pylsl.local_clock

    def send(self, frames: Frames) -> None:
        samples = np.column_stack([frames.points.reshape(len(frames), -1), frames.speech, frames.level])
        captured = np.full(len(frames), now()) if frames.captured is None else frames.captured
        self._outlet.push_chunk(samples, (captured + (self._clock() - now())).tolist())

    def close(self) -> None:
        del self._outlet  # pylsl's only way to end one


@contextmanager
def _kept_to_loopback() -> Iterator[None]:
    """Tie the ports that are opened in this block to the loopback interface."""
    with needing_extra("lsl", "--lsl"):
        import psutil

    def descriptors() -> set[int]:
        return {port.fd for port in psutil.Process().net_connections() if not port.raddr}

    earlier = descriptors()
    yield
    if sys.platform != "linux":
        log.warning("LSL is announced to this machine alone, but here its data port is open on every interface")
        return
    for descriptor in descriptors() - earlier:
        with socket.socket(fileno=socket.dup(descriptor)) as port:
            port.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
