"""`rtinv.features` for one hop, as tensor operations."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtinv.audio import resample
from rtinv.features import loudness, mfcc, periodicity, spectrum
from rtinv.features.periodicity import LONGEST_PERIOD, PAST, SHORTEST_PERIOD, STRIDE
from rtinv.features.spectrum import BINS, FFT_SIZE, WINDOW
from rtinv.model import Model
from rtinv.units import HOP, RATE
from rtinv_trainer.export.state import Shapes, State, pushed

_CEPSTRUM_STEPS = 1  # from a frame's own hop until its window has filled
_DELTA_STEPS = _CEPSTRUM_STEPS + 1


def constant(values: np.ndarray) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values, dtype=torch.float32), requires_grad=False)


class Features(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        description = self._description = model.description
        self.delay_steps = _DELTA_STEPS + (description.context - 1) // 2
        self.shapes: Shapes = {
            "dc": (),
            "samples": (PAST + WINDOW // 2 + (_CEPSTRUM_STEPS + 1) * HOP,),
            "recent": (loudness.SUSTAIN_FRAMES,),
            "peaks": (loudness.SLOTS,),
            "remembered": (),
            "fading": (),
            "frame_in_slot": (),
            "room_db": (),
            "cepstra": (3, description.cepstra),
            "context": (description.context, description.features),
        }
        # The DC blocker's recursion, unrolled: how far the offset has moved before each sample, and after the last.
        leak, lag = 2 * np.pi * resample.DC_CORNER_HZ / RATE, np.arange(HOP + 1)[:, None] - np.arange(HOP) - 1
        self.dc_gained = constant(leak * (1 - leak) ** lag * (lag >= 0))
        # A matrix, since runtimes for tablets and games seldom have ONNX's DFT.
        angles = 2 * np.pi / FFT_SIZE * np.outer(np.arange(BINS), np.arange(WINDOW))
        self.fourier = constant(np.vstack([np.cos(angles), np.sin(angles)]))
        self.hann, self.dct = constant(spectrum.HANN), constant(mfcc.DCT[: description.cepstra])
        self.filters, self.mean, self.sd = (
            constant(model.tensors[name]) for name in ("mel_filters", "feature_mean", "feature_sd")
        )

    def forward(self, samples: Tensor, state: State, age: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the frame `delay_steps` ago, and the newest speech by level. `age` counts earlier steps."""
        state["samples"] = torch.cat([state["samples"][HOP:], self._without_dc(samples, state, age == 0)])
        sound, analysing = state["samples"][: PAST + WINDOW], age >= _CEPSTRUM_STEPS
        window = sound[PAST:] * self.hann
        bins = self.fourier @ window
        mel, floor = self._in_bands(bins, bins), torch.tensor(float(mfcc.LEAST_POWER))
        if self._description.relative_level:
            reference, fading = _voice_powers(mel[mfcc.RUMBLE_BANDS :].sum(), state, analysing)
            floor = float(mfcc.RELATIVE_FLOOR) * fading
        periodicities = self._periodicities(sound, bins, mel, floor) if self._description.periodicity else []
        if self._description.relative_level:
            mel = (mel + floor) / reference
        state["cepstra"] = pushed(state["cepstra"], self.dct @ _decibels(mel), age <= _CEPSTRUM_STEPS)

        before, now, after = state["cepstra"]
        features = (
            torch.cat([now, (after - before) / 2, after - 2 * now + before, *periodicities]) - self.mean
        ) / self.sd
        state["context"] = pushed(state["context"], features, age <= _DELTA_STEPS)
        level_db = _decibels(window.square().sum() / float(spectrum.HANN_ENERGY))
        return state["context"].reshape(-1), _speech_by_level(level_db, state, analysing)

    def _in_bands(self, bins: Tensor, other_bins: Tensor) -> Tensor:
        return self.filters @ (bins * other_bins).reshape(2, BINS).sum(0)

    def _periodicities(self, sound: Tensor, bins: Tensor, mel: Tensor, floor: Tensor) -> list[Tensor]:
        period, floor = _pitch_period(sound), float(periodicity.FLOOR_RATIO) * floor
        earlier = self.fourier @ (sound.index_select(0, PAST - period + torch.arange(WINDOW)) * self.hann)
        cross = self._in_bands(bins, earlier)
        power = (mel + floor).sqrt() * (self._in_bands(earlier, earlier) + floor).sqrt()
        overall = (cross.sum() / power.sum())[None]
        return [cross / power, overall, overall * (period / periodicity.MIDDLE_PERIOD).log()]

    def _without_dc(self, samples: Tensor, state: State, first: Tensor) -> Tensor:
        sound = samples.abs() < resample.LOUDEST
        dc = torch.where(first & sound[0], samples[0], state["dc"])
        samples = torch.where(sound, samples - dc, 0.0)
        drift = self.dc_gained @ samples
        state["dc"] = dc + drift[HOP]
        return torch.where(sound, samples - drift[:HOP], 0.0)


def _decibels(power: Tensor) -> Tensor:
    return float(mfcc.DB) * power.clamp(min=float(mfcc.LEAST_POWER)).log()


def _pitch_period(sound: Tensor) -> Tensor:
    sound = sound[1:] - float(periodicity.EMPHASIS) * sound[:-1]
    window, starts = sound[LONGEST_PERIOD::STRIDE], LONGEST_PERIOD - SHORTEST_PERIOD + 1

    def along(values: Tensor, weights: Tensor) -> Tensor:
        return functional.conv1d(values[None, None], weights[None, None], dilation=STRIDE)[0, 0]

    norms = along(sound.square(), torch.ones_like(window)).clamp(min=float(periodicity.LEAST_ENERGY)).sqrt()
    correlations = (along(sound, window) / norms / norms[LONGEST_PERIOD])[:starts]
    return LONGEST_PERIOD - (correlations + float(periodicity.PERIOD_COST) * torch.arange(starts)).argmax()


def _voice_powers(power: Tensor, state: State, analysing: Tensor) -> tuple[Tensor, Tensor]:
    state["recent"] = pushed(state["recent"], power * analysing)
    sustained, peaks, frame = state["recent"].min(), state["peaks"], state["frame_in_slot"]
    state["remembered"] = torch.where(frame == 0, peaks.topk(loudness.REPEATS).values[-1], state["remembered"])
    raised = torch.cat([peaks[:-1], torch.maximum(peaks[-1:], sustained)])
    state["peaks"] = torch.where(frame == 0, pushed(peaks, sustained), raised)
    state["frame_in_slot"] = torch.where(frame == loudness.SLOT_FRAMES - 1, 0.0, frame + analysing)
    loudest = torch.maximum(state["peaks"][-loudness.FRESH_SLOTS :].max(), state["remembered"])
    present = torch.maximum(sustained, power / loudness.HEADROOM).clamp(min=loudness.SILENCE)
    reference, faded = torch.maximum(loudest, present), torch.maximum(present, loudness.FADE * state["fading"])
    fading = faded.clamp(loudness.DEEPEST_FADE * reference, reference)
    state["fading"] = fading * analysing
    return reference, fading


def _speech_by_level(level_db: Tensor, state: State, analysing: Tensor) -> Tensor:
    room_db = torch.minimum(state["room_db"] + loudness.ROOM_RISE_DB, level_db.clamp(min=loudness.QUIETEST_ROOM_DB))
    state["room_db"] = room_db * analysing
    threshold_db = (room_db + loudness.ABOVE_ROOM_DB).clamp(max=loudness.SURELY_SPEECH_DB)
    return torch.sigmoid((level_db - threshold_db) / 2)
