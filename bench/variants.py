"""Trains every recipe on two measured speakers, and prints their errors: python -m bench.variants WORK [RUN...].

It takes over an hour on one core. WORK keeps each finished model, so a rerun goes on where the last stopped.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import rtinv
from bench.report import data_folder
from rtinv.batch import sounds_in
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.importing import import_corpus
from rtinv_trainer.corpus.splits import Split, divided, sentences_of
from rtinv_trainer.evaluation.scores import Hearing, mean_shape_trial, run_trial
from rtinv_trainer.fitting.fit import Plan, train_model
from rtinv_trainer.recipes import load_recipe
from rtinv_trainer.tracks.settings import Settings

SPEAKERS, READER = ("CXY", "DP"), "1284"  # of STEM-E2VA, and of LibriSpeech
PUBLISHED = [f"paper-{name}" for name in ("st", "mt", "st-ae", "mt-ae", "st-1", "st-3", "st-5", "st-7")]
BY_TEXT = Split(validate=("*1[34]",), test=("*1[56]",))
HEADING = (
    "| Speaker | Recipe | Full context, mm | Median | r | At 20 ms | Phones right, % | Lookahead, ms | Steps | CPU s |"
    "\n|---|---|---|---|---|---|---|---|---|---|"
)


class Run(NamedTuple):
    speaker: str
    name: str
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.speaker}.{self.name}"

    def plan(self) -> Plan:
        recipe = load_recipe(self.name.removesuffix("-1-min"), {"seed": self.seed})
        if self.name == "adapt-1-min":
            return Plan(recipe, Split(validate=BY_TEXT.validate, test=BY_TEXT.test, minutes=1), rtinv.load())
        split = Split() if self.speaker == READER else BY_TEXT
        return Plan(recipe, split, rtinv.load() if self.name == "adapt" else None)

    def equivalent(self) -> "Run":
        """With no phone labels, a multi-task recipe is its single-task one, weight for weight."""
        return self if self.speaker == READER else self._replace(name=self.name.replace("-mt", "-st"))


RUNS = [Run(speaker, name) for speaker in SPEAKERS for name in (*PUBLISHED, "live", "adapt", "adapt-1-min")]
RUNS += [Run(READER, name) for name in ("paper-mt", "paper-mt-ae", "live")]


def corpus_of(speaker: str, work: Path) -> Corpus:
    path = work / f"{speaker}.h5"
    if not path.exists() and speaker == READER:
        _import_reader(path)
    elif not path.exists():
        import_corpus(data_folder() / "measured/stem-e2va" / speaker, path, Settings(parts=("tongue",)))
    return Corpus(path)


def _import_reader(path: Path) -> None:
    """These takes have phones but no measured tongue, so the bundled model labels one."""
    model = rtinv.load()
    with TemporaryDirectory() as folder:
        for sound in sounds_in(data_folder() / "speech/librispeech" / READER):
            for file in (sound, sound.with_suffix(".TextGrid")):
                Path(folder, file.name).write_bytes(file.read_bytes())
            np.save(Path(folder, f"{sound.stem}.npy"), model.invert(sound).tongue)
        import_corpus(Path(folder), path, Settings(rate=100, scale=1, x="forward", y="up", exposure_ms=0))


def trained(run: Run, corpus: Corpus, work: Path) -> tuple[rtinv.Model, str]:
    """The model, and the CPU seconds that its last stretch of training took."""
    path, timing = work / f"{run}.{run.seed}.safetensors", work / f"{run}.{run.seed}.seconds"
    if not path.exists():
        started = time.process_time()
        train_model(corpus, run.plan(), path, partial(print, run, file=sys.stderr))
        timing.write_text(f"{time.process_time() - started:.0f}")
    return rtinv.load(path), timing.read_text() if timing.exists() else ""


def table(runs: list[Run], work: Path) -> Iterator[str]:
    yield HEADING
    for index, run in enumerate(runs):
        with corpus_of(run.speaker, work) as corpus:
            model, seconds = trained(run.equivalent(), corpus, work)
            test = sentences_of(divided(corpus, run.plan().split).test)
            if not index or runs[index - 1].speaker != run.speaker:
                mean, sd, median, _ = mean_shape_trial(model, corpus, test).tongue
                yield f"| {run.speaker} | mean shape | {mean:.2f} ± {sd:.2f} | {median:.2f} |" + " |" * 6
            full, live = (run_trial(model, corpus, test, hearing) for hearing in (Hearing(), Hearing(20)))
        mean, sd, median, r = full.tongue
        phones = "" if full.phones_right is None else f"{full.phones_right:.1f}"
        yield (
            f"| {run.speaker} | `{run.name}` | {mean:.2f} ± {sd:.2f} | {median:.2f} | {r:.2f} | {live.tongue.mean:.2f} "
            f"| {phones} | {model.description.lookahead_ms} | {model.description.recipe['steps']} | {seconds} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("runs", nargs="*", default=["*"], metavar="RUN", help="such as 'DP.*' or '*.live'")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    runs = [run for run in RUNS if any(fnmatchcase(str(run), pattern) for pattern in arguments.runs)]
    print(*table([run._replace(seed=arguments.seed) for run in runs], arguments.work), sep="\n")


if __name__ == "__main__":
    main()
