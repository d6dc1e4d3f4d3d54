"""A model's contours in float torch: what the int8 engine is measured against."""

import numpy as np
import torch

from rtinv.audio.resample import resampled
from rtinv.features.mfcc import features_of
from rtinv.model import Model
from rtinv.network.walls import confined
from rtinv_trainer.network import Chunking, Network


@torch.inference_mode()
def float_contours(model: Model, samples: np.ndarray, rate: int, chunking: Chunking) -> np.ndarray:
    """(frames, points, 2) in mm, all parts end to end."""
    features = features_of(model.engine.front, resampled(samples, rate))
    standardised = Network.of(model).eval()(torch.tensor(features)[None], chunking).contour[0].numpy()
    contours = standardised.reshape(len(features), -1, 2) * model.tensors["contour_sd"] + model.tensors["contour_mean"]
    return confined(model.engine.walls, contours)
