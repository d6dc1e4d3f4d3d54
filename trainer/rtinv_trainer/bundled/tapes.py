"""Scenes of one length, end to end, which other processes make ahead."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from rtinv_trainer.bundled.scenes import LONG_SCENE_FRAMES

TAPE_FRAMES = LONG_SCENE_FRAMES
Columns = dict[str, np.ndarray]  # each (frames, ...)


class Heard(NamedTuple):
    """A scene."""

    features: np.ndarray  # (frames, networks, width): each may hear it in its own way
    labels: Columns
    follows: bool  # whether the first network comes to it from another scene, with no fresh start

    def columns(self) -> Columns:
        """The labels, the `features`, and whether each network `remembers` the frame before."""
        remembers = np.ones(self.features.shape[:2], bool)
        remembers[0], remembers[0, 0] = False, self.follows
        return self.labels | {"features": self.features.astype(np.float16), "remembers": remembers}


class Tape(NamedTuple):
    scene_frames: int
    columns: Columns


@dataclass
class Tapes(IterableDataset):
    draw: Callable[[Generator, int], Heard]  # a scene of so many frames
    shares: Mapping[int, float]  # of the tapes, by the frames of their scenes
    seed: int

    def __iter__(self) -> Iterator[Tape]:
        worker = get_worker_info()
        rng = np.random.default_rng([self.seed, worker.id if worker else 0])
        while True:
            frames = int(rng.choice(list(self.shares), p=list(self.shares.values())))
            scenes = [self.draw(rng, frames).columns() for _ in range(TAPE_FRAMES // frames)]
            yield Tape(frames, {name: np.concatenate([scene[name] for scene in scenes]) for name in scenes[0]})

    def made_ahead(self, workers: int) -> Iterator[Tape]:
        """The workers are spawned, since a forked one could hang on PyAV's threads."""
        loader = DataLoader(
            self, None, num_workers=workers, collate_fn=Tape._make, prefetch_factor=16, multiprocessing_context="spawn"
        )
        return iter(loader)
