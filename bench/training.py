"""The time to learn from one frame, beside plain `nn.LSTM` on padded whole utterances."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn

from bench.report import Row, side_by_side
from bench.variants import BY_TEXT, corpus_of
from rtinv.features.mfcc import CEPSTRA
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.fitting.course import Batch, Course
from rtinv_trainer.fitting.fit import Plan, prepared
from rtinv_trainer.fitting.published import WHOLE_SENTENCE
from rtinv_trainer.fitting.team import Team
from rtinv_trainer.network import Chunking, Network
from rtinv_trainer.recipes import load_recipe
from rtinv_trainer.training import Training

_CPU = Team(torch.device("cpu"))
_BATCH, _STEPS = 10, 3


class Plain(nn.Module):
    """The published network as anyone would write it."""

    def __init__(self, coordinates: int) -> None:
        super().__init__()
        self.input = nn.Sequential(nn.Linear(3 * CEPSTRA, 300), nn.ReLU())
        self.lstm = nn.LSTM(300, 300, 2, batch_first=True, bidirectional=True)
        dense = [nn.Linear(600, 300), nn.ReLU(), nn.Linear(300, 300), nn.ReLU()]
        self.output = nn.Sequential(*dense, nn.Linear(300, coordinates))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.lstm(self.input(features))[0])


def plain_step(course: Course, coordinates: int) -> Callable[[], int]:
    """Its features are computed beforehand. A step returns the real frames that it learned from."""
    examples = [course.material.sentence(span) for span in sentences_of(course.material.sets.train)]
    network, rng = Plain(coordinates), np.random.default_rng(0)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def step() -> int:
        batch = Batch.of([examples[index] for index in rng.choice(len(examples), _BATCH, replace=False)], _CPU.device)
        optimiser.zero_grad()
        (network(batch.features) - batch.target)[~batch.target.isnan()].square().mean().backward()
        optimiser.step()
        return int(batch.lengths.sum())

    return step


def own_step(network: Network, course: Course, training: Training, chunking: Chunking) -> int:
    batch = Batch.of([make() for make in course.lesson(training.step).examples], _CPU.device)
    training.learn(course.losses(network(batch.features, chunking, batch.lengths), batch, _CPU))
    return int(batch.lengths.sum())


def microseconds_a_frame(step: Callable[[], int]) -> float:
    started = time.process_time()
    frames = sum(step() for _ in range(_STEPS))
    return 1e6 * (time.process_time() - started) / frames


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder, corpus_of("CXY", Path(folder)) as corpus:
        whole, live, peer = side_by_side(*_trials(corpus, Path(folder)), rounds=3)
    yield Row("Training `paper-st-1`, a frame", whole, "µs", "≥ 1x", "plain nn.LSTM", peer)
    yield Row("The same in 10 ms chunks with 20 ms of lookahead", live, "µs", "≥ 0.45x", "plain nn.LSTM", peer)


def _trials(corpus: Corpus, folder: Path) -> Iterator[Callable[[], float]]:
    for chunking in (WHOLE_SENTENCE, Chunking(1, 2)):
        _, network, course = prepared(corpus, Plan(load_recipe("paper-st-1"), BY_TEXT))
        training = Training(network, course.optimisers(network), folder / "unsaved.pt")
        yield partial(microseconds_a_frame, partial(own_step, network, course, training, chunking))
    yield partial(microseconds_a_frame, plain_step(course, 2 * corpus.parts["tongue"]))
