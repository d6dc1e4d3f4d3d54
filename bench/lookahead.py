"""What each lookahead gives for its delay. `python -m bench.lookahead FILE` draws it."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import rtinv
from bench.model_card.accuracy import Measured, mean_r, measured_speakers
from bench.report import Row, data_folder
from rtinv.units import HOP_MS, RATE

LOOKAHEADS_MS = (0, 10, 20, 30, 50, 100, 200)
_SHIFTS = np.arange(-3, 8)  # frames


class Setting(NamedTuple):
    lookahead_ms: int
    delay_ms: float  # from a frame's sound to its release by `Stream.push`
    r: dict[str, float]  # with measured tongues, by language
    difference_mm: float  # from full context
    lag_ms: float


def _differences_mm(takes: list[Measured], streamed: list[np.ndarray], whole: list[np.ndarray]) -> np.ndarray:
    """For each shift, the RMS difference between full-context tongues and the streamed ones so much later."""
    squares = [
        np.square(live.take(take.speaking + _SHIFTS[:, None], 0, mode="clip") - best[take.speaking]).mean((2, 3))
        for take, live, best in zip(takes, streamed, whole, strict=True)
    ]
    return np.sqrt(np.hstack(squares).mean(1))


def _best_shift_ms(differences: np.ndarray) -> float:
    """The foot of the parabola through the three least."""
    around = slice(differences.argmin() - 1, differences.argmin() + 2)
    curve, slope, _ = np.polyfit(_SHIFTS[around], np.square(differences[around]), 2)
    return -slope / (2 * curve) * HOP_MS


def measure() -> tuple[list[Setting], dict[str, float]]:
    """Each lookahead's figures, and r with full context."""
    model, languages = rtinv.load(), measured_speakers(data_folder())
    takes = [take for speakers in languages.values() for takes in speakers for take in takes[:10]]

    def heard(lookahead_ms: int | None) -> tuple[dict[str, float], list[np.ndarray]]:
        invert = partial(model.invert, rate=RATE, lookahead_ms=lookahead_ms)
        r = {language: mean_r(speakers, invert) for language, speakers in languages.items()}
        return r, [invert(take.samples).tongue for take in takes]

    (best_r, whole), settings = heard(None), []
    for lookahead_ms in LOOKAHEADS_MS:
        r, streamed = heard(lookahead_ms)
        differences, delay_ms = (
            _differences_mm(takes, streamed, whole),
            model.stream(lookahead_ms=lookahead_ms).delay_ms,
        )
        settings.append(Setting(lookahead_ms, delay_ms, r, differences[_SHIFTS == 0][0], _best_shift_ms(differences)))
    return settings, best_r


def rows() -> Iterator[Row]:
    for setting in measure()[0]:
        name = f"{setting.lookahead_ms} ms of lookahead"
        yield Row(f"{name}: the network's lag behind full context", setting.lag_ms, "ms")
        yield Row(f"{name}: difference from full context", setting.difference_mm, "mm")
        yield from (Row(f"{name}: r, {language}", r, "") for language, r in setting.r.items())


def draw(path: str) -> None:
    settings, best_r = measure()
    figure = Figure((7, 3.6), layout="constrained")
    axes, delays = figure.subplots(), [setting.delay_ms for setting in settings]
    for language, best in best_r.items():
        (line,) = axes.plot(delays, [setting.r[language] for setting in settings], "o-", label=language)
        axes.axhline(best, color=line.get_color(), linestyle=":", label=f"{language}, full context")
    axes.set(
        xscale="log", xlabel="ms from a frame's sound to its release by the stream", ylabel="r with measured tongues"
    )
    axes.set_xticks(delays, [f"{delay:g}" for delay in delays])
    axes.minorticks_off()
    axes.legend(ncols=2, loc="lower right", frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    draw(sys.argv[1])
