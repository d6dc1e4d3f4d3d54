"""What learners do: held vowels, glides, and single words of other languages."""

from collections.abc import Iterator

import numpy as np

from bench.model_card.material import (
    ESPEAK_VOICES,
    Material,
    espeak,
    middle,
    millimetres,
    nearest,
    nucleus,
    percent,
    tokens,
)
from bench.report import Row
from rtinv.frames import Frames
from rtinv.units import HOP
from rtinv_trainer.bundled.clip import Clip
from rtinv_trainer.bundled.edits import hold
from rtinv_trainer.bundled.voice import Voice

_STEADY_VOWELS = ("AA", "AE", "AO", "EH", "ER", "IH", "IY", "UW")
_CORNER_WORDS = {
    "de": {"i": "die sie tief", "a": "da sah Tat", "u": "du Kuh Fuß"},
    "es": {"i": "sí ti pi", "a": "da paz fa", "u": "tú su bus"},
    "fr": {"i": "si qui vie", "a": "ta pas sa", "u": "tout fou cou"},
    "it": {"i": "di chi sì", "a": "da fa sa", "u": "tu su fu"},
    "pl": {"i": "bi pi kij", "a": "tak pas da", "u": "tu but kuk"},
}
# A front vowel, its rounded twin, and the back vowel of the same height.
_ROUNDING_WORDS = {
    "y": [("fr", "si su sous"), ("fr", "dit du doux"), ("de", "Biet Büt But")],
    "ø": [("fr", "fée feu faux"), ("fr", "dé deux dos"), ("de", "Beet Böt Boot")],
    "œ": [("fr", "sel seul sol"), ("fr", "père peur port"), ("de", "Bett Bött Bott")],
}


def _held_vowels(material: Material) -> Iterator[Frames]:
    """Long vowels of the held-out adults, each kept up for 10 s from a fresh start."""
    rng = np.random.default_rng(0)
    for takes in material.adults:
        for vowel in _STEADY_VOWELS:
            found = (
                (p.stop - p.start, p.start, i) for i, s in enumerate(takes) for p in s.take.phones if p.label == vowel
            )
            for length, start, take in sorted(found)[-2:]:
                clip = Clip(takes[take].samples, Clip.silence(len(takes[take].samples) // HOP).labels)
                yield material.live(hold(rng, clip, start + length // 2, 1000, voiced=True).samples)[:-5]


def rows(material: Material) -> Iterator[Row]:
    held = list(_held_vowels(material))
    halves = [frames.tongue[:950].reshape(19, 50, -1, 2).mean(1) for frames in held]
    drifts = [millimetres(half - half[0]).max() for half in halves]
    jitters = [millimetres(np.diff(frames.tongue[50:], axis=0)).mean() for frames in held]
    yield Row("held vowels taken for speech", percent([frames.speech > 0.5 for frames in held]), "%", "≥ 95")
    yield Row("drift of a vowel held for 10 s, 90th percentile", np.percentile(drifts, 90), "mm", "≤ 1")
    yield Row("its jitter from frame to frame, 90th percentile", np.percentile(jitters, 90), "mm", "< 0.2")

    glides = [
        material.live(Voice(np.random.default_rng(1000 + i)).say("ia", 400).samples).tongue[30:-20] for i in range(20)
    ]
    jumps = [millimetres(tongue[10:] - tongue[:-10]).max() / millimetres(tongue[-1] - tongue[0]) for tongue in glides]
    yield Row("greatest share of a 2 s glide from [i] to [a] made in 0.1 s, median", 100 * np.median(jumps), "%")

    def said(word: str, language: str, voice: str) -> dict[str, np.ndarray]:
        return {
            name: points.mean(0) for name, points in nucleus(material.live(espeak(word, language, voice))).parts.items()
        }

    corners = {vowel: [] for vowel in "iau"}
    for language, words in _CORNER_WORDS.items():
        for vowel, tongues in corners.items():
            tongues += [
                said(word, language, voice)["tongue"] for word in words[vowel].split() for voice in ESPEAK_VOICES
            ]
    means = {vowel: np.mean(tongues, axis=0) for vowel, tongues in corners.items()}
    right = [nearest(tongue, means) == vowel for vowel, tongues in corners.items() for tongue in tongues]
    yield Row("[i a u] in words of five languages nearest their own mean shape", percent(right), "%", "≥ 95")
    english_u = np.mean([middle(token).tongue.mean(0) for token in tokens(material.adults, "UW")], axis=0)
    yield Row("their [u] lies behind English [u] by", (english_u - means["u"])[:, 0].mean(), "mm", "> 0")

    for vowel, triples in _ROUNDING_WORDS.items():
        shapes = [
            [said(w, language, voice) for w in words.split()] for language, words in triples for voice in ESPEAK_VOICES
        ]
        fronted = [
            nearest(own["tongue"], {"front": a["tongue"], "back": b["tongue"]}) == "front" for a, own, b in shapes
        ]
        lips = [(own[lip] - a[lip])[:, 0].mean() for a, own, _ in shapes for lip in ("upper_lip", "lower_lip")]
        yield Row(f"[{vowel}]: tongue nearer its front twin than the back vowel", percent(fronted), "%")
        yield Row(f"[{vowel}]: lips ahead of its front twin's by", np.mean(lips), "mm", "≥ 3")

    for word, phone, meant in (("wabbit", "W", "R"), ("rabbit", "R", "W"), ("thun", "TH", "S"), ("sun", "S", "TH")):
        heard = [material.live(espeak(word, "en-us", voice)).phone.tolist() for voice in ESPEAK_VOICES]
        yield Row(
            f'"{word}" gives {phone}, not {meant}', percent([p.count(phone) > p.count(meant) for p in heard]), "%"
        )
