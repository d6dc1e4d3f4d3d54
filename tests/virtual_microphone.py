"""A real PortAudio input: a private PulseAudio server whose default source hears whatever `paplay` plays."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from ctypes.util import find_library
from pathlib import Path
from tempfile import TemporaryDirectory

AVAILABLE = bool(shutil.which("pulseaudio") and shutil.which("paplay") and find_library("portaudio"))


@contextmanager
def virtual_microphone(rate=48_000):
    """Yields the environment in which programs find it."""
    with TemporaryDirectory() as name:
        socket, alsa = Path(name, "native"), Path(name, "alsa.conf")
        alsa.write_text("".join(f"{kind}.!default {{ type pulse }}\n" for kind in ("pcm", "ctl")))
        modules = [
            f"--load=module-native-protocol-unix auth-anonymous=1 socket={socket}",
            f"--load=module-null-sink channels=1 rate={rate} norewinds=1",
        ]
        private = os.environ | {"HOME": name, "XDG_RUNTIME_DIR": name}
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", *modules]
        with subprocess.Popen(command, env=private, stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, "PulseAudio did not start"
                    time.sleep(0.05)
                yield os.environ | {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": str(alsa)}
            finally:
                server.terminate()
