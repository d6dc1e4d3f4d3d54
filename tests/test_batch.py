import logging
import os
import signal
from dataclasses import dataclass

import pytest

from rtinv import RtinvError
from rtinv.batch.job import Job, Task
from rtinv.batch.plan import plan_jobs
from rtinv.batch.run import run_jobs
from rtinv.files import written_atomically


@dataclass(frozen=True)
class Treacherous(Task):
    def prepare(self):
        def work(job):
            with written_atomically(job.output, overwrite=True) as temporary:
                temporary.write_text(str(1 / len(job.source.suffix)))
                if job.source.suffix == ".deadly":
                    os.kill(os.getpid(), signal.SIGKILL)
            logging.getLogger("rtinv.work").warning("wrote %s", job.source.name)

        return work


def test_a_file_that_kills_its_worker_or_meets_a_bug_is_listed_and_the_rest_are_done(tmp_path):
    jobs = [Job(tmp_path / name, tmp_path / f"{name}.out") for name in ("a.deadly", "b", "c.good")]
    killing, faulty, good = run_jobs(Treacherous(), jobs)
    assert "a.deadly killed each worker" in killing.failure
    assert "ZeroDivisionError" in faulty.failure
    assert (good, [path.name for path in tmp_path.iterdir()]) == ((None, ("wrote c.good",)), ["c.good.out"])


def test_no_result_takes_the_place_of_an_input(tmp_path):
    for name in ("a.wav", "a.flac", "b.mp4"):
        (tmp_path / name).touch()
    with pytest.raises(RtinvError, match="would be overwritten"):
        plan_jobs([tmp_path / "b.mp4"], tmp_path, "mp4")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.wav.h5").hardlink_to(tmp_path / "a.flac")
    with pytest.raises(RtinvError, match="flac would be overwritten"):
        plan_jobs([tmp_path / "a.wav", tmp_path / "a.flac"], tmp_path / "out", "h5")
