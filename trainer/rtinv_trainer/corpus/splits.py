"""Divides a corpus into whole takes to train on, to validate with and to test."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from rtinv.errors import RtinvError
from rtinv.units import FRAME_RATE
from rtinv_trainer.corpus.file import Corpus, Span, Take
from rtinv_trainer.tables import folded

_HELD_OUT_SHARE = 0.1


class Split(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Patterns choose the takes of a set. A held-out set with none gets a random tenth."""

    by: Literal["recording", "speaker"] = "recording"
    train: Sequence[str] = ()
    validate: Sequence[str] = ()
    test: Sequence[str] = ()
    minutes: float | None = None  # the most to train on


class Sets(NamedTuple):
    train: list[Take]
    validate: list[Take]
    test: list[Take]


def sentences_of(takes: Sequence[Take]) -> list[Span]:
    return [sentence for take in takes for sentence in take.sentences]


def minutes_of(takes: Sequence[Take]) -> float:
    return sum(take.span.frames for take in takes) / FRAME_RATE / 60


def matching(corpus: Corpus, patterns: Sequence[str]) -> list[Take]:
    """The takes whose name, with or without its folders, fits one of these shell patterns in any letter case."""

    def fits(take: Take, pattern: str) -> bool:
        return any(fnmatchcase(folded(take.name), start + folded(pattern)) for start in ("", "*/"))

    for pattern in patterns:
        if not any(fits(take, pattern) for take in corpus.takes):
            raise RtinvError(f"no take of {corpus.path} fits {pattern!r}; the first is named {corpus.takes[0].name}")
    return [take for take in corpus.takes if any(fits(take, pattern) for pattern in patterns)]


def divided(corpus: Corpus, split: Split) -> Sets:
    """With fewer than three recordings there are none to spare, and a held-out set may be empty."""
    validate, test = matching(corpus, split.validate), matching(corpus, split.test)
    if both := set(validate) & set(test):
        raise RtinvError(f"{min(take.name for take in both)} fits both the validation and the test patterns")
    held_out = {*validate, *test}
    rest = [take for take in (matching(corpus, split.train) or corpus.takes) if take not in held_out]

    def group(take: Take) -> str:
        return take.speaker if split.by == "speaker" else take.name

    rng = np.random.default_rng(0)  # whatever the recipe's seed, so that models share their test set
    groups = rng.permutation(sorted({group(take) for take in rest})).tolist()
    count = max(1, round(_HELD_OUT_SHARE * len(groups)))
    for takes in (takes for takes in (test, validate) if not takes):
        if len(groups) > count:
            drawn, groups = set(groups[:count]), groups[count:]
            takes += [take for take in rest if group(take) in drawn]
        elif split.by == "speaker":
            raise RtinvError(f"{corpus.path} has too few speakers to hold any out; each needs a folder of their own")

    kept = set(groups)
    train = [take for take in rest if group(take) in kept]
    if split.minutes is not None:
        order = rng.permutation(len(train))
        fitting = np.cumsum([minutes_of([train[index]]) for index in order]) <= split.minutes
        train = [train[index] for index in sorted(order[fitting])]
    if not train:
        raise RtinvError(f"this split leaves no take of {corpus.path} to train on")
    return Sets(train, validate, test)
