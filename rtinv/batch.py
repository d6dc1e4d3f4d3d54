"""Inverts many files, over an executor."""

import multiprocessing
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from rtinv.errors import RtinvError
from rtinv.files import written_atomically
from rtinv.model import load


class Format(NamedTuple):
    suffix: str
    writer: str  # module:function, imported only when it is asked for


FORMATS = {
    "h5": Format("h5", "rtinv.outputs.hdf5:write_hdf5"),
    "csv": Format("csv", "rtinv.outputs.table:write_csv"),
    "textgrid": Format("TextGrid", "rtinv.outputs.textgrid:write_textgrid"),
    "mp4": Format("mp4", "rtinv.outputs.movie:write_movie"),
}
# What a folder is searched for. A file that is named outright may have any suffix.
SOUND_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3gp aac aif aifc aiff amr au avi caf flac m4a m4v mka mkv mov mp2 mp3 mp4 mpg "  # noqa: SIM905
    "oga ogg ogv opus rf64 sph w64 wav webm wma wmv wv".split()
)


class Job(NamedTuple):
    sound: Path
    output: Path


@dataclass(frozen=True)
class Settings:
    model: Path | None = None
    format: str = "h5"
    lookahead_ms: float | None = None  # with neither this nor a chunk, full context
    chunk_ms: float | None = None
    channel: int | None = None


def sounds_in(folder: Path) -> list[Path]:
    """The audio and video files below a folder, but for hidden ones such as macOS's `._take.wav`."""
    found = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in SOUND_SUFFIXES)
    return sorted(path for path in found if path.is_file())


def plan_jobs(inputs: Sequence[Path], output_folder: Path, suffix: str) -> list[Job]:
    """A job for each sound, with outputs that mirror the input's folders and never collide."""
    names: dict[Path, Path] = {}
    for given in dict.fromkeys(inputs):
        if not given.is_dir():
            names[given] = Path(given.name)
        elif sounds := sounds_in(given):
            parent = Path(given.resolve().name if len(inputs) > 1 else "")
            names |= {sound: parent / sound.relative_to(given) for sound in sounds}
        else:
            raise RtinvError(f"{given} holds no audio or video files")

    def key(path: Path) -> str:
        return str(path).casefold()  # as macOS and Windows compare names

    stems = Counter(key(name.with_suffix("")) for name in names.values())
    jobs: dict[str, Job] = {}
    for sound, name in names.items():
        stem = name.with_suffix("") if stems[key(name.with_suffix(""))] == 1 else name
        job = Job(sound, output_folder / f"{stem}.{suffix}")
        if (rival := jobs.setdefault(key(job.output), job)) != job:
            raise RtinvError(f"{rival.sound} and {sound} would both become {job.output}; give their common folder")
        if job.output.resolve() == sound.resolve():
            raise RtinvError(f"{sound} would be overwritten by its own result; choose another folder")
    return list(jobs.values())


def run_jobs(jobs: Sequence[Job], settings: Settings, workers: int) -> Iterator[str | None]:
    """Run the jobs, and yield for each, as it ends, None or why it failed."""
    # Fails at once on bad settings, and compiles once for all the workers.
    model = _load_once(settings.model)
    model.invert([0.0], rate=16_000, lookahead_ms=settings.lookahead_ms, chunk_ms=settings.chunk_ms)
    if settings.format == "textgrid" and not model.description.phones:
        raise RtinvError(f"{settings.model} names no phones, so it cannot write a TextGrid")
    executor = _executor(min(workers, len(jobs)))
    try:
        for future in as_completed([executor.submit(_invert, job, settings) for job in jobs]):
            yield future.result()
    finally:
        executor.shutdown(cancel_futures=True)
        _load_once.cache_clear()


def _executor(workers: int) -> Executor:
    if workers <= 1:
        return ThreadPoolExecutor(1)
    # Ctrl-C is the parent's to handle: workers finish the file that they are on.
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(workers, spawn, signal.signal, (signal.SIGINT, signal.SIG_IGN))


_load_once = lru_cache(maxsize=1)(load)


def _invert(job: Job, settings: Settings) -> str | None:
    model = _load_once(settings.model)
    runs = model.invert_file(job.sound, settings.lookahead_ms, settings.chunk_ms, settings.channel)
    write: Callable[..., None] = resolve_name(FORMATS[settings.format].writer)
    if settings.format == "mp4":
        write = partial(write, sound=job.sound, channel=settings.channel)
    try:
        with written_atomically(job.output, overwrite=True) as temporary:
            write(temporary, model, runs)
    except RtinvError as error:
        return str(error)
    except OSError as error:
        return f"cannot write {job.output}: {error.strerror or error}"
    return None
