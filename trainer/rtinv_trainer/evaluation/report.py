"""An evaluation as one HTML page, with its plots inside."""

import base64
import io
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rtinv.files import written_atomically
from rtinv.model import Model
from rtinv.units import FRAME_RATE, RATE
from rtinv_trainer.corpus.file import UNLABELLED, Corpus
from rtinv_trainer.corpus.splits import sentences_of
from rtinv_trainer.evaluation.evaluation import Evaluation
from rtinv_trainer.plots import FIXED, MEASURED, PREDICTED, draw_part, midsagittal, verbatim

_EXAMPLES, _APART_FRAMES = 4, 20
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>
body {{ font: 16px system-ui; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }} img {{ max-width: 100% }}
td, th {{ padding: .2rem .8rem; text-align: right }} td:first-child, th:first-child {{ text-align: left }}
</style>
<h1>{title}</h1><p>{caption}.</p><table>{table}</table>{plots}</html>
"""


def write_report(path: Path, title: str, evaluation: Evaluation, model: Model, corpus: Corpus) -> None:
    plots = {
        "Lookahead and noise": _sweeps(evaluation),
        "Error by point": _by_point(evaluation),
        "Error by phone": _by_phone(evaluation, corpus),
        "Best and worst frames": _extremes(evaluation, model, corpus),
    }
    heading, *rows = evaluation.table()
    page = _PAGE.format(
        title=escape(title),
        caption=escape(evaluation.caption()),
        table=_row("th", heading) + "".join(_row("td", row) for row in rows),
        plots="".join(f"<h2>{name}</h2>{_image(name, figure)}" for name, figure in plots.items()),
    )
    with written_atomically(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _image(name: str, figure: Figure | None) -> str:
    if figure is None:
        return "<p>These takes have no labels.</p>"
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    return f'<img alt="{name}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'


def _figure(height: float = 3.2) -> Figure:
    return Figure(figsize=(10, height), layout="constrained")


def _sweeps(evaluation: Evaluation) -> Figure:
    figure = _figure()
    sweeps = {"lookahead, ms": evaluation.lookaheads, "white noise, dB below the speech": evaluation.noises}
    for axes, (label, trials) in zip(figure.subplots(1, 2, sharey=True), sweeps.items(), strict=True):
        axes.plot(list(trials), [trial.tongue.mean for trial in trials.values()], "o-", color=PREDICTED)
        axes.axhline(evaluation.mean_shape.tongue.mean, color=FIXED, linestyle=":", label="mean shape")
        axes.axhline(
            evaluation.full_context.tongue.mean, color=MEASURED, linestyle="--", label="full context, no noise"
        )
        axes.set(xlabel=label, ylabel="RMSE, mm")
    axes.legend()
    return figure


def _by_point(evaluation: Evaluation) -> Figure:
    axes = (figure := _figure()).subplots()
    trials = {"mean shape": (evaluation.mean_shape, FIXED), "full context": (evaluation.full_context, PREDICTED)}
    for label, (trial, colour) in trials.items():
        axes.plot(trial.parts["tongue"].by_point(), "o-", color=colour, markersize=3, label=label)
    axes.set(xlabel="tongue point, from the root", ylabel="RMSE, mm", ylim=(0, None))
    axes.locator_params("x", integer=True)
    axes.legend()
    return figure


def error_by_phone(evaluation: Evaluation, corpus: Corpus) -> dict[str, float]:
    """The mean RMSE of each phone's frames with full context, least first."""
    tally, sentences = evaluation.full_context.parts["tongue"], sentences_of(evaluation.takes)
    frames = np.concatenate([np.arange(*span) for span in sentences])
    phones = np.concatenate([corpus.read(span).phone for span in sentences])[np.isin(frames, tally.frames)]
    errors = {corpus.phones[phone]: float(tally.rmse[phones == phone].mean()) for phone in set(phones) - {UNLABELLED}}
    return dict(sorted(errors.items(), key=lambda item: item[1]))


def _by_phone(evaluation: Evaluation, corpus: Corpus) -> Figure | None:
    if not (errors := error_by_phone(evaluation, corpus)):
        return None
    axes = (figure := _figure()).subplots()
    axes.bar(list(map(verbatim, errors)), list(errors.values()), color=PREDICTED)
    axes.set(ylabel="RMSE, mm")
    axes.tick_params("x", labelrotation=90)
    return figure


def _extremes(evaluation: Evaluation, model: Model, corpus: Corpus) -> Figure:
    figure, tally = _figure(5.5), evaluation.full_context.parts["tongue"]
    frames, rmse, tongue = tally.frames, tally.rmse, corpus.slices["tongue"]
    for row, order in zip(figure.subplots(2, _EXAMPLES), (np.argsort(rmse), np.argsort(-rmse)), strict=True):
        for axes in row[: len(order)]:
            frame, error = frames[order[0]], rmse[order[0]]
            take = corpus.take_at(frame)
            span = next(span for span in take.sentences if frame < span.stop)
            excerpt, at = corpus.read(span), frame - span.start
            draw_part(axes, excerpt.points[at, tongue], color=MEASURED, label="measured")
            draw_part(axes, model.invert(excerpt.audio, rate=RATE).tongue[at], color=PREDICTED, label="predicted")
            midsagittal(axes, corpus.anatomy)
            seconds = (frame - take.span.start) / FRAME_RATE
            axes.set_title(f"{verbatim(take.name)}\n{seconds:.2f} s: {error:.2f} mm", fontsize=9)
            distant = np.abs(frames[order] - frame) > _APART_FRAMES  # its neighbours would show the same
            order = order[distant] if distant.any() else order
    figure.axes[0].legend()
    return figure
