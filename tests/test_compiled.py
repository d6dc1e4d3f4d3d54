import os
import shutil
import subprocess
import sys
from pathlib import Path

import rtinv


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(Path(rtinv.__file__).parent, tmp_path / "rtinv", ignore=shutil.ignore_patterns("__pycache__"))
    # Files where the folders would be stop even root.
    (tmp_path / "rtinv/audio/__pycache__").touch()
    (tmp_path / "home").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    program = "from rtinv.audio.resample import resampled; print(len(resampled([0.0] * 480, 48000)))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=os.environ | nowhere) == b"160\n"
    assert not list(tmp_path.rglob("*.nbi"))


def test_cached_kernels_give_the_bits_that_fresh_ones_do(tmp_path):
    program = (
        "import sys, numpy, rtinv;"
        "sound = numpy.sin(numpy.arange(48000) ** 1.5 / 900) + numpy.random.default_rng(0).normal(0, 0.1, 48000);"
        "sys.stdout.buffer.write(rtinv.load().invert(sound, rate=44100, lookahead_ms=20).points.tobytes())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    fresh, cached = (subprocess.check_output([sys.executable, "-c", program], env=environment) for _ in range(2))
    assert len(fresh) > 10_000 and fresh == cached
