"""The published figures, each beside what it would be if the pairs meant nothing."""

from collections.abc import Iterable

import numpy as np

from rtinv.errors import RtinvError
from rtinv_synth.pairing import Comparison, centred, overlap
from rtinv_synth.reconstruction import Reduced, mean_frame_errors
from rtinv_synth.report import Accuracy, Chance, Jaccard

_PERMUTATIONS, _RANDOM_DRAWS = 100, 5


def chance(figures: Iterable[float]) -> Chance:
    values = np.fromiter(figures, float)
    return Chance(float(values.mean()), float(values.std()), float(values.max()))


def accuracy(frames: np.ndarray, reduced: Reduced, weights: np.ndarray) -> Accuracy:
    random = np.random.default_rng(0)
    draws = (random.choice(len(frames), weights.shape[1], replace=False) for _ in range(_RANDOM_DRAWS))
    others = (Reduced.of(frames, frames[keys]) for keys in draws)
    return Accuracy(
        reduced.accuracy(weights),
        chance(reduced.accuracy(random.permutation(weights)) for _ in range(_PERMUTATIONS)),
        float(100 - 100 * mean_frame_errors(frames, frames.mean(axis=0)).sum() / reduced.energies.sum()),
        chance(other.accuracy(other.weights()) for other in others),
        (100 - 100 * reduced.errors(weights) / np.maximum(reduced.energies, 1e-30)).round(3).tolist(),
    )


def jaccard(comparison: Comparison, weights: np.ndarray) -> Jaccard:
    gram, products, energies = Reduced.of(comparison.frames, comparison.slices)

    def similarity(changes: np.ndarray) -> float:
        return float(overlap(np.vecdot(changes, products), np.vecdot(changes, changes @ gram), energies).mean())

    random, changes = np.random.default_rng(0), centred(weights)
    permuted, shuffled = (
        chance(similarity(random.permutation(changes, axis)) for _ in range(_PERMUTATIONS)) for axis in (0, 1)
    )
    return Jaccard(similarity(changes), permuted, shuffled)


def require_better_than_chance(jaccard: Jaccard, searched: np.ndarray, by_chance: np.ndarray) -> None:
    """`searched` is the similarity of each pair that was chosen for it, and `by_chance` that of its decoys.

    Among thousands of frames even noise finds a look-alike, which then beats any shuffle: hence the decoys.
    """
    if len(searched):
        luck = chance(by_chance.mean(axis=1))
        if not searched.mean() > max(luck.mean + 3 * luck.sd, 1.25 * luck.mean):
            raise _no_better(f"similarity {searched.mean():.2f}, by chance {luck.mean:.2f}")
    shuffled = jaccard.shuffled_volumes
    if not jaccard.overall > shuffled.mean + 1.5 * shuffled.sd:
        raise _no_better(f"Jaccard {jaccard.overall:.2f}, with the volumes shuffled {shuffled.mean:.2f}")


def _no_better(figures: str) -> RtinvError:
    return RtinvError(
        f"the pairs of volumes and frames are no better than chance ({figures}); check that the volumes show "
        "different articulations by the movie's speaker, or give --pixel-mm, --facing or --midsagittal"
    )
