"""All the trials of one model on the takes that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rtinv.errors import RtinvError
from rtinv.model import Model
from rtinv_trainer.configuration import converted
from rtinv_trainer.corpus.file import Corpus, Take
from rtinv_trainer.corpus.splits import Split, divided, matching, sentences_of
from rtinv_trainer.evaluation.scores import Hearing, Trial, mean_shape_trial, run_trial, shared_parts
from rtinv_trainer.progress import shown

LOOKAHEADS_MS, SNRS_DB = (0, 20, 50, 100, 200), (30, 20, 10)


@dataclass(frozen=True)
class Evaluation:
    takes: list[Take]
    which: str  # how the takes were chosen
    lookahead_ms: int  # the model's own
    mean_shape: Trial
    full_context: Trial
    lookaheads: dict[float, Trial]
    noises: dict[float, Trial]  # by SNR in dB, at the model's own lookahead

    def rows(self) -> dict[str, Trial]:
        rows = {"Mean shape": self.mean_shape, "Full context": self.full_context}
        for ms, trial in self.lookaheads.items():
            rows[f"{ms:g} ms of lookahead" + (" (its own)" if ms == self.lookahead_ms else "")] = trial
        rows |= {f"{self.lookahead_ms} ms, white noise {db:g} dB down": trial for db, trial in self.noises.items()}
        others = {name: tally for name, tally in self.full_context.parts.items() if name != "tongue"}
        return rows | {f"{name}, full context": Trial({name: tally}, None) for name, tally in others.items()}

    def table(self) -> list[list[str]]:
        """With its heading."""
        table = [["Tongue", "RMSE, mm", "Median, mm", "r", "Phones right, %"]]
        for name, trial in self.rows().items():
            mean, sd, median, r = next(iter(trial.parts.values())).score()
            optional = ["" if value is None else f"{value:.2f}" for value in (r, trial.phones_right)]
            table.append([name, f"{mean:.2f} ± {sd:.2f}", f"{median:.2f}", *optional])
        return table

    def caption(self) -> str:
        return f"{len(self.mean_shape.parts['tongue'].rmse)} frames of {len(self.takes)} takes: {self.which}"

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "takes": [take.name for take in self.takes],
            "chosen": self.which,
            "frames": len(self.mean_shape.parts["tongue"].rmse),
            "lookahead_ms": self.lookahead_ms,
            "mean_shape": _figures(self.mean_shape),
            "full_context": _figures(self.full_context),
            "parts": {name: tally.score()._asdict() for name, tally in self.full_context.parts.items()},
            "lookahead": [{"lookahead_ms": ms, **_figures(trial)} for ms, trial in self.lookaheads.items()],
            "noise": [{"snr_db": db, **_figures(trial)} for db, trial in self.noises.items()],
        }


def _figures(trial: Trial) -> dict[str, float | None]:
    return trial.tongue._asdict() | {"phones_right": trial.phones_right}


def evaluate(
    model: Model,
    corpus: Corpus,
    patterns: Sequence[str] = (),
    lookaheads_ms: Sequence[float] = LOOKAHEADS_MS,
    snrs_db: Sequence[float] = SNRS_DB,
) -> Evaluation:
    """On the takes that fit the patterns, or else the test set, or else all of a corpus that is new to the model."""
    shared_parts(model, corpus)
    if not (np.abs(snrs_db) <= 200).all():
        raise RtinvError("the noise must be from -200 to 200 dB below the speech")
    takes, which = _chosen(model, corpus, patterns)
    sentences, own = sentences_of(takes), model.description.lookahead_ms
    lookaheads_ms = sorted({own, *lookaheads_ms})
    hearings = [*map(Hearing, lookaheads_ms), *(Hearing(own, db) for db in snrs_db), Hearing()]
    trials = {hearing: run_trial(model, corpus, sentences, hearing) for hearing in shown(hearings, "Scoring")}
    lookaheads = {ms: trials[Hearing(ms)] for ms in lookaheads_ms}
    noises = {db: trials[Hearing(own, db)] for db in snrs_db}
    baseline = mean_shape_trial(model, corpus, sentences)
    return Evaluation(takes, which, own, baseline, trials[Hearing()], lookaheads, noises)


def _chosen(model: Model, corpus: Corpus, patterns: Sequence[str]) -> tuple[list[Take], str]:
    recipe, takes = model.description.recipe, matching(corpus, patterns)
    if recipe.get("corpus") != corpus.identity:
        caution = "the model was trained on another corpus file, so it may have heard any that the two share"
        return takes or list(corpus.takes), f"{'those named' if takes else 'all'}; {caution}"
    sets = divided(corpus, converted(recipe.get("split", {}), Split, "the model's split"))
    if takes:
        return takes, f"those named, {len(set(takes) & {*sets.train, *sets.validate})} of which served in training"
    if not sets.test:
        raise RtinvError(f"no take of {corpus.path} was held out of the model's training; name some with --takes")
    return sets.test, "the model's test set"
