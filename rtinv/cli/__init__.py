"""The `rtinv` command. Each command is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module, metadata
from typing import NamedTuple, NoReturn

from rtinv.errors import RtinvError
from rtinv.extras import needing_extra


class Command(NamedTuple):
    summary: str
    extra: str | None = None  # that it needs installed


COMMANDS = {
    "demo": Command("play the bundled sample on the page and on ZeroMQ; needs no microphone"),
    "live": Command("publish tongue contours from a microphone, a file or a pipe"),
    "listen": Command("print the frames that an engine publishes"),
    "devices": Command("list the audio inputs"),
    "latency": Command("measure the delay of this machine's set-up, stage by stage"),
    "info": Command("describe the bundled model, or any rtinv file"),
    "invert": Command("write the contours of files and folders"),
    "serve": Command("serve the practice page to many speakers, each with a private stream"),
    "corpus": Command("import a lab's recordings and tracks", "train"),
    "train": Command("train a model on a corpus", "train"),
    "adapt": Command("fit a model to one measured speaker", "train"),
    "evaluate": Command("score a model on a corpus", "train"),
    "export": Command("write a model's streaming step as ONNX", "train"),
    "synth": Command("fit a basis of 3D volumes to a movie, and render with it", "synth"),
    "bundle": Command("build the bundled model from speech with TextGrids", "train"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def main(words: Sequence[str] | None = None) -> int:
    over_status_line = "\r\x1b[K" if sys.stderr.isatty() else ""
    logging.basicConfig(format=f"{over_status_line}rtinv: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe has a code page, with no IPA
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(sys.argv[1:] if words is None else words)
        return arguments.run(arguments) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RtinvError, OSError) as error:
        print("rtinv:", *str(error).splitlines(), file=sys.stderr)
        return 1


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="rtinv", description="Shows a speaker their own tongue, live, from a microphone alone.")
    if "--version" in words:  # reading the metadata is slow
        parser.add_argument("--version", action="version", version=f"rtinv {metadata.version('rtinv')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (summary, extra) in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if words and words[0] == name:  # only this one is imported
            with needing_extra(extra, f"`rtinv {name}`") if extra else nullcontext():
                module = import_module(f"rtinv.cli.{name}")
            module.configure(subparser)
            subparser.set_defaults(run=module.run)
    return parser.parse_args(words)
