import h5py
import pytest

from rtinv import RtinvError
from rtinv.files import open_hdf5, stamp, written_atomically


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
