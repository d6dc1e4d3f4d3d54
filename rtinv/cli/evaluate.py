import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtinv.cli import common
from rtinv.files import require_new
from rtinv.model import load
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.evaluation.evaluation import LOOKAHEADS_MS, SNRS_DB, evaluate
from rtinv_trainer.evaluation.report import write_report


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, metavar="C.h5")
    add("--model", type=Path, metavar="M", help="a model file (default: the bundled one)")
    add("--takes", nargs="+", default=(), metavar="PATTERN", help="(default: the model's test set, or else all)")
    add("--lookahead", nargs="*", type=float, default=LOOKAHEADS_MS, metavar="MS", help="(default: %(default)s)")
    add("--snr", nargs="*", type=float, default=SNRS_DB, metavar="DB", help="of white noise (default: %(default)s)")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("-o", "--report", type=Path, metavar="R.html", help="write a page with the table and plots")


def run(arguments: Namespace) -> None:
    if arguments.report:
        require_new(arguments.report)
    model = load(arguments.model)
    with Corpus(arguments.corpus) as corpus, common.announcing_compilation():
        evaluation = evaluate(model, corpus, arguments.takes, arguments.lookahead, arguments.snr)
        if arguments.json:
            print(json.dumps(evaluation.summary()))
        else:
            print(evaluation.caption())
            for name, *cells in evaluation.table():
                print(f"{name:34}{''.join(f'{cell:>16}' for cell in cells)}".rstrip())
        if arguments.report:
            title = f"{arguments.model.name if arguments.model else 'The bundled model'} on {corpus.path.name}"
            write_report(arguments.report, title, evaluation, model, corpus)
            common.say(f"Wrote {arguments.report}")
