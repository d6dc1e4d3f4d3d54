"""Agreement with measured tongues, with nothing fitted, and what conditions take from it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy.ndimage import binary_closing, uniform_filter1d

from bench.model_card.material import Material, Spoken, millimetres
from bench.report import Row
from rtinv.audio.decode import read_audio
from rtinv.frames import Frames
from rtinv.geometry import arc_lengths
from rtinv.units import HOP, RATE
from rtinv_trainer.conditions import excerpt, in_room, pick

_FIRST_SENSOR_MM = 10  # behind the tip
_LEAST_S = 120


class Measured(NamedTuple):
    samples: np.ndarray
    speaking: np.ndarray  # frame numbers
    sensors: np.ndarray  # (speaking, sensors, 2), front first


def measured_speakers(data: Path) -> dict[str, list[list[Measured]]]:
    languages = {"English": [], "Mandarin": []}
    for speaker in sorted(data.glob("measured/*/*/")):
        takes = [_read(table) for table in sorted(speaker.glob("*.csv"))]
        languages["Mandarin" if speaker.parent.name == "stem-e2va" else "English"].append(takes)
    return languages


def _read(table: Path) -> Measured:
    samples, rows = read_audio(table.with_suffix(".flac")), np.genfromtxt(table, delimiter=",", names=True)
    sensors = np.transpose([rows[name] for name in rows.dtype.names if "tongue" in name]).reshape(len(rows), -1, 2)
    # Speech is within 25 dB of the loud frames, or in a gap of under 160 ms between such.
    power = uniform_filter1d(np.square(samples, dtype=float), 400)[::HOP]
    speaking = np.flatnonzero(binary_closing(np.pad(power > np.percentile(power, 95) / 10**2.5, 16), np.ones(16))) - 16
    speaking = speaking[speaking < len(rows)]
    return Measured(samples, speaking, sensors[speaking])


def agreement(takes: list[Measured], invert: Callable[[np.ndarray], Frames]) -> tuple[float, float]:
    """Mean r and mean ratio of SDs, between each sensor's coordinates and the contour's as far behind the tip."""
    sensors = np.ma.masked_invalid(np.concatenate([take.sensors for take in takes]))
    tongues = np.concatenate([invert(take.samples).tongue[take.speaking] for take in takes])
    tip = tongues[..., 0].mean(0).argmax()
    along_tongue = arc_lengths(tongues.mean(0))
    places = along_tongue[tip] - _FIRST_SENSOR_MM - arc_lengths(sensors.mean(0))
    shown = tongues[:, [np.abs(along_tongue - place).argmin() for place in places]]
    shown = np.ma.array(shown, mask=sensors.mask)
    covariance = ((shown - shown.mean(0)) * (sensors - sensors.mean(0))).mean(0)
    return (covariance / shown.std(0) / sensors.std(0)).mean(), (shown.std(0) / sensors.std(0)).mean()


def mean_r(speakers: list[list[Measured]], invert: Callable[[np.ndarray], Frames]) -> float:
    return float(np.mean([agreement(takes, invert)[0] for takes in speakers]))


def repeated(takes: list[Measured]) -> list[Measured]:
    """Some speakers have one sentence, whose r in one draw of noise is a matter of luck."""
    return takes * math.ceil(_LEAST_S * RATE / sum(len(take.samples) for take in takes))


def _at_10_db(rng: Generator, samples: np.ndarray, noises: list[np.ndarray]) -> np.ndarray:
    noise = sum(excerpt(rng, noise, len(samples)) for noise in noises)
    return samples + noise * samples.std() / noise.std() / 10**0.5


def in_babble(rng: Generator, material: Material, samples: np.ndarray) -> Frames:
    return material.live(_at_10_db(rng, samples, [pick(rng, takes).samples for takes in material.adults]))


def rows(material: Material) -> Iterator[Row]:
    languages, model, live = measured_speakers(material.data), material.model, material.live
    rng, studio = np.random.default_rng(0), read_audio(material.data / "rooms/studio.flac")

    def scores(invert: Callable[[np.ndarray], Frames]) -> dict[str, np.ndarray]:
        return {
            name: np.array([agreement(repeated(takes), invert) for takes in speakers])
            for name, speakers in languages.items()
        }

    clean, whole = scores(live), scores(lambda samples: model.invert(samples, rate=RATE))
    for name, figures in clean.items():
        yield Row(f"r with measured tongues, {name}", figures[:, 0].mean(), "", "≥ 0.70")
    yield Row(
        "size of movements over the measured size", np.vstack(list(clean.values()))[:, 1].mean(), "", "0.75 to 1.3"
    )

    noises = list(material.noises.values())
    conditions = {
        "against full context": (whole, live, 0.03),
        "against full context, with no lookahead": (whole, lambda x: model.invert(x, rate=RATE, lookahead_ms=0), 0.07),
        "in everyday noise at 10 dB SNR": (clean, lambda x: live(_at_10_db(rng, x, [pick(rng, noises)])), 0.05),
        "in babble at 10 dB SNR": (clean, partial(in_babble, rng, material), 0.05),
        "in the studio room": (clean, lambda x: live(in_room(x, studio)), 0.05),
        "at 8 kHz": (clean, lambda x: model.invert(soxr.resample(x, RATE, 8000), rate=8000, lookahead_ms=20), 0.05),
    }
    for condition, (best, invert, most) in conditions.items():
        for name, figures in scores(invert).items():
            yield Row(f"r lost {condition}, {name}", (best[name] - figures)[:, 0].mean(), "", f"≤ {most}")

    takes = [spoken for takes in material.adults for spoken in takes[:5]]

    def change(spoken: Spoken, samples: np.ndarray) -> np.ndarray:
        return (live(samples).tongue - spoken.frames.tongue)[spoken.frames.speech > 0.5].reshape(-1, 2)

    quieter = [change(spoken, np.round(spoken.samples * 10**-1.5 * 2**15).astype(np.int16)) for spoken in takes]
    yield Row("change when 30 dB quieter, in 16 bits", millimetres(np.concatenate(quieter)), "mm", "≤ 0.5")
    for peak_db in (-3, -12):
        gains = (128 * 10 ** (peak_db / 20) / np.abs(spoken.samples).max() for spoken in takes)
        coarse = [change(t, np.round(gain * t.samples).astype(np.int8)) for t, gain in zip(takes, gains, strict=True)]
        condition = f"change in 8 bits, with peaks at {peak_db} dB"
        yield Row(condition, millimetres(np.concatenate(coarse)), "mm", "≤ 0.5")
        yield Row(f"{condition}, in the worst take", max(map(millimetres, coarse)), "mm")
