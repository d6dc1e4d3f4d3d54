"""Files of speech of any length, for the benchmarks that run a command."""

from pathlib import Path

import soundfile

from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_SAMPLE
from rtinv.units import RATE


def write_take(path: Path, seconds: float) -> None:
    """The bundled sample, again and again, for at least so long."""
    speech = read_audio(BUNDLED_SAMPLE)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        while file.frames < seconds * RATE:
            file.write(speech)
