import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

import msgspec

from rtinv.clock import now
from rtinv.frames import Frames
from rtinv.subscriber import subscribe
from rtinv.wire import DEFAULT_ADDRESS, Message

_ABOUT_DELAY = "In each delay, a microphone's part is as it reports; that of a device behind a pipe is unknown."


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("address", nargs="?", default=DEFAULT_ADDRESS, metavar="ADDR", help="(default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print each whole frame as a line of JSON")
    parser.add_argument("--timeout", type=float, metavar="S", help="end after this long without a frame")
    parser.add_argument("--key", metavar="KEY", help="the key that an engine on another machine printed")


def run(arguments: Namespace) -> None:
    subscription = subscribe(arguments.address, timeout_s=arguments.timeout, key=arguments.key)
    if not arguments.json:  # the wire does not say what the source is
        print(_ABOUT_DELAY, file=sys.stderr)
    with suppress(KeyboardInterrupt), subscription:
        for message, frame in iter(subscription.receive, None):
            print(json.dumps(_fields(message, frame)) if arguments.json else _summary(message, frame), flush=True)


def _fields(message: Message, frame: Frames) -> dict[str, Any]:
    fields = msgspec.structs.asdict(message)
    fields["parts"] = {name: points[0].astype(float).round(3).tolist() for name, points in frame.parts.items()}
    fields["weights"] = None if frame.weights is None else frame.weights[0].tolist()
    fields["practice"] = msgspec.to_builtins(message.practice)
    return fields


def _summary(message: Message, frame: Frames) -> str:
    name, points = next(iter(frame.parts.items()))
    x, y = points[0, points[0, :, 1].argmax()]
    delay = "" if message.captured is None else f"  {1000 * (now() - message.captured):5.1f} ms, sound to here"
    practice = (
        f"  {message.practice.distance:4.1f} mm from the target: {message.practice.hint}" if message.practice else ""
    )
    return (
        f"{message.seq:6}  {message.time:7.2f} s  {message.level:4.0f} dB  speech {message.speech:.2f}"
        f"  {message.phone or '':4}  top of {name} ({x:5.1f}, {y:5.1f}) mm{delay}{practice}"
    )
