"""Batches under faults, with real worker processes and a real Dask cluster."""

import subprocess
import sys
from contextlib import ExitStack

import h5py
import numpy as np
import psutil
import pytest
import soundfile

from rtinv.cli import main
from rtinv_synth.batch import Rendering
from tests.support import free_port, running_rtinv
from tests.web.serving import eventually

NAMES = [f"{folder}/{number}" for folder in ("a", "b é/c") for number in range(4)]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def writer_in_mid_file(processes, folder):
    """Stop a process while it has a half-written result open, and return it."""

    def writing(process):
        return any(file.path.startswith(str(folder)) and ".partial-" in file.path for file in process.open_files())

    def caught():
        for process in filter(writing, processes()):
            process.suspend()
            if writing(process):
                return process
            process.resume()
        return None

    return eventually(caught, 120)


@pytest.fixture(scope="module")
def takes(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for number, name in enumerate(NAMES):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{name}.wav", np.resize(speech[1000 * number :], 40 * 16000), 16000)
    return folder


@pytest.fixture(scope="module")
def expected(takes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    assert main(["invert", str(takes), "-o", str(folder), "--jobs", "1"]) == 0
    assert sorted(contents(folder)) == [f"{name}.h5" for name in NAMES]
    return contents(folder)


def test_a_worker_that_is_killed_costs_nothing(takes, expected, tmp_path):
    with running_rtinv("invert", takes, "-o", tmp_path, "--jobs", 2) as batch:
        writer_in_mid_file(psutil.Process(batch.pid).children, tmp_path).kill()
        assert batch.wait(120) == 0
    assert contents(tmp_path) == expected


def test_an_interrupted_batch_leaves_whole_files_and_a_rerun_does_the_rest(takes, expected, tmp_path):
    with running_rtinv("invert", takes, "-o", tmp_path, "--jobs", 1) as batch:
        eventually(lambda: list(tmp_path.rglob("[!.]*.h5")), 120)
        worker = writer_in_mid_file(psutil.Process(batch.pid).children, tmp_path)
        batch.terminate()
        assert (batch.wait(60), worker.is_running()) == (130, False)
    assert contents(tmp_path).items() < expected.items()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.h5")}
    assert main(["invert", str(takes), "-o", str(tmp_path), "--jobs", "1"]) == 0
    assert contents(tmp_path) == expected
    assert {path: path.stat().st_mtime_ns for path in finished} == finished


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler's address, and its two workers, which have another working folder."""
    address, home = f"tcp://127.0.0.1:{free_port()}", tmp_path_factory.mktemp("cluster")
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--local-directory", home]
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *quiet]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        scheduler, *workers = start("scheduler", "--host", address), start(*worker), start(*worker)
        eventually(lambda: all(any(link.raddr for link in worker.net_connections()) for worker in workers), 120)
        listening = [link.laddr.ip for member in (scheduler, *workers) for link in member.net_connections()]
        assert set(listening) == {"127.0.0.1"}
        yield address, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_files(takes, expected, cluster, tmp_path):
    address, workers = cluster
    with running_rtinv("invert", takes, "-o", "out", "--scheduler", address, cwd=tmp_path) as batch:
        writer_in_mid_file(lambda: workers, tmp_path).kill()
        assert batch.wait(120) == 0
    assert contents(tmp_path / "out") == expected


def test_a_folder_is_rendered_alike_here_and_on_a_cluster(speech, cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/deep").mkdir(parents=True)
    soundfile.write("in/a.flac", speech[:16000], 16000)
    assert main(["invert", "in/a.flac", "-o", "in/deep"]) == 0
    (tmp_path / "in/broken.wav").write_bytes(b"RIFF")
    render = ["synth", "render", "in", "--format", "h5", "--every", "60"]
    for place in (["-o", "there", "--scheduler", cluster[0]], ["-o", "in/here", "--jobs", "1"]):
        assert main([*render, *place]) == 1
        assert "broken.wav" in capsys.readouterr().err.splitlines()[-1]
    assert contents(tmp_path / "there") == contents(tmp_path / "in/here")
    assert sorted(contents(tmp_path / "there")) == ["a.h5", "deep/a.h5"]
    with h5py.File("there/deep/a.h5") as file:
        assert len(file["volumes"]) == 2

    (tmp_path / "in/broken.wav").unlink()
    assert main([*render, "-o", "in/here"]) == 0  # its own results are no input
    assert "Kept 2" in capsys.readouterr().err


def test_bad_settings_end_a_batch_with_one_line(takes, tmp_path, capfd):
    assert main(["invert", str(takes), "-o", str(tmp_path), "--jobs", "1", "--lookahead", "15"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "multiple of 10" in line


def test_a_missing_extra_is_named(takes, tmp_path, address, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "rtinv.batch.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["invert", str(takes), "-o", str(tmp_path), "--scheduler", address]) == 1
    assert 'pip install ".[cluster]"' in capsys.readouterr().err


@pytest.mark.parametrize("scheduler", ["127.0.0.1", "gopher://127.0.0.1:1"])
def test_a_malformed_scheduler_gets_an_example(takes, tmp_path, capsys, scheduler):
    assert main(["invert", str(takes), "-o", str(tmp_path), "--scheduler", scheduler]) == 1
    assert "an address is like" in capsys.readouterr().err


def test_a_folder_of_dicom_files_is_one_movie(tmp_path):
    for name in ("scan/1.dcm", "scan/2.dcm", "scan/later/1.IMA", "scan/m.nii.gz", "scan/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    jobs = Rendering().plan([tmp_path / "scan"], tmp_path / "out", None, overwrite=False)
    outputs = [job.output.relative_to(tmp_path / "out").as_posix() for job in jobs]
    assert outputs == ["scan.mp4", "scan/later.mp4", "scan/m.mp4"]
