import os
import time
from threading import Event, Thread

import numpy as np
import pytest

from rtinv import Frames
from rtinv.audio.pipe import Pipe
from rtinv.audio.source import Block
from rtinv.clock import SampleClock, now
from rtinv.live import LiveRun
from tests.support import assert_same_frames


class Script:
    """A source that gives these stretches of a sound at once, dated as if the whole had begun at `start`."""

    name, rate, lead_in_s = "script", 16000, 0.0

    def __init__(self, sound, stretches, start):
        self.sound, self.stretches, self.start = sound, stretches, start

    def blocks(self, stop):
        for first, last in self.stretches:
            yield Block(self.sound[first:last], first, self.start + first / self.rate)


class Collector(list):
    send = list.append


def play(model, sound, stretches, started_s_ago=0, muted=False):
    live, sink = LiveRun(model, Script(sound, stretches, 0)), Collector()
    live.muted = lambda: muted
    live.source.start = now() - started_s_ago + (0 if started_s_ago else 60)
    live.run([sink], Event())
    return Frames.join(sink), live


def test_frames_are_dated_by_their_sound(model, speech):
    frames, live = play(model, speech, [(0, 777), (777, len(speech))])
    assert_same_frames(frames, model.invert(speech, rate=16000, lookahead_ms=20))
    np.testing.assert_allclose(frames.captured - live.source.start, frames.time, atol=1e-5)


def test_a_short_loss_is_bridged_with_silence(model, speech):
    frames, live = play(model, speech, [(0, 8000), (8500, len(speech))])
    bridged = np.r_[speech[:8000], np.zeros(500), speech[8500:]]
    assert_same_frames(frames, model.invert(bridged, rate=16000, lookahead_ms=20))
    assert live.meters.lost_samples == 500


def test_a_long_loss_shows_in_seq_and_time_stays_true(model, speech):
    frames, live = play(model, speech, [(0, 8000), (40_050, len(speech))])
    whole = model.invert(speech, rate=16000, lookahead_ms=20)
    assert frames.seq.tolist() == [*range(46), *range(250, len(whole))]
    np.testing.assert_allclose(frames.level[50:], whole.level[254:], atol=0.5)
    assert live.meters.lost_samples == 32_050


def test_a_muted_run_hears_silence(model, speech):
    frames, _ = play(model, speech, [(0, len(speech))], muted=True)
    assert_same_frames(frames, model.invert(0 * speech, rate=16000, lookahead_ms=20))


def test_a_run_that_is_behind_skips_to_the_present(model, speech):
    seconds = [(start, start + 16000) for start in range(0, 64000, 16000)]
    frames, _ = play(model, speech, seconds, started_s_ago=3.1)
    assert frames.seq[0] == 300


def test_a_pause_of_a_pipes_writer_loses_nothing(model, speech):
    reading, writing = os.pipe()
    live, sink = LiveRun(model, Pipe(reading, rate=16000, pcm_format="f32le")), Collector()

    def write():
        os.write(writing, speech[:1600].tobytes())
        time.sleep(1.5)
        os.write(writing, speech[1600:3200].tobytes())
        os.close(writing)

    Thread(target=write).start()
    live.run([sink], Event(), bound_at=0)
    os.close(reading)
    assert_same_frames(Frames.join(sink), model.invert(speech[:3200], rate=16000, lookahead_ms=20))


@pytest.mark.parametrize(("gain", "clips"), [(1, False), (2, True)])
def test_clipping_is_noticed_on_one_channel_of_two(model, speech, gain, clips):
    sound = np.c_[0 * speech, np.clip(gain * speech / abs(speech).max(), -1, 1)]
    _, live = play(model, sound, [(start, start + 120) for start in range(0, len(sound) - 120, 120)])
    assert (live.meters.clipped_at > 0) == clips


@pytest.mark.parametrize("drift", [-2e-4, 0, 2e-4])
def test_the_sample_clock_ignores_jitter_and_follows_drift(drift):
    clock, rng = SampleClock(48_000), np.random.default_rng(0)
    for position in range(0, 48_000 * 120, 480):
        true_time = 1000 + position / 48_000 * (1 + drift)
        clock.observe(position, true_time + rng.exponential(0.003))
        assert position < 48_000 or abs(clock.time_of(position) - true_time) < 0.001
