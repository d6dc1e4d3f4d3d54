import os
from pathlib import Path

import pytest
from hypothesis import settings

import rtinv
from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_SAMPLE
from tests.support import free_port

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    return rtinv.load()


@pytest.fixture(scope="session")
def speech():
    """The bundled sample, at 16 kHz."""
    return read_audio(BUNDLED_SAMPLE)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("RTINV_DATA", "unset"))
    if not folder.is_dir():
        pytest.skip("needs the data folder that RTINV_DATA names")
    return folder


@pytest.fixture
def address():
    return f"tcp://127.0.0.1:{free_port()}"
