"""What `live` and `latency` share: the options that choose a source of sound."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtinv.audio.microphone import Microphone
from rtinv.audio.pipe import PCM_FORMATS, Pipe
from rtinv.audio.playback import Playback
from rtinv.audio.source import BLOCK_MS, Source
from rtinv.cli import common
from rtinv.units import RATE


def add_source_options(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--device", metavar="D", help="an input's number or part of its name (default: the system's)")
    source.add_argument(
        "--input", metavar="FILE|-", help="a file or recording to play in real time, or - for PCM on standard input"
    )
    common.add_channel_option(parser)
    parser.add_argument(
        "--block", type=float, metavar="MS", help=f"sound read at a time (default: {BLOCK_MS}, or the device's least)"
    )
    parser.add_argument(
        "--rate", type=common.positive, metavar="HZ", help=f"a device's (default: its own), or PCM's (default: {RATE})"
    )
    pcm = parser.add_argument_group("PCM on standard input")
    pcm.add_argument("--format", choices=PCM_FORMATS, default="s16le", help="(default: %(default)s)")
    pcm.add_argument("--channels", type=int, default=1, metavar="N", help="(default: %(default)s)")


def open_source(arguments: Namespace) -> Source:
    if arguments.input is None:
        return Microphone(arguments.device, rate=arguments.rate, block_ms=arguments.block, channel=arguments.channel)
    if arguments.input == "-":
        return Pipe(
            sys.stdin.fileno(),
            rate=arguments.rate or RATE,
            pcm_format=arguments.format,
            channels=arguments.channels,
            channel=arguments.channel,
        )
    block_ms = BLOCK_MS if arguments.block is None else arguments.block
    return Playback(Path(arguments.input), block_ms=block_ms, channel=arguments.channel)
