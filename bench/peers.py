"""What a user would otherwise run. Each stream's `push` gives contours.

None has rtinv's walls or input checks. No library computes its periodicities, so the peers get zeros for nothing.
"""

from itertools import pairwise

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import soxr
import torch

from bench.onnx_peer import OnnxStep, cepstral_standard, deltas
from rtinv.audio.resample import resampled
from rtinv.features.mfcc import CEPSTRA, features_of
from rtinv.features.spectrum import BANDS, FFT_SIZE, WINDOW
from rtinv.model import Model
from rtinv.units import HOP, RATE
from rtinv_trainer.network import Chunking, Network

_DCT = librosa.feature.mfcc(S=np.eye(BANDS, dtype=np.float32), n_mfcc=BANDS)


class KaldiCepstra:
    def __init__(self, cepstra: int = CEPSTRA) -> None:
        options = kaldi.MfccOptions()
        options.frame_opts.dither, options.frame_opts.window_type = 0, "hann"
        options.mel_opts.num_bins, options.num_ceps, options.use_energy = BANDS, cepstra, False
        self._mfcc, self._taken = kaldi.OnlineMfcc(options), 0

    def push(self, samples: np.ndarray) -> list[np.ndarray]:
        self._mfcc.accept_waveform(RATE, memoryview(samples))  # the quickest form for its bindings to read
        taken, self._taken = self._taken, self._mfcc.num_frames_ready
        return [self._mfcc.get_frame(frame) for frame in range(taken, self._taken)]


def librosa_cepstra(
    samples: np.ndarray, filters: np.ndarray, cepstra: int = CEPSTRA, center: bool = True
) -> np.ndarray:
    spectra = librosa.stft(samples, n_fft=FFT_SIZE, win_length=WINDOW, hop_length=HOP, center=center)
    return (_DCT[:cepstra] @ librosa.power_to_db(filters @ (spectra.real**2 + spectra.imag**2), top_db=None)).T


def with_deltas(cepstra: np.ndarray) -> np.ndarray:
    padded = np.pad(cepstra, ((1, 1), (0, 0)), "edge")
    return np.hstack([padded[:-2], padded[1:-1], padded[2:]]) @ deltas(cepstra.shape[1])


def _standardised(model: Model, features: np.ndarray) -> torch.Tensor:
    """(1, frames, features), from the cepstra with their deltas."""
    (mean, sd), padded = cepstral_standard(model), np.zeros((1, len(features), model.description.features), np.float32)
    padded[..., : len(mean)] = (features - mean) / sd
    return torch.from_numpy(padded)


class OnnxStream:
    def __init__(self, model: Model, rate: int, lookahead: int) -> None:
        self._step, self._cepstra = OnnxStep(model, 1, lookahead), KaldiCepstra(model.description.cepstra)
        self._resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, 1, quality="LQ")

    def push(self, samples: np.ndarray) -> list[np.ndarray]:
        contours = []
        for cepstrum in self._cepstra.push(self._resampler.resample_chunk(samples) if self._resampler else samples):
            self._step.cepstra[0, 0] = cepstrum
            contours.append(self._step())
        return contours


def check_onnx_step(model: Model, samples: np.ndarray) -> None:
    """Given rtinv's features, the peer must give rtinv's contours, or it is not doing the same work."""
    (mean, sd), cepstra = cepstral_standard(model), model.description.cepstra
    step, theirs = OnnxStep(model, 1, 2), []
    for features, later in pairwise(features_of(model.engine.front, resampled(samples, RATE))):
        step.cepstra[0, 0] = (later[: len(mean)] * sd + mean)[:cepstra]
        if model.description.periodicity:
            step.inputs["periodicities"][0] = features[len(mean) :]
        theirs.append(step()[0, 0, :100])
    ours = model.invert(samples, rate=RATE, lookahead_ms=20).tongue.reshape(-1, 100)
    ours, theirs = ours[100:-3], np.array(theirs[102:])  # it starts differently, and is two frames behind
    if np.std(ours - theirs) > 0.25 * np.std(ours - ours.mean(0)):
        raise SystemExit("the ONNX peer does not compute the same contours")


class TorchStream:
    """For hops of 10 ms and 20 ms of lookahead."""

    def __init__(self, model: Model) -> None:
        self._network, self._model = Network.of(model).eval(), model
        self._samples, self._deltas = np.zeros(FFT_SIZE, np.float32), deltas(model.description.cepstra)
        self._cepstra = np.zeros((3, model.description.cepstra), np.float32)
        shape = model.description.network
        self._heard, self._forward1 = torch.zeros(1, 3, shape.input), torch.zeros(1, 3, shape.forward)
        self._carry1 = self._carry2 = None

    @torch.inference_mode()
    def push(self, samples: np.ndarray) -> np.ndarray:
        network, tensors = self._network, self._model.tensors
        self._samples = np.r_[self._samples[HOP:], samples]
        newest = librosa_cepstra(self._samples, tensors["mel_filters"], self._cepstra.shape[1], center=False)
        self._cepstra = np.r_[self._cepstra[1:], newest]
        heard = network.take_in(_standardised(self._model, self._cepstra.reshape(1, -1) @ self._deltas))
        forward1, self._carry1 = network.forward1(heard, self._carry1)
        # Newest frame first, as the backward layers want.
        self._heard = torch.cat([heard, self._heard[:, :2]], 1)
        self._forward1 = torch.cat([forward1, self._forward1[:, :2]], 1)
        layer1 = torch.cat([self._forward1, network.backward1(self._heard)[0]], 2)
        forward2, self._carry2 = network.forward2(layer1[:, 2:], self._carry2)
        hidden = torch.cat([forward2, network.backward2(layer1)[0][:, 2:]], 2)
        for layer in network.dense:
            hidden = layer(hidden).relu()
        return network.decode(network.contour(hidden)).numpy()


class WholeSound:
    """Full context, up to 30 s at a time, with librosa's features, which in bulk are faster than Kaldi's."""

    def __init__(self, model: Model, frames: int) -> None:
        self._chunk, self._model = min(frames, 3000), model
        self._step = OnnxStep(model, self._chunk, 0 if frames <= 3000 else 200)
        self._network = Network.of(model).eval()

    def _chunks(self, samples: np.ndarray) -> list[np.ndarray]:
        pieces = np.split(samples, range(self._chunk * HOP, len(samples), self._chunk * HOP))
        filters, cepstra = self._model.tensors["mel_filters"], self._model.description.cepstra
        return [librosa_cepstra(piece, filters, cepstra)[: self._chunk] for piece in pieces]

    def by_onnx(self, samples: np.ndarray) -> np.ndarray:
        contours = []
        for cepstra in self._chunks(samples):
            self._step.cepstra[: len(cepstra), 0] = cepstra
            contours.append(self._step())
        return np.concatenate(contours)

    @torch.inference_mode()
    def by_torch(self, samples: np.ndarray) -> np.ndarray:
        """With no lookahead between chunks, which spares it some work."""
        contours, carry = [], (None, None)
        for cepstra in self._chunks(samples):
            features = _standardised(self._model, with_deltas(cepstra))
            outputs = self._network(features, Chunking(len(cepstra), 0), carry=carry)
            contours, carry = [*contours, outputs.contour[0].numpy()], outputs.carry
        return np.concatenate(contours)
