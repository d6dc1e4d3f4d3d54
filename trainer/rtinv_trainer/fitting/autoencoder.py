"""Trains a network's decoder beforehand, as half of a contour autoencoder."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from rtinv.network.shape import Shape
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.fitting.course import Material
from rtinv_trainer.network import Network

_MOST_FRAMES, _STEPS, _BATCH, _LEARNING_RATE = 100_000, 1500, 128, 3e-3


def train_decoder(network: Network, shape: Shape, material: Material) -> None:
    """The encoder mirrors the decoder, and is then thrown away. The decoder learns no more."""
    sentences, standard = sentences_of(material.sets.train), material.statistics.overall
    stride = 1 + sum(span.frames for span in sentences) // _MOST_FRAMES
    sample = np.concatenate([standard.applied(material.corpus.read(span).points[::stride]) for span in sentences])
    contours = torch.from_numpy(np.nan_to_num(sample))  # a masked point is at its mean

    widths = [contours.shape[1], *reversed(shape.decoder)]
    encoder = nn.Sequential(*(layer for sizes in pairwise(widths) for layer in (nn.Linear(*sizes), nn.ReLU())))[:-1]
    optimiser = torch.optim.Adam([*encoder.parameters(), *network.decoder.parameters()], _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    for chosen in torch.randint(len(contours), (_STEPS, _BATCH)):
        optimiser.zero_grad()
        nn.functional.mse_loss(network.decode(encoder(contours[chosen])), contours[chosen]).backward()
        optimiser.step()
        schedule.step()
    network.decoder.requires_grad_(False).zero_grad()
