"""Whatever is done to a file's bytes, its reader gives a result or an `RtinvError`, and warns of nothing."""

import random
import re
from contextlib import closing

import nibabel
import numpy as np
import pytest
import scipy.io
import soundfile
from roifile import ImagejRoi

import rtinv
from rtinv import RtinvError
from rtinv.audio.decode import read_audio
from rtinv.audio.recorded import RecordedAudio
from rtinv_synth.contours import read_contours
from rtinv_synth.movies import open_movie
from rtinv_synth.volumes import read_volumes
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.importing import import_corpus
from rtinv_trainer.recipes import BUILT_IN, load_recipe
from rtinv_trainer.tracks.settings import Settings
from tests.stored import POINTS, SOUND, unpacked
from tests.synth.support import write_video
from tests.trainer.lab import write_grid, write_sound, write_track

TRIES = 40
WORDS = [*b'0 -1 1e30 1e300 1e999 nan " [] null \xff \0'.split(), b"", b"\n", b"9" * 5000]
TIMES, TONGUE = np.arange(20) / 100, POINTS[:, :3]


def spoilt(content, chance):
    """With a few words replaced, or bytes changed, lost or repeated."""
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(1 + min(len(content), chance.choice([300, 3000, 10**9])))
        word = re.compile(rb"[\w.-]+").search(content, at)
        match chance.randrange(7):
            case 0 | 1 if word:
                content[word.start() : word.end()] = chance.choice(WORDS)
            case 2:
                del content[at : at + chance.choice([1, 30, 10**9])]
            case 3:
                content[at:at] = content[at : at + 200]
            case _:
                content[at : at + 1] = [chance.choice([0, 1, 127, 255, chance.randrange(256)])]
    return bytes(content)


def importing(name, write, **settings):
    """A take with this file, and all that is done with it on its way into a corpus."""

    def case(folder):
        write_sound(folder / "take.wav", SOUND)
        (path := folder / name).parent.mkdir(exist_ok=True)
        write(path)

        def read():
            (output := folder / "c.h5").unlink(missing_ok=True)
            import_corpus(folder, output, Settings(x="forward", y="up", **settings))
            read_corpus(output)

        return path, read

    return case


def table(rows, header=""):
    return lambda path: np.savetxt(path, rows, "%g", "\t", header=header, comments="")


def write_ag501(path):
    header = b"AG50xDATA_V003\n00000080\nNumberOfChannels=2\nSamplingFrequencyHz=100\n".ljust(80)
    path.write_bytes(header + np.tile(TONGUE[:, 0], 7).astype("<f4").tobytes())


def write_est(path):
    header = b"EST_File Track\nDataType binary\nNumFrames 20\nNumChannels 2\nChannel_0 a\nChannel_1 b\nEST_Header_End\n"
    path.write_bytes(header + np.c_[TIMES, TONGUE[:, 0]].astype("<f4").tobytes())


def write_mview(path):
    fields = [(name, object) for name in ("NAME", "SRATE", "SIGNAL")]
    signals = np.array([("TT", 100, TONGUE[:, 2]), ("TB", 100, TONGUE[:, 1])], fields)
    scipy.io.savemat(path, {"take": signals}, do_compression=True)
    path.write_bytes(b"MATLAB 5.0".ljust(116) + path.read_bytes()[116:])  # with no date, so that each run is the same


def write_frames(write):
    return lambda path: [write(path.with_stem(str(number)), TONGUE[number]) for number in range(3)]


def write_labelled(path):
    write_track(path.with_suffix(".csv"), TONGUE, ["tongue3", "tongue2", "tongue1"])
    write_grid(path, [(0.02, 0.1, "a"), (0.1, 0.18, "s")], 0.2)


def write_volumes(path):
    for number in range(3):
        nibabel.Nifti1Image(PICTURES.cumsum(0), np.eye(4)).to_filename(path.with_stem(str(number)))


def read_corpus(path):
    with Corpus(path) as corpus:
        return [corpus.read(take.span) for take in corpus.takes]


def read_recording(path):
    with closing(RecordedAudio(path)) as sound:
        return list(sound.blocks(16_000))


def read_model(path):
    assert np.isfinite(rtinv.load(path).invert(SOUND, rate=16_000).points).all()


def read_basis(path):
    basis = rtinv.load_basis(path)
    assert np.isfinite(basis.blend(np.ones(len(basis.names)))).all()


def read_movie(path):
    return list(open_movie(path).blocks())


def reading(name, write, read):
    def case(folder):
        write(path := folder / name)
        return path, lambda: read(path)

    return case


def stored(name, read):
    return lambda folder: (path := unpacked(name, folder), lambda: read(path))


IMAGES = {"rate": 10, "scale": 1}
PICTURES = np.ones((16, 16, 3), np.float32)
CASES = {
    "csv": importing("take.csv", lambda path: write_track(path, TONGUE, ["tongue3", "tongue2", "tongue1"])),
    "xrmb": importing("take.txy", table(np.c_[1e6 * TIMES, np.tile(1000 * TONGUE[:, 0], 8)])),
    "mocha": importing("take.ema", table(np.c_[TIMES, np.ones((20, 21))])),
    "est": importing("take.est", write_est, scale=1, channels={"tongue": ["a:b"]}),
    "ag501": importing("take.pos", write_ag501, channels={"tongue": [1, 2]}),
    "deeplabcut": importing(
        "take.csv",
        table(
            np.c_[range(20), TONGUE[:, 0], np.ones(20), TONGUE[:, 1], np.ones(20)],
            "bodyparts" + 3 * "\ttongue1" + 3 * "\ttongue2" + "\ncoords" + 2 * "\tx\ty\tlikelihood",
        ),
        offset_ms=0,
        **IMAGES,
    ),
    "aaa-polar": importing(
        "take.tsv",
        table(
            np.c_[TIMES, np.tile([50, 60, -1, 1], (20, 1))],
            'Time of sample in recording\tR mm values of spline "Tongue"\tAngle values of spline "Tongue"',
        ),
    ),
    "aaa-cartesian": importing("take.tsv", table(np.c_[TIMES, TIMES, np.ones((20, 84))]), format="aaa-cartesian"),
    "mview": importing("take.mat", write_mview),
    "npy": importing("take.npy", lambda path: np.save(path, TONGUE), **IMAGES),
    "npz": importing("take.npz", lambda path: np.savez(path, tongue=TONGUE), **IMAGES),
    "imagej": importing("take/1.roi", write_frames(lambda path, xy: ImagejRoi.frompoints(xy).tofile(path)), **IMAGES),
    "pts": importing("take/1.pts", write_frames(np.savetxt), order="xy", channels={"tongue": ["1-3"]}, **IMAGES),
    "textgrid": importing("take.TextGrid", write_labelled),
    "recipe": reading("r.toml", lambda path: path.write_bytes(BUILT_IN["live"].read_bytes()), load_recipe),
    "wav": reading("take.wav", lambda path: write_sound(path, SOUND), read_audio),
    "mp3": reading("take.mp3", lambda path: soundfile.write(path, SOUND, 16_000), read_audio),
    "flac": reading("take.flac", lambda path: write_sound(path, SOUND), read_audio),
    "nifti": reading("m.nii", nibabel.Nifti1Image(PICTURES, np.eye(4)).to_filename, read_movie),
    "video": reading("m.avi", lambda path: write_video(path, PICTURES.T, "rawvideo"), read_movie),
    "volume": reading("1.nii", write_volumes, lambda path: read_volumes(path.parent)),
    "npy movie": reading("m.npy", lambda path: np.save(path, PICTURES.T), read_movie),
    "contours": reading("c.npy", lambda path: np.save(path, TONGUE), lambda path: read_contours(path, 20, "a movie")),
    "model": stored("model-1", read_model),
    "recording": stored("recording-1", read_recording),
    "corpus": stored("corpus-1", read_corpus),
    "basis": stored("basis-1", read_basis),
}
RARE_SEEDS = {
    "est": [500134],  # a huge channel count
    "volume": [501556, 501711, 801700, 802305],  # flat, empty, too bright, and with NaN for a place
    "mview": [800431, 800523, 800784, 802002],  # each crashes SciPy's reader
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", CASES)
def test_a_spoilt_file_gives_a_result_or_a_message(tmp_path, kind):
    path, read = CASES[kind](tmp_path)
    read()
    content = path.read_bytes()
    for seed in (*range(TRIES), *RARE_SEEDS.get(kind, ())):
        path.write_bytes(spoilt(content, random.Random(seed)))
        try:
            read()
        except RtinvError as error:
            assert tmp_path.name in str(error)
