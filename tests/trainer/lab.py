"""A small lab's folder, made from the bundled sample, whose sensors follow the sound."""

from functools import cache

import numpy as np
import soundfile
from praatio import textgrid
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfiltfilt

from rtinv.audio.decode import read_audio
from rtinv.cli import main
from rtinv.model import BUNDLED_SAMPLE
from rtinv_trainer.corpus.importing import import_corpus
from rtinv_trainer.tracks.settings import Settings

SENSORS = {"tongue1": (-10, -5), "tongue2": (-25, 2), "tongue3": (-40, 0), "upper_lip": (10, 3), "lower_lip": (9, -18)}
SMALL_NETWORK = {"input": 32, "forward": 32, "backward": 16, "dense": [32]}
TAKE_FRAMES = 100


@cache
def _sample():
    return read_audio(BUNDLED_SAMPLE)


def sound(number=0, frames=TAKE_FRAMES):
    return np.resize(np.roll(_sample(), -6000 - 9000 * number), 160 * frames)


def sensors_for(audio):
    """(frames, sensors, 2): x follows the highs, and y the lows."""

    def level(kind):
        power = np.square(sosfiltfilt(butter(4, 1500, kind, fs=16_000, output="sos"), audio)).reshape(-1, 160).mean(1)
        return gaussian_filter1d(np.log10(power + 1e-6), 2) + 4

    return np.array(list(SENSORS.values())) + 2 * np.stack([level("high"), level("low")], 1)[:, None]


def write_track(path, points, names=SENSORS, rate=100):
    header = ",".join(["time_s", *(f"{name}_{axis}" for name in names for axis in "xy")])
    rows = np.column_stack([np.arange(len(points)) / rate, points.reshape(len(points), -1)])
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%.4f", ",", header=header, comments="")


def write_sound(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, 16_000)


def write_grid(path, intervals, seconds, tier="phones"):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier(tier, intervals, 0, seconds))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_take(stem, number=0, labelled=False):
    """Returns its sensors. Its phones are `a` where the tongue is high, and `s` in other sound."""
    points = sensors_for(audio := sound(number))
    write_sound(stem.with_suffix(".wav"), audio)
    write_track(stem.with_suffix(".csv"), points)
    if labelled:
        spoken = 5 * np.flatnonzero(audio.reshape(-1, 800).std(1) > _sample().std() / 30)
        phones = [(at / 100, (at + 5) / 100, "a" if points[at + 2, 1, 1] > 3 else "s") for at in spoken.tolist()]
        write_grid(stem.with_suffix(".TextGrid"), phones, TAKE_FRAMES / 100)
    return points


def write_lab(folder, takes=10, labelled=True):
    for number in range(takes):
        write_take(folder / f"take{number:02}", number, labelled)
    return folder


def small_corpus(folder, **options):
    import_corpus(write_lab(folder / "lab", **options), folder / "lab.h5", Settings())
    return folder / "lab.h5"


def small_recipe(path, extends="live", method=""):
    sizes = "\n".join(f"{name} = {size}" for name, size in SMALL_NETWORK.items())
    path.write_text(f'extends = "{extends}"\n[network]\n{sizes}\n[method]\n{method}\n')
    return path


def rtinv_here(capsys, *words):
    """The command in this process, which has torch imported already: its status, output and errors."""
    return main([str(word) for word in words]), *capsys.readouterr()
