import io
import pickle
import shutil
import signal
from contextlib import closing
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from rtinv import RtinvError
from rtinv.audio.playback import Playback
from rtinv.outputs.hdf5 import write_hdf5
from rtinv.outputs.recorder import Recorder
from rtinv.outputs.scribe import write_batches
from tests.web.serving import eventually


@pytest.fixture(scope="module")
def frames(model, speech):
    return model.invert(speech, rate=16000)


def test_lost_sound_is_stored_as_silence_so_that_time_stays_true(model, speech, frames, tmp_path):
    with closing(Recorder(tmp_path / "take.h5", model, 16000)) as recorder:
        for start, stop in ((0, 10), (10, 50), (300, 400)):
            recorder.hear(speech[160 * start : 160 * stop], 160 * start)
            recorder.send(frames[start:stop])
    with h5py.File(tmp_path / "take.h5") as file:
        np.testing.assert_array_equal(file["audio"], np.r_[speech[:8000], np.zeros(40_000), speech[48_000:64_000]])
        np.testing.assert_array_equal(file["time"], np.r_[frames.time[:50], frames.time[300:400]])


def test_a_stalled_disk_is_reported_holds_nothing_up_and_loses_nothing(model, frames, tmp_path, caplog):
    sent = []

    def send_until_warned():
        recorder.send(frames[:50])
        sent.append(50)
        return "the disk is slow" in caplog.text

    with closing(Recorder(tmp_path / "take.h5", model, 16000)) as recorder:
        recorder.scribe.send_signal(signal.SIGSTOP)
        try:
            eventually(send_until_warned)
        finally:
            recorder.scribe.send_signal(signal.SIGCONT)
    with h5py.File(tmp_path / "take.h5") as file:
        assert (len(file["tongue"]), recorder.failure) == (sum(sent), None)


def test_writing_stops_short_of_a_full_disk(tmp_path, monkeypatch):
    free_bytes = iter([1 << 30, 1 << 20])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free_bytes)))
    batches = io.BytesIO(pickle.dumps({}) + 2 * pickle.dumps(([], {"time": np.zeros(5)})))
    with h5py.File(tmp_path / "take.h5", "w") as file:
        with pytest.raises(OSError, match="the disk is full"):
            write_batches(tmp_path / "take.h5", file, batches)
        assert len(file["time"]) == 5


def test_a_file_is_never_overwritten(model, tmp_path):
    (tmp_path / "take.h5").write_text("earlier")
    with pytest.raises(RtinvError, match="exists already"):
        Recorder(tmp_path / "take.h5", model, 16000)
    assert (tmp_path / "take.h5").read_text() == "earlier"


def test_contours_alone_cannot_be_replayed(model, frames, tmp_path):
    write_hdf5(tmp_path / "take.h5", model, [frames])
    with pytest.raises(RtinvError, match="holds no sound"):
        Playback(tmp_path / "take.h5")
