"""Calibrates the built-in targets for the bundled model: RTINV_DATA=DIR python -m bench.targets. Needs espeak-ng.

Fences face the way that the training speakers give. The held-out speakers then set the tolerance, pull in any fence
that lets too many errors through, and decide what is offered. A token is one phone of a real adult's sentence (named
in ARPAbet) or one of espeak-ng's vowels said alone (named in IPA), inverted as a live stream.
"""

import io
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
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
from rtinv.units import HOP_MS, RATE
from rtinv_trainer.bundled.speech import find_speakers

LEAST_RIGHT, MOST_WRONG = 0.8, 0.1
AIMED_RIGHT = 0.83  # a little room for speakers to come
RIDGES = (0.1, 0.01, 1.0)  # mm², added to the scatter of postures
MOST_STRAY = 0.4  # of any other sound, unless it is alike
TOLERANCES_MM = (2.0, 2.25, 2.5, 2.75, 3.0)
WIDEST_MM = TOLERANCES_MM[-1]
SPARE_FRAMES, FEWEST_TOKENS = 3, 10
TRAINING_TAKES = 2  # of each speaker
OTHER_TOKENS = 60  # of each sound that is neither right nor a usual error
FENCE_COSTS = (0.1, 0.06, 0.03, 0.01)  # shares of right tokens that one fence may lose, from strict to lenient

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

    @property
    def hold_frames(self) -> int:
        """Longer for a vowel that is only said alone, since another's onset can pass through it."""
        return HOLD_FRAMES if any(kind.isupper() for kind in self.right.split()) else 2 * HOLD_FRAMES

    def long_enough(self, tokens: "Tokens") -> "Tokens":
        """Those that could hit; shorter ones would flatter the rates of errors."""
        kept = {
            kind: [one for one in some if len(one) >= self.hold_frames + SPARE_FRAMES] for kind, some in tokens.items()
        }
        return {kind: some for kind, some in kept.items() if len(some) >= FEWEST_TOKENS}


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
                    if min(stop, len(frames)) - start >= HOLD_FRAMES + SPARE_FRAMES:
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

    def __init__(self, ruler: Ruler, tokens: Sequence[Frames], shape: np.ndarray, hold_frames: int) -> None:
        self._hold = hold_frames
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
        held = sliding_window_view(np.pad(values, (0, self._hold - 1)), self._hold).max(1)
        return np.minimum.reduceat(np.where(self._room >= self._hold, held, np.inf), self._starts)

    def within(self, fences: Iterable[Fence], tolerance_mm: float) -> np.ndarray:
        """For each frame, whether it is on target."""
        inside = [self.measures @ fence.direction <= fence.limit_mm for fence in fences]
        return np.all([self.distance <= tolerance_mm, *inside], axis=0)

    def limits_needed(self, direction: np.ndarray, fences: Iterable[Fence]) -> np.ndarray:
        """For each token, the least limit of one more fence that lets it hit; infinite if it misses anyway."""
        return self.least_held(np.where(self.within(fences, WIDEST_MM), self.measures @ direction, np.inf))

    def hit_share(self, fences: Iterable[Fence], tolerance_mm: float = WIDEST_MM) -> float:
        return float(np.mean(self.least_held(~self.within(fences, tolerance_mm)) == 0))


def discriminant(
    right: Sequence[Postures], wrong: Postures, fences: Collection[Fence]
) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's direction from right to wrong postures, at the ridge that parts them best; and their means' gap."""
    means = np.array([kind.middles.mean(0) for kind in right])
    scatter = np.mean([np.cov(kind.middles.T) for kind in right], axis=0) + np.cov(means.T, bias=True) * (
        len(means) > 1
    )
    apart = wrong.middles.mean(0) - means.mean(0)
    scatter += np.cov(wrong.middles.T)
    directions = (np.linalg.solve(scatter + ridge * np.eye(len(apart)), apart) for ridge in RIDGES)

    def parting(direction: np.ndarray) -> float:
        limit = np.quantile(wrong.limits_needed(direction, fences), MOST_WRONG, method="lower")
        return min(np.mean(kind.limits_needed(direction, fences) < limit) for kind in right)

    return max(((direction / np.linalg.norm(direction)).round(3) for direction in directions), key=parting), apart


def calibrate(model: Model, sound: Sound, fitting: Tokens, held_out: Tokens) -> Calibrated:
    ruler, kinds, hold = Ruler(model), sound.right.split(), sound.hold_frames
    shape = np.concatenate(list(model.shapes[kinds[0]].values()))
    fit = {kind: Postures(ruler, tokens, shape, hold) for kind, tokens in sound.long_enough(fitting).items()}
    held_out = sound.long_enough(held_out)
    check = {kind: Postures(ruler, held_out[kind], shape, hold) for kind in (*kinds, *sound.errors)}
    right = [fit[kind] for kind in kinds]
    fences: dict[str, Fence] = {}

    def fence(kind: str, cost: float) -> Fence:
        """Halfway to that sound, or further if right tokens need it; but not so far that a usual error gets in."""
        others = [fence for name, fence in fences.items() if name != kind]
        direction, apart = discriminant(right, fit[kind], others)
        halfway = float((fit[kind].middles.mean(0) - apart / 2) @ direction)
        needed = (tokens.limits_needed(direction, others) for tokens in right)
        limit = max(halfway, *(np.quantile(limits[np.isfinite(limits)], 1 - cost).item() for limits in needed))
        if kind in sound.errors:
            admitting = np.quantile(check[kind].limits_needed(direction, others), MOST_WRONG, method="lower").item()
            limit = min(limit, admitting - 0.005)
        hint = sound.errors.get(kind) or ruler.hint(apart)
        return Fence(tuple(direction.tolist()), round(limit, 3), hint)

    def right_share(fences: Collection[Fence], tolerance_mm: float = WIDEST_MM) -> float:
        return min(check[kind].hit_share(fences, tolerance_mm) for kind in kinds)

    for cost in FENCE_COSTS:
        for kind in sound.errors:
            fences[kind] = fence(kind, cost)
        if right_share(fences.values()) >= AIMED_RIGHT:
            break
    strays = sorted(fit.keys() - {*kinds, *sound.errors, *sound.alike.split()})
    for kind in sorted(strays, key=lambda kind: -fit[kind].hit_share(fences.values())):
        scores = fit[kind].hit_share(fences.values()) > MOST_WRONG
        if scores and right_share([*fences.values(), extra := fence(kind, FENCE_COSTS[-2])]) >= LEAST_RIGHT:
            fences[kind] = extra

    shares = [right_share(fences.values(), mm) for mm in TOLERANCES_MM]
    enough = min(shares[-1], AIMED_RIGHT)
    tolerance_mm = next(mm for mm, share in zip(TOLERANCES_MM, shares, strict=True) if share >= enough)
    return Calibrated(kinds[0], sound.example, sound.note, tolerance_mm, fences, hold)


def examine(model: Model, label: str, entry: Calibrated, held_out: Tokens) -> Calibrated:
    """Let the engine's own coach judge the held-out tokens."""
    sound, coach = SOUNDS[label], Coach(model, calibrated_target(model, label, entry))
    held_out = sound.long_enough(held_out)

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
    yield "| Target | Offered | Tolerance, hold | Right tokens | Usual errors | Other sounds above 10% |"
    yield "|---" * 6 + "|"
    for label, entry in calibration.targets.items():
        cells = (
            ", ".join(f"{kind} {share:.0%}" for kind, share in column.items())
            for column in (entry.right, entry.errors, entry.others)
        )
        demands = f"{entry.tolerance_mm} mm, {HOP_MS * entry.hold_frames} ms"
        yield f"| {label} | {'yes' if entry.offered else 'no'} | {demands} | {' | '.join(cells)} |"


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
