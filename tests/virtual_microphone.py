"""Real PortAudio devices, on private sound servers."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from ctypes.util import find_library
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

AVAILABLE = all([*map(shutil.which, ("pulseaudio", "paplay", "jackd")), find_library("portaudio")])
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
    """A PulseAudio server, whose default input hears whatever is played."""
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


@contextmanager
def fussy_microphone():
    """The environment of a silent default input that takes stereo at 48 kHz and nothing else: ALSA over JACK."""
    with TemporaryDirectory() as name:
        alsa = Path(name, "alsa.conf")
        alsa.write_text("pcm.!default { type jack capture_ports { 0 system:capture_1 1 system:capture_2 } }")
        environment = os.environ | {"ALSA_CONFIG_PATH": str(alsa), "JACK_DEFAULT_SERVER": Path(name).name}
        command = ["jackd", "--no-realtime", "-d", "dummy", "--rate", str(RATE), "--period", "2048"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT) as server:
            try:
                subprocess.run(["jack_wait", "--wait", "--timeout", "60"], env=environment, check=True)
                yield environment
            finally:
                server.terminate()
