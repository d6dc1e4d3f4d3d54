"""A real PortAudio device: a private PulseAudio server, whose default input hears whatever is played."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from ctypes.util import find_library
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

AVAILABLE = bool(shutil.which("pulseaudio") and shutil.which("paplay") and find_library("portaudio"))
RATE = 48_000


class VirtualMicrophone(NamedTuple):
    environment: dict  # in which programs find it
    server: subprocess.Popen

    def control(self, *words):
        subprocess.run(["pactl", *words], env=self.environment, check=True, stdout=subprocess.DEVNULL)

    def plug_in(self, name="microphone"):
        self.control("load-module", "module-null-sink", f"sink_name={name} channels=1 rate={RATE} norewinds=1")

    def unplug(self):
        self.control("unload-module", "module-null-sink")

    def play(self, path):
        subprocess.run(["paplay", "--latency-msec=200", path], env=self.environment, check=True)


@contextmanager
def virtual_microphone():
    with TemporaryDirectory() as name:
        socket, alsa = Path(name, "native"), Path(name, "alsa.conf")
        alsa.write_text("".join(f"{kind}.!default {{ type pulse }}\n" for kind in ("pcm", "ctl")))
        private = os.environ | {"HOME": name, "XDG_RUNTIME_DIR": name}
        listen = f"--load=module-native-protocol-unix auth-anonymous=1 socket={socket}"
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", listen]
        with subprocess.Popen(command, env=private, stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, "PulseAudio did not start"
                    time.sleep(0.05)
                environment = os.environ | {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": str(alsa)}
                microphone = VirtualMicrophone(environment, server)
                microphone.plug_in()
                yield microphone
            finally:
                server.kill()
