import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from rtinv.audio.playback import Playback
from rtinv.cli import common, live, studio
from rtinv.model import BUNDLED_SAMPLE, load


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--repeat",
        action=BooleanOptionalAction,
        default=os.isatty(0) and os.isatty(2),
        help="play the sample until Ctrl-C (default: in a terminal)",
    )
    studio.add_browser_option(parser)
    common.add_publish_option(parser)
    studio.add_studio_options(parser, default_basis="schematic")
    parser.set_defaults(view=True, lookahead=None, chunk=None, record=None, osc=None, lsl=None)


def run(arguments: Namespace) -> int:
    return live.publish(load(), Playback(BUNDLED_SAMPLE, repeat=arguments.repeat), arguments)
