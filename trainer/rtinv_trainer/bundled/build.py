"""From folders of speech, noise and rooms to a finished model."""

import math
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import msgspec
import numpy as np
import torch

from rtinv.errors import RtinvError
from rtinv.features.mfcc import FrontEnd
from rtinv.model import Model
from rtinv.model_file import Description
from rtinv.network.shape import Shape
from rtinv.units import RATE
from rtinv_trainer.bundled.playlist import Diet
from rtinv_trainer.bundled.scenes import Scenes
from rtinv_trainer.bundled.speech import Speaker, find_speakers, label_takes
from rtinv_trainer.bundled.steadying import Steadying
from rtinv_trainer.bundled.student import POSTURE_UNIT_MM, Examination, Lessons
from rtinv_trainer.bundled.voice import Voice
from rtinv_trainer.conditions import Conditions, recordings_in
from rtinv_trainer.hearing import LIVE_BAND_HZ, hearing_tensors, mel_filters
from rtinv_trainer.network import Network
from rtinv_trainer.optimiser import muon_with_adam
from rtinv_trainer.postures import articulation
from rtinv_trainer.postures.targets import PHONES, SILENCE, VOWEL_FORMANTS
from rtinv_trainer.training import Training, chosen_device

_HELD_OUT_NOISE_EVERY = 3
_REPORT_STEPS = 500
_LARGEST_BATCH_FRAMES = 65_536  # its stock of scenes takes up to 9 GB
_STEADYING_STEPS_SHARE, _STEADYING_RATE = 0.4, 8e-4


class Recipe(msgspec.Struct, frozen=True):
    steps: int = 43_000
    batch_frames: int = 3072
    replays: int = 1  # a GPU learns faster than scenes can be made
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0
    cepstra: int = 30  # 13 blur the second and third formants, which tell rounding
    # The backward layers run once for each frame of the window, yet see only three frames live: they are narrow.
    network: Shape = Shape(192, 224, 64, (256,), (len(articulation.PARAMETERS),), speech_head=True, stem=(256,))

    def __post_init__(self) -> None:
        if self.batch_frames > _LARGEST_BATCH_FRAMES:
            raise RtinvError(f"a batch may have up to {_LARGEST_BATCH_FRAMES} frames, not {self.batch_frames}")

    @property
    def diet(self) -> Diet:
        return Diet(self.batch_frames, self.replays)


def split_noises(folder: Path | None) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """The noises to train on, and by name every third, which is kept for checking."""
    noises = recordings_in(folder)
    held_out = {name: noises.pop(name) for name in list(noises)[_HELD_OUT_NOISE_EVERY - 1 :: _HELD_OUT_NOISE_EVERY]}
    return list(noises.values()), held_out


def build(
    speech: Path,
    noise: Path | None,
    rooms: Path | None,
    work: Path,
    recipe: Recipe,
    device: str | None,
    report: Callable[[str], None],
) -> Model:
    """`work` keeps the teacher's hidden states and the checkpoints, so that a rerun goes on where the last stopped."""
    chosen = chosen_device(device)
    noises, responses = split_noises(noise)[0], list(recordings_in(rooms).values())
    speakers = find_speakers(speech)
    label_takes(speakers, work)
    return train_student(speakers, noises, responses, work, recipe, chosen, report)


def train_student(
    speakers: list[Speaker],
    noises: list[np.ndarray],
    rooms: list[np.ndarray],
    work: Path,
    recipe: Recipe,
    device: torch.device,
    report: Callable[[str], None],
) -> Model:
    pupils = [speaker for speaker in speakers if not speaker.held_out]
    voices = [take.clip.samples for speaker in pupils for take in speaker.takes]
    conditions = Conditions(noises, rooms, voices)
    scenes = Scenes(pupils, conditions)
    sounds = (scenes.draw(np.random.default_rng(seed), 1000).samples for seed in range(100))
    description = describe(recipe)
    hearing = hearing_tensors(mel_filters(*LIVE_BAND_HZ), sounds, description)
    front = description.front_end(hearing)

    torch.manual_seed(recipe.seed)
    network = new_network(description).to(device)
    training = Training(
        network, muon_with_adam(network, recipe.learning_rate, recipe.weight_decay), work / "checkpoint.pt"
    )
    weights = _phone_weights(pupils).to(device)
    lessons = Lessons(network, front, scenes, weights, recipe.diet, np.random.default_rng([recipe.seed, training.step]))
    unheard = Scenes([speaker for speaker in speakers if speaker.held_out] or pupils, conditions)
    examination = Examination(front, unheard, weights, count=24)
    for trained in training.run(lessons.next_losses, recipe.steps, _REPORT_STEPS):
        scores = (f"{name} {trained[name]:.3f} ({loss:.3f})" for name, loss in examination.score(network).items())
        report(f"Step {training.step} of {recipe.steps}; losses (held out): {', '.join(scores)}")
    del lessons  # and with them the processes that make their scenes
    _steady(network, front, pupils, conditions, work, recipe, report)
    return with_shapes(Model(description, network.tensors() | hearing | fixed_tensors()), pupils)


def _steady(
    network: Network,
    front: FrontEnd,
    speakers: list[Speaker],
    conditions: Conditions,
    work: Path,
    recipe: Recipe,
    report: Callable[[str], None],
) -> None:
    teacher, steps = deepcopy(network).requires_grad_(False), math.ceil(_STEADYING_STEPS_SHARE * recipe.steps)
    training = Training(network, muon_with_adam(network, _STEADYING_RATE, 0), work / f"steadying-{recipe.steps}.pt")
    rng = np.random.default_rng([recipe.seed, training.step, 1])
    steadying = Steadying(network, teacher, front, speakers, conditions, recipe.diet, rng)
    for trained in training.run(steadying.next_losses, steps, _REPORT_STEPS):
        report(f"Steadying, step {training.step} of {steps}; loss {sum(trained.values()):.3f}")


def describe(recipe: Recipe) -> Description:
    settings = msgspec.to_builtins(recipe)
    return Description(
        articulation.PARTS,
        recipe.network,
        cepstra=recipe.cepstra,
        relative_level=True,
        periodicity=True,
        walls=True,
        phones=PHONES,
        anatomy={name: points.tolist() for name, points in articulation.ANATOMY.items()},
        landmarks=articulation.LANDMARKS,
        recipe={"name": "bundled", **{k: v for k, v in settings.items() if not hasattr(Description, k)}},
        credits="Anatomy: Serrurier and Neuschaefer-Rube 2023 (BSD 3-Clause). Teacher: wav2vec 2.0 (Apache-2.0).",
    )


def new_network(description: Description) -> Network:
    """The decoder is the articulatory model, and is not learned."""
    network = Network(description)
    decoder = network.decoder[0].requires_grad_(False)
    motion = torch.tensor(POSTURE_UNIT_MM * articulation.MOTION).flatten(0, 1)
    decoder.load_state_dict({"weight": motion, "bias": torch.zeros(len(motion))})
    return network


def fixed_tensors() -> dict[str, np.ndarray]:
    return {
        "contour_mean": articulation.NEUTRAL,
        "contour_sd": np.ones_like(articulation.NEUTRAL),
        "wall_bounds": articulation.WALLS.bounds,
        "wall_profiles": articulation.WALLS.profiles,
    }


def _phone_weights(speakers: list[Speaker]) -> torch.Tensor:
    """Rare phones count for more, or [θ] would pass for the far commoner [s]."""
    phones = np.concatenate([take.clip.labels["phone"] for speaker in speakers for take in speaker.takes])
    return torch.tensor((1 + np.bincount(phones[phones >= 0], minlength=len(PHONES))) ** -0.5, dtype=torch.float32)


def with_shapes(model: Model, speakers: list[Speaker]) -> Model:
    """Add what the model itself shows, live, for each of the adults' phones and each synthetic vowel."""
    seen = defaultdict(list)

    def live(samples: np.ndarray) -> np.ndarray:
        return model.invert(samples, rate=RATE, lookahead_ms=model.description.lookahead_ms).points

    for take in (take for speaker in speakers if not speaker.child for take in speaker.takes[:12]):
        contours = live(take.clip.samples)
        for start, stop, phone in take.phones:
            seen[phone].append(contours[min((start + stop) // 2, len(contours) - 1)])
    for voice in (Voice(np.random.default_rng(seed)) for seed in range(40)):
        for vowel in VOWEL_FORMANTS:
            seen[vowel].append(live(voice.say(vowel, 60).samples)[40])
    seen[SILENCE].append(live(np.zeros(RATE))[-1])

    names = tuple(sorted(seen))
    shapes = np.array([np.mean(seen[name], axis=0) for name in names])
    return Model(msgspec.structs.replace(model.description, shapes=names), model.tensors | {"shapes": shapes})
