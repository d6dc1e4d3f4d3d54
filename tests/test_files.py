import subprocess
import sys

import h5py
import numpy as np
import pytest

from rtinv import RtinvError, arrays
from rtinv.files import files_below, require_new, stamp, written_atomically
from rtinv.hdf5_files import open_hdf5


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (tmp_path / "result").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), written_atomically(tmp_path / "result", overwrite=True) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_damaged_attribute_is_refused_by_name(tmp_path):
    with h5py.File(path := tmp_path / "take.h5", "w") as file:
        file.attrs.update(stamp("recording"))
    path.write_bytes(path.read_bytes().replace(b"GCOL", b"XXXX"))  # the heap that holds strings
    with pytest.raises(RtinvError, match=r"take\.h5 is not an rtinv recording"):
        open_hdf5(path, "recording")


def test_a_kill_in_mid_write_leaves_nothing_under_the_final_name(tmp_path):
    program = """if True:
        import pathlib, sys, rtinv.files
        with rtinv.files.written_atomically(pathlib.Path(sys.argv[1])) as temporary:
            print(temporary.write_text("half"), flush=True)
            input()
    """
    words = [sys.executable, "-c", program, tmp_path / "result"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert int(writer.stdout.readline()) == 4
        writer.kill()
    assert [path.name.startswith(".partial-") for path in tmp_path.iterdir()] == [True]


def test_the_longest_name_can_be_written(tmp_path):
    with written_atomically(path := tmp_path / f"{'a' * 248}.nii.gz") as temporary:
        temporary.write_text(temporary.suffix)
    assert path.read_text() == ".gz"


def test_a_name_that_cannot_be_taken_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("nowhere")
    for name, cause in {"link": "exists already", "file/deep/result": "file is not a folder"}.items():
        with pytest.raises(RtinvError, match=cause):
            require_new(tmp_path / name)


def test_hidden_files_and_folders_are_passed_over(tmp_path):
    for name in ("b/2.wav", "b/._2.wav", "a.wav", ".Trash/a.wav"):
        (path := tmp_path / ".lab" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert files_below(tmp_path / ".lab") == [tmp_path / ".lab/a.wav", tmp_path / ".lab/b/2.wav"]


def test_arrays_must_be_real_and_within_the_limit_when_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "LARGEST_ARRAYS_BYTES", 10_000)
    np.savez_compressed(tmp_path / "big.npz", tongue=np.zeros(2000))
    np.save(tmp_path / "complex.npy", [1j])
    for name, cause in {"big.npz": "holds more than", "complex.npy": "does not hold numbers"}.items():
        with pytest.raises(RtinvError, match=f"{name} .*{cause}"):
            arrays.load_arrays(tmp_path / name)


def test_a_disk_that_fills_gets_one_line_and_leaves_nothing(tmp_path):
    pytest.importorskip("resource")
    program = """if True:
        import pathlib, resource, numpy, rtinv
        from rtinv.files import written_atomically
        from rtinv.outputs.hdf5 import append_columns, new_hdf5
        for most_bytes in (100_000, 3000, 50):
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
            try:
                with written_atomically(pathlib.Path("a.h5")) as path, new_hdf5(path) as file:
                    file["small"] = numpy.ones(500)
                    append_columns(file, {"large": numpy.ones((100, 200))})
            except rtinv.RtinvError as error:
                print(error)
    """
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr, result.returncode) == ("cannot write a.h5: File too large\n" * 3, "", 0)
    assert not list(tmp_path.iterdir())
