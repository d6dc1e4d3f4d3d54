"""Offers frames as a Lab Streaming Layer stream, stamped with the time of their sound."""

import socket

import numpy as np

from rtinv.clock import now
from rtinv.extras import needing_extra
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.outputs.table import coordinate_names
from rtinv.units import FRAME_RATE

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
        """Only this machine is told of the stream; with `network`, LSL's own configuration decides."""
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
        self._outlet, self._clock = pylsl.StreamOutlet(info, max_buffered=60), pylsl.local_clock

    def send(self, frames: Frames) -> None:
        samples = np.column_stack([frames.points.reshape(len(frames), -1), frames.speech, frames.level])
        captured = np.full(len(frames), now()) if frames.captured is None else frames.captured
        self._outlet.push_chunk(samples, (captured + (self._clock() - now())).tolist())

    def close(self) -> None:
        del self._outlet  # pylsl's only way to end one
