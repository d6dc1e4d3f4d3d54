"""Whether `speech` tells the user from noise, silence and other people."""

from collections.abc import Iterator

import numpy as np

from bench.model_card.material import Material, millimetres, percent, tokens
from bench.report import Row
from rtinv.units import HOP, HOP_MS, RATE
from rtinv_trainer.conditions import speech_level
from rtinv_trainer.postures.targets import PHONES


def rows(material: Material) -> Iterator[Row]:
    live, adults = material.live, material.adults
    for name, noise in material.noises.items():
        starts = [live(piece).speech for piece in np.array_split(noise, max(1, len(noise) // (10 * RATE)))]
        yield Row(f"noise alone ({name}) taken for speech", percent(np.concatenate(starts) > 0.5), "%", "≤ 2")
    for name, speakers in {"adults": adults, "children": material.children}.items():
        speech = np.concatenate([token.speech for token in tokens(speakers, *PHONES)])
        yield Row(f"speech of {name} taken for speech", percent(speech > 0.5), "%", "≥ 95")

    overheard, falls_ms, from_rest = [], [], []
    rng, rest = np.random.default_rng(0), material.model.shapes["sil"]["tongue"]
    for number, takes in enumerate(adults):
        for user, other in zip(takes[:8], adults[number - 1], strict=False):
            gain = 10 ** (-15 / 20) * speech_level(user.samples) / speech_level(other.samples)
            speech = live(np.r_[user.samples[: len(user.samples) // HOP * HOP], gain * other.samples]).speech
            overheard += [speech[len(user.samples) // HOP :][start:stop] for start, stop, _ in other.take.phones]

            end = user.take.words[len(user.take.words) // 2].stop
            sound = np.pad(user.samples[: end * HOP], (0, RATE))
            after = live(sound + rng.normal(0, speech_level(sound) / 100, len(sound)))[end:]
            falls_ms.append(HOP_MS * (1 + max(np.flatnonzero(after.speech > 0.5), default=-1)))
            from_rest.append(millimetres(after.tongue[50] - rest))
    yield Row("another talker, 15 dB quieter, taken for speech", percent(np.concatenate(overheard) > 0.5), "%", "≤ 10")
    yield Row("`speech` falls after a word, 90th percentile", np.percentile(falls_ms, 90), "ms", "≤ 150")
    yield Row("distance from rest half a second later, 90th percentile", np.percentile(from_rest, 90), "mm")
