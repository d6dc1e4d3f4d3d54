"""Whether `speech` tells the user from noise, silence and other people."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from bench.model_card.material import Material, Spoken, millimetres, percent, tokens
from bench.report import Row
from rtinv.frames import Frames
from rtinv.units import FRAME_RATE, HOP, HOP_MS, RATE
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

    yield _overheard(material)
    yield from _changes_of_speaker(material)

    falls_ms, from_rest = [], []
    rng, rest = np.random.default_rng(0), material.model.shapes["sil"]["tongue"]
    for user in (user for takes in adults for user in takes[:8]):
        end = user.take.words[len(user.take.words) // 2].stop
        sound = np.pad(user.samples[: end * HOP], (0, RATE))
        after = live(sound + rng.normal(0, speech_level(sound) / 100, len(sound)))[end:]
        falls_ms.append(HOP_MS * (1 + max(np.flatnonzero(after.speech > 0.5), default=-1)))
        from_rest.append(millimetres(after.tongue[50] - rest))
    yield Row("`speech` falls after a word, 90th percentile", np.percentile(falls_ms, 90), "ms", "≤ 150")
    yield Row("distance from rest half a second later, 90th percentile", np.percentile(from_rest, 90), "mm")


def _turns(material: Material, quieter_db: float) -> Iterator[tuple[np.ndarray, Spoken]]:
    """One speaker's sound, and a quieter take of another. Every pair is tried, since pairs differ widely."""
    for before, takes in permutations(material.adults, 2):
        for old, new in zip(before[:4], takes, strict=False):
            yield 10 ** (quieter_db / 20) * speech_level(new.samples) / speech_level(old.samples) * old.samples, new


def _after(material: Material, history: np.ndarray, samples: np.ndarray) -> Frames:
    start = len(history) // HOP
    return material.live(np.r_[history[: start * HOP], samples])[start:]


def _overheard(material: Material) -> Row:
    heard = []
    for history, other in _turns(material, 15):
        speech = _after(material, history, other.samples).speech
        heard += [speech[start:stop] > 0.5 for start, stop, _ in other.take.phones]
    return Row("another talker, 15 dB quieter, taken for speech", percent(np.concatenate(heard)), "%", "≤ 10")


def _changes_of_speaker(material: Material) -> Iterator[Row]:
    """The second and third seconds of a new speaker, beside the same on a stream that has heard only them."""
    for quieter_db in (0, 6, 10):
        moved, followed = [], []
        for history, new in _turns(material, quieter_db):
            words = new.samples[new.take.words[0].start * HOP :][: 3 * RATE]
            changed, unchanged = (_after(material, before, words)[FRAME_RATE:] for before in (history, new.samples))
            if (spoken := unchanged.speech > 0.5).any():
                moved.append(millimetres((changed.tongue - unchanged.tongue)[spoken].reshape(-1, 2)))
                followed.append(changed.speech[spoken] > 0.5)
        speaker = f"a new speaker, {quieter_db} dB quieter"
        yield Row(f"{speaker}, taken for speech", percent(np.concatenate(followed)), "%")
        yield Row(f"{speaker}, is off by, median", np.median(moved), "mm")
        yield Row(f"{speaker}, is off by, 90th percentile", np.percentile(moved, 90), "mm")
