"""What a user would otherwise run. Each stream's `push` gives contours; none has rtinv's walls or input checks."""

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import soxr
import torch

from bench.onnx_peer import OnnxStep, deltas
from rtinv.audio.resample import resampled
from rtinv.features.mfcc import BANDS, CEPSTRA, features_of
from rtinv.features.spectrum import FFT_SIZE, WINDOW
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
    """Given rtinv's cepstra, the peer must give rtinv's contours, or it is not doing the same work."""
    front = model.description.front_end(model.tensors | {"feature_mean": 0.0, "feature_sd": 1.0})
    step, theirs = OnnxStep(model, 1, 2), []
    for features in features_of(front, resampled(samples, RATE)):
        step.cepstra[0, 0] = features[: front.cepstra]
        theirs.append(step()[0, 0, :100])
    ours = model.invert(samples, rate=RATE, lookahead_ms=20).tongue.reshape(-1, 100)
    ours, theirs = ours[100:-3], np.array(theirs[103:])  # it starts differently, and is three frames behind
    if np.std(ours - theirs) > 0.25 * np.std(ours - ours.mean(0)):
        raise SystemExit("the ONNX peer does not compute the same contours")


class TorchStream:
    """For hops of 10 ms and 20 ms of lookahead."""

    def __init__(self, model: Model) -> None:
        self._network, self._tensors = Network.of(model).eval(), model.tensors
        self._samples, self._deltas = np.zeros(FFT_SIZE, np.float32), deltas(model.description.cepstra)
        self._cepstra = np.zeros((3, model.description.cepstra), np.float32)
        shape = model.description.network
        self._heard, self._forward1 = torch.zeros(1, 3, shape.input), torch.zeros(1, 3, shape.forward)
        self._carry1 = self._carry2 = None

    @torch.inference_mode()
    def push(self, samples: np.ndarray) -> np.ndarray:
        network, tensors = self._network, self._tensors
        self._samples = np.r_[self._samples[HOP:], samples]
        newest = librosa_cepstra(self._samples, tensors["mel_filters"], self._cepstra.shape[1], center=False)
        self._cepstra = np.r_[self._cepstra[1:], newest]
        features = (self._cepstra.ravel() @ self._deltas - tensors["feature_mean"]) / tensors["feature_sd"]
        heard = network.input(torch.tensor(features, dtype=torch.float32)[None, None]).relu()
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
        self._chunk, self._tensors = min(frames, 3000), model.tensors
        self._step = OnnxStep(model, self._chunk, 0 if frames <= 3000 else 200)
        self._network = Network.of(model).eval()

    def _chunks(self, samples: np.ndarray) -> list[np.ndarray]:
        pieces = np.split(samples, range(self._chunk * HOP, len(samples), self._chunk * HOP))
        return [
            librosa_cepstra(piece, self._tensors["mel_filters"], len(self._tensors["feature_sd"]) // 3)[: self._chunk]
            for piece in pieces
        ]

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
            features = (with_deltas(cepstra) - self._tensors["feature_mean"]) / self._tensors["feature_sd"]
            outputs = self._network(torch.tensor(features)[None], Chunking(len(features), 0), carry=carry)
            contours, carry = [*contours, outputs.contour[0].numpy()], outputs.carry
        return np.concatenate(contours)
