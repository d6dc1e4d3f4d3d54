"""The task of `rtinv synth render`, and the files that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rtinv.basis import load_basis, schematic_basis
from rtinv.batch.job import Job, Task, Work
from rtinv.batch.plan import SOUND_SUFFIXES, plan_jobs, spare_inputs
from rtinv.errors import RtinvError
from rtinv.files import files_below, require_new
from rtinv.model import load
from rtinv_synth import performance
from rtinv_synth.render import Progress, render, unshown

DEFAULT_FORMAT = "mp4"  # the others take 8 MB a frame
_ENDINGS = (*SOUND_SUFFIXES, ".h5", ".hdf5", ".npy", ".nii", ".nii.gz")
_DICOM_ENDINGS = (".dcm", ".ima")


@dataclass(frozen=True)
class Rendering(Task):
    basis: Path | None = None  # or the schematic one
    model: Path | None = None
    every: int = 1
    from_sound: bool = False
    audio: Path | None = None
    fps: float | None = None
    offset_ms: float | None = None
    progress: Progress = unshown

    def plan(self, inputs: Sequence[Path], output: Path, format: str | None, *, overwrite: bool) -> list[Job]:
        """`output` is a folder, unless it has a suffix and is for one input, with no `format`."""
        if len(inputs) == 1 and format is None and output.suffix and not output.is_dir():
            require_new(output, overwrite=overwrite)
            jobs = [Job(inputs[0].absolute(), output.absolute())]
        else:
            jobs = plan_jobs(inputs, output, format or DEFAULT_FORMAT, self._performances_in)
        spare_inputs(jobs, *filter(None, (self.basis, self.model, self.audio)))
        if self.audio and len(jobs) > 1:
            raise RtinvError(f"--audio is one movie's sound, but there are {len(jobs)} inputs")
        return jobs

    def _performances_in(self, folder: Path) -> list[Path]:
        """A folder of DICOM files is one movie."""
        files = [path for path in files_below(folder) if path.absolute() != self.basis]
        series = {path.parent for path in files if path.name.lower().endswith(_DICOM_ENDINGS)}
        return [*sorted(series), *(path for path in files if path.name.lower().endswith(_ENDINGS))]

    def prepare(self) -> Work:
        model = load(self.model)
        basis = load_basis(self.basis) if self.basis else schematic_basis(model)

        def render_one(job: Job) -> None:
            source = performance.of_file(
                basis,
                job.source,
                model,
                from_sound=self.from_sound,
                audio=self.audio,
                fps=self.fps,
                offset_ms=self.offset_ms,
            )
            render(basis, source, job.output, every=self.every, progress=self.progress, overwrite=True)

        return render_one
