"""Offers frames as a Lab Streaming Layer stream, stamped with the time of their sound."""

import socket

import numpy as np

from rtinv.clock import now
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.model import Model
from rtinv.outputs.table import coordinate_names
from rtinv.units import FRAME_RATE

_THIS_MACHINE_ONLY = "[multicast]\nResolveScope = machine\n[ports]\nIPv6 = disable\n[log]\nlevel = -2\n"


class LslOutlet:
    def __init__(self, model: Model, source_name: str, *, network: bool = False) -> None:
        """Only this machine is told of the stream; with `network`, LSL's own configuration decides."""
        try:
            import pylsl
        except (ImportError, RuntimeError) as error:
            raise RtinvError(
                '--lsl needs pylsl and its liblsl; in a clone of rtinv, run: pip install ".[lsl]"'
            ) from error
        if not network:
            pylsl.set_config_content(_THIS_MACHINE_ONLY)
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
