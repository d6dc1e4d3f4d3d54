import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from rtinv.audio.microphone import Microphone
from rtinv.audio.pipe import PCM_FORMATS, Pipe
from rtinv.audio.playback import Playback
from rtinv.audio.source import BLOCK_MS, Source
from rtinv.cli import common
from rtinv.cli.status import status_line
from rtinv.live import LiveRun
from rtinv.model import load
from rtinv.outputs.zeromq import Publisher
from rtinv.units import HOP_MS, RATE


def configure(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--device", metavar="D", help="an input's number or part of its name (default: the system's)")
    source.add_argument("--input", metavar="FILE|-", help="a file to play in real time, or - for PCM on standard input")
    common.add_channel_option(parser)
    parser.add_argument(
        "--block", type=float, metavar="MS", help=f"sound read at a time (default: {BLOCK_MS}, or the device's least)"
    )
    common.add_model_options(parser)
    common.add_publish_option(parser)
    pcm = parser.add_argument_group("PCM on standard input")
    pcm.add_argument("--rate", type=int, default=RATE, metavar="HZ", help="(default: %(default)s)")
    pcm.add_argument("--format", choices=PCM_FORMATS, default="s16le", help="(default: %(default)s)")
    pcm.add_argument("--channels", type=int, default=1, metavar="N", help="(default: %(default)s)")


def run(arguments: Namespace) -> None:
    model = load(arguments.model)
    with ExitStack() as stack:
        source = stack.enter_context(closing(_open_source(arguments)))
        with common.announcing_compilation():
            chunk_ms = HOP_MS if arguments.chunk is None else arguments.chunk
            live = LiveRun(model, source, lookahead_ms=arguments.lookahead, chunk_ms=chunk_ms)
        publisher = stack.enter_context(closing(Publisher(arguments.publish)))
        with common.stop_on_interrupt() as stop:
            common.say(f"Publishing {source.name} ({source.rate} Hz) on {publisher.address}; Ctrl-C ends")
            with status_line(live.meters):
                live.run([publisher], stop)


def _open_source(arguments: Namespace) -> Source:
    if arguments.input is None:
        return Microphone(arguments.device, block_ms=arguments.block, channel=arguments.channel)
    if arguments.input == "-":
        return Pipe(
            sys.stdin.fileno(),
            rate=arguments.rate,
            pcm_format=arguments.format,
            channels=arguments.channels,
            channel=arguments.channel,
        )
    block_ms = BLOCK_MS if arguments.block is None else arguments.block
    return Playback(Path(arguments.input), block_ms=block_ms, channel=arguments.channel)
