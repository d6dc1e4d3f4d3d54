"""The mean and SD of each coordinate, over all training takes or over a take's neighbours."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rtinv.errors import RtinvError
from rtinv_trainer.corpus.file import Corpus, Take

_LEAST_SD_MM = 0.05  # so that a point that never moves is not all noise


class Standard(NamedTuple):
    """Each (points, 2), in mm."""

    mean: np.ndarray
    sd: np.ndarray

    def applied(self, points: np.ndarray) -> np.ndarray:
        """(n, points, 2) in mm to (n, coordinates) in SDs."""
        return ((points - self.mean) / self.sd).reshape(len(points), -1).astype(np.float32)


class Statistics:
    """Of these takes' sentences."""

    def __init__(self, corpus: Corpus, takes: Sequence[Take]) -> None:
        self._moments = {
            take: np.sum([_moments(corpus.read(span).points) for span in take.sentences], axis=0) for take in takes
        }
        moments = np.sum(list(self._moments.values()), axis=0)
        if not moments[0].all():
            raise RtinvError(f"{corpus.path} has a point that is masked in every sentence to train on")
        self.overall = _standard(moments)

    def local(self, neighbours: int) -> dict[Take, Standard]:
        """For each take, over itself and so many of the same speaker on either side."""
        speakers, standards = defaultdict(list), {}
        for take in self._moments:
            speakers[take.speaker].append(take)
        for takes in speakers.values():
            moments = np.array([self._moments[take] for take in takes])
            for index, take in enumerate(takes):
                standards[take] = _standard(moments[max(index - neighbours, 0) : index + neighbours + 1].sum(0))
        return standards


def _moments(points: np.ndarray) -> np.ndarray:
    points = points.astype(float)
    return np.stack([(~np.isnan(points)).sum(0), np.nansum(points, 0), np.nansum(points**2, 0)])


def _standard(moments: np.ndarray) -> Standard:
    mean, square = moments[1:] / np.maximum(moments[0], 1)
    return Standard(mean, np.sqrt(np.maximum(square - mean**2, _LEAST_SD_MM**2)))


def phone_shapes(corpus: Corpus, takes: Sequence[Take]) -> dict[str, np.ndarray]:
    """The mean contours of each phone that these takes show."""
    sums = np.zeros((len(corpus.phones), 3, sum(corpus.parts.values()), 2))
    for take in takes if corpus.phones else ():
        excerpt = corpus.read(take.span)
        for phone in np.unique(excerpt.phone[excerpt.phone >= 0]):
            sums[phone] += _moments(excerpt.points[excerpt.phone == phone])
    return {phone: _standard(each).mean for phone, each in zip(corpus.phones, sums, strict=True) if each[0].all()}
