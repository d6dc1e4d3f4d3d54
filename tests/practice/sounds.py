"""Single vowels, and a model that is not the bundled one."""

import msgspec
import numpy as np
from praatio import textgrid

from rtinv.audio.decode import read_audio
from rtinv.model import Model

HELD_OUT_SPEAKER = "speech/librispeech/5683"  # the fortieth adult, and every tenth is kept out of training


def real_vowels(data, phone, count=5):
    """A real speaker's longest tokens of a phone, each followed by a pause, at 16 kHz."""
    tokens = [
        (stop - start, start, grid)
        for grid in (data / HELD_OUT_SPEAKER).glob("*.TextGrid")
        for start, stop, label in textgrid.openTextgrid(grid, includeEmptyIntervals=False).getTier("phones").entries
        if label == phone
    ]
    pieces = []
    for seconds, start, grid in sorted(tokens, reverse=True)[:count]:
        vowel = read_audio(grid.with_suffix(".opus"))[round(16000 * start) :][: round(16000 * seconds)]
        pieces += [0.3 * vowel / np.abs(vowel).max() * np.hanning(len(vowel)) ** 0.2, np.zeros(11_000)]
    return np.concatenate(pieces, dtype=np.float32)


def sensor_model(model):
    """The bundled network under other parts, as a lab's model might have, with no anatomy or shapes."""
    parts = {"tongue": 3, "dots": sum(model.description.parts.values()) - 3}
    changes = {"parts": parts, "anatomy": {}, "landmarks": {}, "shapes": (), "walls": False, "recipe": {}}
    return Model(msgspec.structs.replace(model.description, **changes), model.tensors)
