"""Which files a batch takes, and where their results go."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from rtinv.batch.job import Job
from rtinv.errors import RtinvError
from rtinv.files import files_below, require_new

# What a folder is searched for. A file that is named outright may have any suffix.
SOUND_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3gp aac aif aifc aiff amr au avi caf flac m4a m4v mka mkv mov mp2 mp3 mp4 mpg "  # noqa: SIM905
    "oga ogg ogv opus rf64 sph w64 wav webm wma wmv wv".split()
)

Finder = Callable[[Path], list[Path]]


def sounds_in(folder: Path) -> list[Path]:
    return [path for path in files_below(folder) if path.suffix.lower() in SOUND_SUFFIXES]


def plan_jobs(inputs: Sequence[Path], output_folder: Path, suffix: str, find: Finder = sounds_in) -> list[Job]:
    """A job for each file, with results that mirror the input's folders and displace no input and no other result."""
    names = _mirrored(inputs, output_folder, find)
    stems = Counter(_folded(_stem(name)) for name in names.values())
    jobs: dict[str, Job] = {}
    for source, name in names.items():
        stem = _stem(name) if stems[_folded(_stem(name))] == 1 else name
        job = Job(source.absolute(), output_folder.absolute() / f"{stem}.{suffix}")  # a worker has its own folder
        if (rival := jobs.setdefault(_folded(job.output), job)) != job:
            raise RtinvError(f"{rival.source} and {source} would both become {job.output}; give their common folder")
    spare_inputs(list(jobs.values()))
    require_new(next(iter(jobs.values())).output, overwrite=True)
    return list(jobs.values())


def spare_inputs(jobs: Sequence[Job], *others: Path) -> None:
    """Refuse jobs whose results would take the place of any job's source, or of these other inputs."""

    def identity(path: Path) -> tuple[int, int]:
        return (status := path.stat()).st_dev, status.st_ino  # the same through links, and in any case of letters

    if taken := {identity(job.output) for job in jobs if job.output.exists()}:
        for source in (*others, *(job.source for job in jobs)):
            if source.exists() and identity(source) in taken:
                raise RtinvError(f"{source} would be overwritten by a result; choose another place for it")


def _mirrored(inputs: Sequence[Path], output_folder: Path, find: Finder) -> dict[Path, Path]:
    """Each file's name below the output folder."""
    names: dict[Path, Path] = {}
    for given in dict.fromkeys(inputs):
        if not given.is_dir():
            names[given] = Path(given.name)
            continue
        home, sources = given.resolve(), find(given)
        if home in output_folder.resolve().parents:  # earlier results are no input
            results = given / output_folder.resolve().relative_to(home)
            sources = [source for source in sources if not source.is_relative_to(results)]
        if not sources:
            raise RtinvError(f"{given} holds no audio or video files")
        parent = Path(home.name if len(inputs) > 1 or given in sources else "")
        names |= {source: parent / source.relative_to(given) for source in sources}
    return names


def _stem(name: Path) -> Path:
    return (name.with_suffix("") if name.suffix.lower() == ".gz" else name).with_suffix("")


def _folded(path: Path) -> str:
    return str(path).casefold()  # as macOS and Windows compare names
