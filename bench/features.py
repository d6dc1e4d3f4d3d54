"""The front end alone, beside Kaldi's and librosa's: time for each frame."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.peers import KaldiCepstra, librosa_cepstra, with_deltas
from bench.push import back_to_back
from bench.report import Row, seconds, side_by_side
from bench.subjects import sound
from rtinv.compiled import entry_kernel, specialised
from rtinv.features.mfcc import FEATURE_STATE, FIRST_FEATURE, extract, features_of, front_end
from rtinv_trainer.hearing import mel_filters


@entry_kernel
def _extract_hop(front, state, samples, rows):
    return extract(front, state[0], samples, False, rows)


def rows() -> Iterator[Row]:
    filters, minute = mel_filters(), sound(60)
    front = front_end(filters)
    state, out = np.zeros(1, FEATURE_STATE), np.empty((2, FIRST_FEATURE + front.width), "f4")
    extract_hop = specialised(_extract_hop, front, state, minute, out)
    pushes = lambda samples: out[: extract_hop(front, state, samples, out)], KaldiCepstra().push
    mine, kaldi = side_by_side(*(partial(back_to_back, push) for push in pushes))
    yield Row("features by hop", mine, "µs", "≥ 2x", "kaldi-native-fbank, without deltas", kaldi)

    mine, kaldi, librosa = side_by_side(
        partial(seconds, lambda: features_of(front, minute)),
        partial(seconds, lambda: with_deltas(np.array(KaldiCepstra().push(minute)))),
        partial(seconds, lambda: with_deltas(librosa_cepstra(minute, filters))),
    )
    best, peer = min((kaldi, "kaldi-native-fbank"), (librosa, "librosa"))
    yield Row("features in bulk, for each frame", 1e6 * mine / 6000, "µs", "≥ 2x", peer, 1e6 * best / 6000)
