"""Options and behaviour that several commands share."""

import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from threading import Event

from rtinv.wire import DEFAULT_ADDRESS


def add_model_options(parser: ArgumentParser, default_lookahead: str = "the model's own") -> None:
    parser.add_argument("--model", type=Path, metavar="M", help="a model file (default: the bundled one)")
    parser.add_argument(
        "--lookahead",
        type=float,
        metavar="MS",
        help=f"later sound that a frame waits for (default: {default_lookahead})",
    )
    parser.add_argument("--chunk", type=float, metavar="MS", help="sound computed at a time (default: 10)")


def add_channel_option(parser: ArgumentParser) -> None:
    parser.add_argument("--channel", type=int, metavar="N", help="use this channel alone, from 1 (default: mix them)")


def add_publish_option(parser: ArgumentParser) -> None:
    parser.add_argument("--publish", default=DEFAULT_ADDRESS, metavar="ADDR", help="(default: %(default)s)")
    parser.add_argument(
        "--no-curve", dest="curve", action="store_false", help="publish beyond this machine with no encryption or key"
    )


def add_training_device_option(parser: ArgumentParser, default: str | None = None) -> None:
    meaning = f"(default: {default or 'the best there is'})"
    parser.add_argument("--device", choices=["cpu", "cuda", "mps"], default=default, help=meaning)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def say(message: str) -> None:
    """Tell the user, and keep standard output for results."""
    print(message, file=sys.stderr, flush=True)


def announcing_compilation() -> AbstractContextManager[None]:
    from rtinv.compiled import on_compile  # a batch's first process has no other use for Numba

    return on_compile(lambda: say("Compiling for this processor; only a first run waits for this..."))


@contextmanager
def terminating_as_interrupt() -> Iterator[None]:
    """SIGTERM, which a job queue sends, then unwinds and cleans up as Ctrl-C does."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def stop_on_interrupt() -> Iterator[Event]:
    """An event that Ctrl-C or SIGTERM sets, so that a run ends between frames. A second signal acts as usual."""
    stop = Event()
    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def request_stop(*_: object) -> None:
        restore()
        stop.set()

    for number in previous:
        signal.signal(number, request_stop)
    try:
        yield stop
    finally:
        restore()
