from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from rtinv.cli import common
from rtinv.files import require_new
from rtinv.model import Model
from rtinv_trainer.bundled.build import Recipe, build


def configure(parser: ArgumentParser) -> None:
    recipe = Recipe()
    parser.add_argument("speech", type=Path, metavar="DIR", help="a folder for each speaker, of sounds with TextGrids")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="M")
    parser.add_argument("--noise", type=Path, metavar="DIR", help="recordings of noise")
    parser.add_argument("--rooms", type=Path, metavar="DIR", help="impulse responses")
    parser.add_argument("--steps", type=common.positive, default=recipe.steps, help="(default: %(default)s)")
    parser.add_argument(
        "--batch", type=common.positive, default=recipe.batch_frames, metavar="FRAMES", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--replays", type=common.positive, default=recipe.replays, metavar="N", help="of each scene, to feed a GPU"
    )
    common.add_training_device_option(parser, "cpu")
    parser.add_argument("--work", type=Path, metavar="DIR", help="for the cache and the checkpoint (default: M.work)")
    parser.add_argument("--credits", default="", metavar="TEXT", help="whose data this is, to be stored in the model")


def run(arguments: Namespace) -> None:
    require_new(arguments.output)
    work = arguments.work or arguments.output.with_suffix(".work")
    recipe = Recipe(arguments.steps, arguments.batch, arguments.replays)
    model = build(arguments.speech, arguments.noise, arguments.rooms, work, recipe, arguments.device, common.say)
    credits = f"{arguments.credits} {model.description.credits}".strip()
    Model(msgspec.structs.replace(model.description, credits=credits), model.tensors).save(arguments.output)
    common.say(f"Wrote {arguments.output}; {work} is no longer needed")
