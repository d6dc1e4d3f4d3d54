import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rich.console import Console
from rich.progress import track

from rtinv.batch import FORMATS, Settings, plan_jobs, run_jobs
from rtinv.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE|DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, default="h5", help="(default: %(default)s)")
    parser.add_argument(
        "--jobs", type=common.positive, default=os.cpu_count(), metavar="N", help="files at once (default: one a core)"
    )
    parser.add_argument("--overwrite", action="store_true", help="redo results that exist (default: keep them)")
    common.add_model_options(parser, default_lookahead="full context")
    common.add_channel_option(parser)


def run(arguments: Namespace) -> int:
    settings = Settings(arguments.model, arguments.format, arguments.lookahead, arguments.chunk, arguments.channel)
    planned = plan_jobs(arguments.inputs, arguments.output, FORMATS[arguments.format].suffix)
    jobs = [job for job in planned if arguments.overwrite or not job.output.exists()]
    console = Console(stderr=True)
    with common.announcing_compilation():
        results = run_jobs(jobs, settings, arguments.jobs)
        shown = track(results, "Inverting", len(jobs), console=console, transient=True, disable=not console.is_terminal)
        failures = sorted(filter(None, shown))
    if kept := len(planned) - len(jobs):
        common.say(f"Kept {kept} earlier results as they were; --overwrite redoes them")
    if written := len(jobs) - len(failures):
        common.say(f"Wrote {written} of {len(jobs)} to {arguments.output}")
    for failure in failures:
        common.say(f"rtinv: {failure}")
    return 1 if failures else 0
