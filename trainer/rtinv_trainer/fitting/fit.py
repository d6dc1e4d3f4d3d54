"""From a corpus and a recipe to a finished model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import torch
from msgspec.structs import replace

from rtinv.model import Model
from rtinv.model_file import Description
from rtinv_trainer.conditions import Conditions
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.splits import Split, divided, minutes_of, sentences_of
from rtinv_trainer.evaluation.lookahead import smallest_lookahead_ms
from rtinv_trainer.fitting.adaptation import inherit
from rtinv_trainer.fitting.autoencoder import train_decoder
from rtinv_trainer.fitting.course import Course, Material
from rtinv_trainer.fitting.loop import CHECKPOINT, Loop
from rtinv_trainer.fitting.published import PublishedCourse
from rtinv_trainer.fitting.statistics import Statistics, phone_shapes
from rtinv_trainer.fitting.streaming import StreamingCourse
from rtinv_trainer.fitting.team import Team, joined_team
from rtinv_trainer.hearing import hearing_tensors, mel_filters
from rtinv_trainer.network import Network
from rtinv_trainer.recipes import Published, Recipe

_LANDMARKS = {"tip": 1.0, "blade": 0.9, "dorsum": 0.55, "root": 0.15}  # of the way from the first point to the tip


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    split: Split = field(default_factory=Split)
    base: Model | None = None  # to adapt; its network's sizes are kept, whatever the recipe's
    conditions: Conditions = field(default_factory=Conditions)
    device: str | None = None


def train_model(corpus: Corpus, plan: Plan, output: Path, report: Callable[[str], None]) -> None:
    """Write the model to `output`. A folder beside it keeps the logs and, until then, the checkpoint."""
    work = output.with_name(f"{output.name}.work")
    with joined_team(plan.device) as team:
        if model := _fitted(corpus, plan, team, work, report if team.leads else lambda _: None):
            model.save(output)
            (work / CHECKPOINT).unlink()
            report(f"Wrote {output}, which streams with {model.description.lookahead_ms} ms of lookahead")


def prepared(corpus: Corpus, plan: Plan) -> tuple[Model, Network, Course]:
    """The model but for its weights, its network, and the course that will train it."""
    recipe, sets = plan.recipe, divided(corpus, plan.split)
    statistics = Statistics(corpus, sets.train)
    description = _described(corpus, plan, statistics.overall.mean)
    sounds = (corpus.read(span).audio for span in sentences_of(sets.train))
    hearing = hearing_tensors(mel_filters(), sounds, description)

    torch.manual_seed(recipe.seed)
    network = Network(description, 0.0 if isinstance(recipe.method, Published) else recipe.method.dropout)
    scales = {"contour_mean": statistics.overall.mean, "contour_sd": statistics.overall.sd}
    model = Model(description, network.tensors() | hearing | scales)

    material = Material(corpus, sets, statistics, model.engine.front)
    if plan.base:
        inherit(network, description.phones, plan.base, material)
    if description.network.decoder:
        train_decoder(network, description.network, material)
    if isinstance(recipe.method, Published):
        return model, network, PublishedCourse(material, recipe.method, recipe.phone_weight, recipe.seed)
    return model, network, StreamingCourse(material, recipe.method, recipe.phone_weight, recipe.seed, plan.conditions)


def _fitted(corpus: Corpus, plan: Plan, team: Team, work: Path, report: Callable[[str], None]) -> Model | None:
    """The model, in the one process that leads."""
    untrained, network, course = prepared(corpus, plan)
    sets, description = course.material.sets, untrained.description
    for name, takes in sets._asdict().items():
        report(f"Takes to {name} on: {len(takes)} ({minutes_of(takes):.1f} min)")
    if not sets.validate:
        report("With no take to spare, the training takes also serve to validate")
    if isinstance(plan.recipe.method, Published) and plan.recipe.phone_weight and not corpus.phones:
        report(f"{corpus.path} has no phone labels, so the model gets no phone head")
    purpose = msgspec.json.encode([description, len(plan.conditions.noises), len(plan.conditions.rooms)])
    loop = Loop(network, course, team, work, purpose.decode())
    loop.run(report)
    if not team.leads:
        return None

    shapes = phone_shapes(corpus, sets.train)
    description = replace(description, shapes=tuple(shapes), recipe=description.recipe | {"steps": loop.step})
    tensors = untrained.tensors | network.tensors() | {"shapes": np.array(list(shapes.values()))}
    lookahead_ms = smallest_lookahead_ms(Model(description, tensors), corpus, sets.validate or sets.train)
    return Model(replace(description, lookahead_ms=lookahead_ms), tensors)


def _described(corpus: Corpus, plan: Plan, mean_shape: np.ndarray) -> Description:
    recipe, base = plan.recipe, plan.base
    record = {name: value for name, value in msgspec.to_builtins(recipe).items() if not hasattr(Description, name)}
    record |= {"corpus": corpus.identity, "split": msgspec.to_builtins(plan.split)}
    tip = int(mean_shape[corpus.slices["tongue"], 0].argmax())
    description = Description(
        corpus.parts,
        recipe.network,
        recipe.context,
        relative_level=recipe.relative_level,
        phones=corpus.phones if recipe.phone_weight else (),
        anatomy=corpus.anatomy,
        landmarks={name: round(share * tip) for name, share in _LANDMARKS.items()},
        recipe=record,
    )
    if not base:
        return description
    return replace(
        description,
        network=replace(base.description.network, decoder=(), speech_head=recipe.network.speech_head),
        cepstra=base.description.cepstra,
        periodicity=base.description.periodicity,
        recipe=record | {"base": base.identity},
        credits=base.description.credits,
    )
