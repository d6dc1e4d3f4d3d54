import numpy as np
import pytest

from rtinv.model import BUNDLED_SAMPLE
from rtinv_synth.fit import fit
from rtinv_synth.movies import open_movie
from tests.synth.support import FPS, speaker


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    speaker().scan.write(folder / "volumes")
    np.save(folder / "movie.npy", speaker().movie)
    return folder


@pytest.fixture(scope="session")
def movie(scans):
    return open_movie(scans / "movie.npy", audio=BUNDLED_SAMPLE, fps=FPS)


@pytest.fixture(scope="session")
def fitted(movie, scans):
    return fit([movie], scans / "volumes")
