import json
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from rtinv.cli import common
from rtinv.cli.sources import add_source_options, open_source
from rtinv.errors import RtinvError
from rtinv.files import require_new
from rtinv.latency.report import FILES, Report, measure
from rtinv.model import load
from rtinv.units import HOP_MS


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=float, default=10, metavar="S", help="how long to measure (default: %(default)s)")
    add("--click", nargs="?", const="", metavar="OUTPUT", help="measure the device, with clicks that it can hear")
    add("-o", "--output", type=Path, metavar="DIR", help="for the plot and the figures (default: latency-DATE-TIME)")
    add("--json", action="store_true", help="print JSON instead of a table")
    add_source_options(parser)
    common.add_model_options(parser)


def run(arguments: Namespace) -> None:
    folder = arguments.output or Path(time.strftime("latency-%Y%m%d-%H%M%S"))
    for name in FILES:
        require_new(folder / name)
    model, chunk_ms = load(arguments.model), HOP_MS if arguments.chunk is None else arguments.chunk
    with closing(open_source(arguments)) as source, common.announcing_compilation(), common.stop_on_interrupt() as stop:
        common.say(f"Timing {source.name} ({source.rate} Hz) for {arguments.seconds:g} s; no sound is stored")
        report = measure(
            model,
            source,
            stop,
            seconds=arguments.seconds,
            click=arguments.click,
            lookahead_ms=arguments.lookahead,
            chunk_ms=chunk_ms,
        )
    print(json.dumps(report.summary()) if arguments.json else _table(report))
    report.save(folder)
    common.say(f"Wrote {', '.join(FILES)} to {folder}")
    if (echo := report.echo) and echo.unreported_ms is None:
        raise RtinvError(
            f"only {echo.heard} of {echo.played} clicks from {echo.output!r} were heard; turn it up, "
            "bring it close to the microphone, keep quiet, and turn echo cancellation off"
        )


def _table(report: Report) -> str:
    summary = report.summary()
    stages = summary["stages"]
    lines = [f"{'ms':10}{'p50':>8}{'p99':>8}{'max':>8}  from {stages['total']['from']}"]
    for name, stage in stages.items():
        span = "from first to last" if name == "total" else f"then to {stage['to']}"
        lines.append(f"{name:10}{stage['p50_ms']:8.2f}{stage['p99_ms']:8.2f}{stage['max_ms']:8.2f}  {span}")
    lines += ["", report.about_device]
    if (echo := report.echo) and echo.unreported_ms is not None:
        lines.append(f"{echo.heard} of {echo.played} clicks came {echo.unreported_ms:+.1f} ms from when they were due.")
    return "\n".join([*lines, "{frames} frames were timed, and {lost_frames} lost.".format_map(summary)])
