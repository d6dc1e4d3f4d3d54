from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtinv.cli import common
from rtinv.files import require_new
from rtinv.model import Model
from rtinv_trainer.conditions import Conditions, recordings_in
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.splits import Split
from rtinv_trainer.fitting.fit import Plan, train_model
from rtinv_trainer.recipes import BUILT_IN, load_recipe


def configure(parser: ArgumentParser, recipe: str = "live") -> None:
    parser.add_argument("corpus", type=Path, metavar="C.h5")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="M")
    parser.add_argument(
        "--recipe", default=recipe, metavar="R", help=f"a TOML file, or {', '.join(BUILT_IN)} (default: {recipe})"
    )
    parser.add_argument("--steps", type=common.positive, metavar="N", help="(default: the recipe's)")
    parser.add_argument("--seed", type=int, metavar="N", help="of the weights and batches (default: the recipe's)")
    common.add_training_device_option(parser)
    parser.add_argument("--noise", type=Path, metavar="DIR", help="recordings of noise, besides the synthetic kinds")
    parser.add_argument("--rooms", type=Path, metavar="DIR", help="impulse responses, besides the synthetic ones")

    add = parser.add_argument_group(
        "the split", "80/10/10 at random, but for sets that are named by patterns"
    ).add_argument
    add("--split", choices=["recording", "speaker"], default="recording", help="kept whole (default: %(default)s)")
    for name in ("train", "validate", "test"):
        add(f"--{name}", nargs="+", default=(), metavar="PATTERN", help=f"the takes to {name} on, such as '*1[56]'")
    add("--minutes", type=float, metavar="N", help="train on no more than this")


def run(arguments: Namespace, base: Model | None = None) -> None:
    require_new(arguments.output)
    changes = {"method": {"steps": arguments.steps}} if arguments.steps else {}
    recipe = load_recipe(arguments.recipe, changes | ({} if arguments.seed is None else {"seed": arguments.seed}))
    split = Split(arguments.split, arguments.train, arguments.validate, arguments.test, arguments.minutes)
    conditions = Conditions([*recordings_in(arguments.noise).values()], [*recordings_in(arguments.rooms).values()])
    with Corpus(arguments.corpus) as corpus, common.announcing_compilation():
        train_model(corpus, Plan(recipe, split, base, conditions, arguments.device), arguments.output, common.say)
