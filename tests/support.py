"""What several test files need."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import msgpack
import numpy as np
import zmq

RTINV = [sys.executable, "-m", "rtinv"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def run_rtinv(*words, **options):
    return subprocess.run([*RTINV, *map(str, words)], capture_output=True, encoding="utf-8", timeout=300, **options)


@contextmanager
def running_rtinv(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    with subprocess.Popen([*RTINV, *map(str, words)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def plain_subscriber(address):
    """A subscriber that knows nothing of rtinv. Yields a function: the next message, or None after so many seconds."""
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.linger = 0
        subscriber.subscribe(b"")
        subscriber.connect(address)
        yield lambda seconds=90: msgpack.unpackb(subscriber.recv()) if subscriber.poll(1000 * seconds) else None


def messages_until_exit(receive, process):
    messages = []
    while (message := receive(0.3)) or process.poll() is None:
        messages += [message] if message else []
    return messages + list(iter(lambda: receive(0.1), None))


def tongues_of(messages):
    return np.array([np.frombuffer(message["parts"]["tongue"], "<f4").reshape(-1, 2) for message in messages])


def rms(difference):
    return float(np.sqrt(np.mean(np.square(difference))))


def assert_same_frames(got, expected):
    assert got.parts.keys() == expected.parts.keys()
    for name, points in expected.parts.items():
        np.testing.assert_array_equal(got.parts[name], points)
    for name in ("seq", "time", "speech", "level", "phone"):
        np.testing.assert_array_equal(getattr(got, name), getattr(expected, name))


def untrained_model(description, speech, seed=0):
    """Random weights, large enough that the sound still moves the last layer."""
    import torch

    from rtinv.model import Model
    from rtinv_trainer.hearing import hearing_tensors, mel_filters
    from rtinv_trainer.network import Network

    torch.manual_seed(seed)
    network = Network(description)
    for name, weight in network.named_parameters():
        if weight.ndim == 2 and "_hh_" not in name:
            torch.nn.init.kaiming_normal_(weight)
    weights = network.tensors()
    hearing = hearing_tensors(mel_filters(), [speech], description)
    points = (sum(description.parts.values()), 2)
    scales = {"contour_mean": np.linspace(-60, 20, points[0] * 2).reshape(points), "contour_sd": np.ones(points)}
    return Model(description, weights | hearing | scales)
