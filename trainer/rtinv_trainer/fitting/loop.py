"""Takes a network through a course: validates, logs, keeps the best weights, and can be killed at any time."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from rtinv.errors import RtinvError
from rtinv_trainer.corpus.file import Span
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.fitting.course import Batch, Course
from rtinv_trainer.fitting.team import Team
from rtinv_trainer.network import Carry, Network
from rtinv_trainer.progress import progress_bar
from rtinv_trainer.training import Training

CHECKPOINT = "checkpoint.pt"
_SAVE_EVERY, _VALIDATION_BATCH = 100, 8


class Loop:
    def __init__(self, network: Network, course: Course, team: Team, work: Path, purpose: str) -> None:
        """Goes on from the checkpoint in `work`, if it has one, which must have been saved for this `purpose`."""
        self._network, self._course, self._team, self._work = network.to(team.device), course, team, work
        self._training = Training(
            network,
            course.optimisers(network),
            work / CHECKPOINT,
            purpose=purpose,
            largest_gradient=course.largest_gradient,
        )
        self._best = self._training.notes = self._training.notes or {"loss": math.inf, "rounds_since": 0}
        if team.total(torch.tensor(self.step)) != team.size * self.step:
            raise RtinvError(f"only some machines see a checkpoint in {work}; to resume, all must")
        self._shared = team.sharing_gradients(network)
        self._carry: Carry = (None, None)

    @property
    def step(self) -> int:
        return self._training.step

    def run(self, report: Callable[[str], None]) -> None:
        """Leaves the network on the CPU, with the weights that validated best."""
        course, leads = self._course, self._team.leads
        if self.step:
            report(f"Going on from step {self.step}")
        log = SummaryWriter(self._work, purge_step=self.step + 1) if leads else None
        with progress_bar(wanted=leads) as bar:
            task = bar.add_task("Training", total=course.steps, completed=self.step)
            while self.step < course.steps and self._best["rounds_since"] < course.patience:
                figures = {f"training/{name}": loss for name, loss in self._learn().items()}
                if round_ends := self.step % course.round_steps == 0 or self.step == course.steps:
                    figures["validation/loss"] = loss = self._validate()
                    report(f"Step {self.step}: validation loss {loss:.4f} (best {self._best['loss']:.4f})")
                if log:
                    for name, figure in figures.items():
                        log.add_scalar(name, figure, self.step)
                if round_ends or self.step % _SAVE_EVERY == 0:
                    self._carry = (None, None)  # as it is after resuming
                    if log:
                        log.flush()
                        self._training.save()
                bar.advance(task)
        if log:
            log.close()
        self._network.cpu().load_state_dict(self._best["weights"])

    def _learn(self) -> dict[str, float]:
        course, team = self._course, self._team
        torch.manual_seed(int(np.random.SeedSequence([course.seed, self.step, team.rank]).generate_state(1)[0]))
        lesson = course.lesson(self.step)
        examples = [make() for make in team.share(lesson.examples) or lesson.examples[:1]]
        batch = Batch.of(examples, team.device)
        outputs = self._shared(batch.features, lesson.chunking, batch.lengths, self._carry)
        if course.carried_share:
            self._carry = _some_of(outputs.carry, course.carried_share)
        try:
            return self._training.learn(course.losses(outputs, batch, team), course.rate_share(self.step))
        except RtinvError as error:
            corpus = course.material.corpus
            takes = ", ".join(sorted({corpus.take_at(example.source.start).name for example in examples}))
            raise RtinvError(f"{corpus.path}: {error}. Lower the learning rate, or look at {takes}") from error

    def _validate(self) -> float:
        """The validation loss. If it is the best so far, these weights are kept."""
        sets, team = self._course.material.sets, self._team
        spans = team.share(sorted(sentences_of(sets.validate or sets.train), key=lambda span: span.frames))
        self._network.eval()
        batches = [spans[first : first + _VALIDATION_BATCH] for first in range(0, len(spans), _VALIDATION_BATCH)]
        sums = [sum(map(self._summed_loss, batches)), sum(span.frames for span in spans)]
        self._network.train()
        total, frames = team.total(torch.tensor(sums)).tolist()
        if not math.isfinite(loss := total / frames):
            raise RtinvError(f"{self._course.material.corpus.path}: the loss is not finite at step {self.step}")
        self._best["rounds_since"] += 1
        if loss < self._best["loss"]:
            weights = {name: weight.to("cpu", copy=True) for name, weight in self._network.state_dict().items()}
            self._best.update(loss=loss, rounds_since=0, weights=weights)
        return loss

    @torch.no_grad()
    def _summed_loss(self, spans: Sequence[Span]) -> float:
        course, alone = self._course, Team(self._team.device)
        batch = Batch.of([course.material.sentence(span) for span in spans], alone.device)
        outputs = (self._network(batch.features, chunking, batch.lengths) for chunking in course.validation)
        losses = [course.validation_loss(course.losses(each, batch, alone)).item() for each in outputs]
        return float(np.mean(losses)) * int(batch.lengths.sum())


def _some_of(carry: Carry, share: float) -> Carry:
    """These states for a random share of the batch, and fresh ones for the rest."""
    first, second = carry
    assert first is not None and second is not None
    kept: Tensor = (torch.rand(first[0].shape[1], 1) < share).to(first[0].device)
    return (first[0].detach() * kept, first[1].detach() * kept), (second[0].detach() * kept, second[1].detach() * kept)
