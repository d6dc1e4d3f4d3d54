"""Calibrates the built-in targets for the bundled model: RTINV_DATA=DIR python -m bench.targets. Needs espeak-ng.

Fences face the way that the training speakers give. The held-out speakers then set the tolerance, pull in any fence
that lets too many errors through, and decide what is offered. A token is one phone of a real adult's sentence (named
in ARPAbet) or one of espeak-ng's vowels said alone (named in IPA), inverted as a live stream.
"""

import io
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import msgspec
import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from bench.report import data_folder
from rtinv.audio.decode import read_audio
from rtinv.frames import SPEAKING, Frames
from rtinv.model import Model, load
from rtinv.practice.coach import HOLD_FRAMES, Coach, Fence
from rtinv.practice.cues import Ruler
from rtinv.practice.targets import CALIBRATION, Calibrated, Calibration, calibrated_target
from rtinv.units import RATE
from rtinv_trainer.bundled.speech import find_speakers

LEAST_RIGHT, MOST_WRONG = 0.8, 0.1
AIMED_RIGHT, AIMED_WRONG = 0.85, 0.09  # a little room for speakers to come
MOST_STRAY = 0.4  # of any other sound, unless it is alike
TOLERANCES_MM = (2.0, 2.25, 2.5, 2.75, 3.0)
SHORTEST_TOKEN_FRAMES = 8
TRAINING_TAKES = 2  # of each speaker
OTHER_TOKENS = 60  # of each sound that is neither right nor a usual error
STRAY_SHARE = 0.04  # of right tokens, that a fence against such a sound may cost

# The model has heard none of these, so all are checked. Every other pair, a man and a woman, also turns the fences.
VOICES = "m1 f1 m2 f2 m3 f3 m4 f4 m5 f5 m6 Annie m7 linda m8 belinda klatt anika klatt2 steph Andy Alicia edward Andrea"
PHONEMES = {"i": "i:", "y": "y:", "u": "u:", "e": "e:", "ø": "Y:", "o": "o:", "a": "a:", "ɛ": "E:"}
# Its German mid vowels are a step higher than their symbols: its [ɛː] is its French [e], and its [eː] nearly [i].
LANGUAGES = {"de": "iyua", "fr": "iyueøoaɛ", "fi": "iyueøoa"}


class Sound(NamedTuple):
    example: str
    right: str  # the kinds of token that should hit; the first names the shape
    errors: dict[str, str]  # its usual errors, each with its hint, or "" for the one that the postures suggest
    alike: str = ""  # sounds that have or pass through the same posture, and so may hit
    note: str = ""


SOUNDS = {
    "i": Sound("see", "i IY", {"IH": "tongue_up", "y": "spread_lips"}, "Y EY OY"),
    "e": Sound("été (French)", "e", {"i": "tongue_down", "ɛ": "tongue_up", "ø": "spread_lips"}, "EY IH"),
    "ɛ": Sound("bed", "ɛ EH", {"e": "open_mouth", "a": "tongue_forward"}, "EY"),
    "a": Sound("spa", "a AA", {"ɛ": "open_mouth", "o": "open_mouth"}, "AW AY AO"),  # many Americans say AO as AA
    "o": Sound("eau (French)", "o", {"u": "tongue_down", "a": "round_lips"}, "OW OY AO"),
    "u": Sound("vous (French)", "u", {"o": "tongue_up", "y": "tongue_back"}, "W UW"),
    "y": Sound("tu (French)", "y", {"i": "round_lips", "IY": "round_lips", "u": "tongue_forward"}),
    "ø": Sound("peu (French)", "ø", {"e": "round_lips", "y": "tongue_down", "o": "tongue_forward"}),
    "ɹ": Sound("red", "R", {"W": "tip_up", "L": "tip_back"}, "ER", "unseen_r"),
    "l": Sound("leaf", "L", {"W": "tip_up", "R": "tip_forward"}),
    "s": Sound("sun", "S", {"TH": "tip_back", "SH": "tip_forward"}, "Z", "unseen_s"),
    "ʃ": Sound("ship", "SH", {"S": "tip_back"}, "ZH CH JH", "unseen_s"),
    "θ": Sound("thin", "TH", {"S": "tip_forward", "F": "tip_forward"}, "DH"),
}

Tokens = dict[str, list[Frames]]


def gather(model: Model) -> tuple[Tokens, Tokens]:
    """The tokens to fit on, and the held-out ones."""
    sets: tuple[Tokens, Tokens] = defaultdict(list), defaultdict(list)
    for held_out, kind, frames in (*_real_tokens(model), *_synthetic_tokens(model)):
        sets[held_out][kind].append(frames)
    return sets


def _live(model: Model, samples: np.ndarray, rate: int) -> Frames:
    return model.invert(samples, rate=rate, lookahead_ms=model.description.lookahead_ms)


def _real_tokens(model: Model) -> Iterator[tuple[bool, str, Frames]]:
    for speaker in find_speakers(data_folder() / "speech"):
        if not speaker.child:  # a child's transcript says what was meant, and not what was said
            for take in speaker.takes[: None if speaker.held_out else TRAINING_TAKES]:
                frames = _live(model, read_audio(take.path), RATE)
                for start, stop, phone in take.phones:
                    if min(stop, len(frames)) - start >= SHORTEST_TOKEN_FRAMES:
                        yield speaker.held_out, phone, frames[start:stop]


def _synthetic_tokens(model: Model) -> Iterator[tuple[bool, str, Frames]]:
    for (number, voice), (language, vowels) in product(enumerate(VOICES.split()), LANGUAGES.items()):
        for vowel in vowels:
            words = ["espeak-ng", "-v", f"{language}+{voice}", "-s", "110", "--stdout", f"[['{PHONEMES[vowel]}]]"]
            samples, rate = soundfile.read(io.BytesIO(subprocess.check_output(words)), dtype="float32")
            frames = _live(model, np.pad(np.trim_zeros(samples), rate // 8), rate)
            yield True, vowel, frames
            if number // 2 % 2 == 0:
                yield False, vowel, frames


class Postures:
    """Tokens of one kind, as differences from a target's shape. Silent frames are infinitely far."""

    def __init__(self, ruler: Ruler, tokens: Sequence[Frames], shape: np.ndarray) -> None:
        difference = np.concatenate([token.points for token in tokens]) - shape
        lengths = np.array([len(token) for token in tokens])
        self._starts = np.cumsum(lengths) - lengths
        speaking = np.concatenate([token.speech for token in tokens]) > SPEAKING
        self.distance = np.where(speaking, ruler.distance_mm(difference), np.inf)
        self.measures = ruler.measures(difference)
        middles = (self._starts[:, None] + lengths[:, None] * np.linspace(0.3, 0.7, 4)).astype(int).ravel()
        self.middles = self.measures[middles[speaking[middles]]]
        self._room = np.repeat(self._starts + lengths, lengths) - np.arange(len(difference))

    def least_held(self, values: np.ndarray) -> np.ndarray:
        """For each token, the least bound that its values stay within for long enough to hit."""
        held = sliding_window_view(np.pad(values, (0, HOLD_FRAMES - 1)), HOLD_FRAMES).max(1)
        return np.minimum.reduceat(np.where(self._room >= HOLD_FRAMES, held, np.inf), self._starts)

    def limits_needed(self, direction: np.ndarray) -> np.ndarray:
        """For each token, the least limit of a fence that lets it hit; infinite if it never comes near."""
        return self.least_held(np.where(self.distance <= TOLERANCES_MM[-1], self.measures @ direction, np.inf))

    def hit_share(self, fences: Sequence[Fence], tolerance_mm: float) -> float:
        fenced = np.any([self.measures @ fence.direction > fence.limit_mm for fence in fences], axis=0)
        return float(np.mean(self.least_held(np.where(fenced, np.inf, self.distance)) <= tolerance_mm))


def discriminant(right: Sequence[Postures], wrong: Postures) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's direction from right to wrong postures, and the difference of their means."""
    means = np.array([kind.middles.mean(0) for kind in right])
    scatter = np.mean([np.cov(kind.middles.T) for kind in right], axis=0) + np.cov(means.T, bias=True) * (
        len(means) > 1
    )
    apart = wrong.middles.mean(0) - means.mean(0)
    direction = np.linalg.solve(scatter + np.cov(wrong.middles.T) + 0.1 * np.eye(len(apart)), apart)
    return (direction / np.linalg.norm(direction)).round(3), apart


def calibrate(model: Model, sound: Sound, fitting: Tokens, held_out: Tokens) -> Calibrated:
    ruler, kinds = Ruler(model), sound.right.split()
    shape = np.concatenate(list(model.shapes[kinds[0]].values()))
    fit = {kind: Postures(ruler, tokens, shape) for kind, tokens in fitting.items()}
    check = {kind: Postures(ruler, held_out[kind], shape) for kind in (*kinds, *sound.errors)}
    right, widest = [fit[kind] for kind in kinds], TOLERANCES_MM[-1]

    def fence(kind: str) -> Fence:
        direction, apart = discriminant(right, fit[kind])
        halfway = float((fit[kind].middles.mean(0) - apart / 2) @ direction)
        needed = (tokens.limits_needed(direction) for tokens in right)
        limit = max(halfway, *(np.quantile(limits[np.isfinite(limits)], 1 - STRAY_SHARE).item() for limits in needed))
        if kind in sound.errors:
            limit = min(
                limit, np.quantile(check[kind].limits_needed(direction), AIMED_WRONG, method="lower").item() - 0.005
            )
        return Fence(
            tuple(direction.tolist()), round(limit, 3), sound.errors.get(kind) or ruler.hints(apart[None])[0].item()
        )

    fences = {kind: fence(kind) for kind in sound.errors}
    strays = sorted(fit.keys() - {*kinds, *sound.errors, *sound.alike.split()})
    for kind in sorted(strays, key=lambda kind: -fit[kind].hit_share(list(fences.values()), widest)):
        if fit[kind].hit_share(list(fences.values()), widest) > MOST_WRONG:
            fences[kind] = fence(kind)

    shares = [min(check[kind].hit_share(list(fences.values()), mm) for kind in kinds) for mm in TOLERANCES_MM]
    enough = min(shares[-1], AIMED_RIGHT)
    tolerance_mm = next(mm for mm, share in zip(TOLERANCES_MM, shares, strict=True) if share >= enough)
    return Calibrated(kinds[0], sound.example, sound.note, tolerance_mm, fences)


def examine(model: Model, label: str, entry: Calibrated, held_out: Tokens) -> Calibrated:
    """Let the engine's own coach judge the held-out tokens."""
    sound, coach = SOUNDS[label], Coach(model, calibrated_target(model, label, entry))

    def share(tokens: Sequence[Frames]) -> float:
        return round(float(np.mean([coach.judge(token)["hit"].any() for token in tokens])), 3)

    entry.right = {kind: share(held_out[kind]) for kind in sound.right.split()}
    entry.errors = {kind: share(held_out[kind]) for kind in sound.errors}
    entry.offered = min(entry.right.values()) >= LEAST_RIGHT and max(entry.errors.values()) <= MOST_WRONG
    others = sorted(held_out.keys() - {*entry.right, *entry.errors}) if entry.offered else []
    shares = {kind: share(held_out[kind][:: -(-len(held_out[kind]) // OTHER_TOKENS)]) for kind in others}
    entry.others = {kind: share for kind, share in shares.items() if share > MOST_WRONG}
    entry.offered &= all(share <= MOST_STRAY or kind in sound.alike.split() for kind, share in shares.items())
    return entry


def table(calibration: Calibration) -> Iterator[str]:
    yield "| Target | Offered | Tolerance | Right tokens | Usual errors | Other sounds above 10% |"
    yield "|---" * 6 + "|"
    for label, entry in calibration.targets.items():
        cells = (
            ", ".join(f"{kind} {share:.0%}" for kind, share in column.items())
            for column in (entry.right, entry.errors, entry.others)
        )
        yield f"| {label} | {'yes' if entry.offered else 'no'} | {entry.tolerance_mm} mm | {' | '.join(cells)} |"


def main() -> None:
    model = load()
    fitting, held_out = gather(model)
    entries = {label: calibrate(model, sound, fitting, held_out) for label, sound in SOUNDS.items()}
    calibration = Calibration(
        model.identity, {label: examine(model, label, entry, held_out) for label, entry in entries.items()}
    )
    CALIBRATION.write_bytes(msgspec.json.encode(calibration) + b"\n")
    print(*table(calibration), sep="\n")


if __name__ == "__main__":
    main()
