"""Chooses the lookahead that a model streams with."""

from bisect import bisect_left
from collections.abc import Sequence

from rtinv.model import Model
from rtinv.stream import LONGEST_LOOKAHEAD_MS
from rtinv.units import FRAME_RATE, HOP_MS
from rtinv_trainer.corpus.file import Corpus, Take
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.evaluation.scores import Hearing, run_trial

TOLERATED_COST = 0.1
_MOST_FRAMES = 120 * FRAME_RATE


def smallest_lookahead_ms(model: Model, corpus: Corpus, takes: Sequence[Take]) -> int:
    """The least whose tongue error is within TOLERATED_COST of that with full context."""
    sentences = sentences_of(takes)
    sentences = sentences[:: 1 + sum(span.frames for span in sentences) // _MOST_FRAMES]
    limit = (1 + TOLERATED_COST) * run_trial(model, corpus, sentences, Hearing()).tongue.mean

    def suffices(lookahead_ms: int) -> bool:
        return run_trial(model, corpus, sentences, Hearing(lookahead_ms)).tongue.mean <= limit

    # Doubling first, since a trial's time grows with its lookahead.
    least = most = 0
    while most < LONGEST_LOOKAHEAD_MS and not suffices(most):
        least, most = most + HOP_MS, min(max(2 * most, HOP_MS), LONGEST_LOOKAHEAD_MS)
    return least + HOP_MS * bisect_left(range(least, most, HOP_MS), True, key=suffices)
