import numpy as np
import pytest
from roifile import ImagejRoi

from rtinv import RtinvError
from rtinv_trainer.corpus.cleaning import cleaned, respaced
from rtinv_trainer.tracks import aaa, images, read_track
from rtinv_trainer.tracks.outline import read_outline
from rtinv_trainer.tracks.settings import Settings

MRI = {"rate": 50, "scale": 2, "x": "backward"}


def in_mm(track, part="tongue"):
    return track.axes.to_mm(track.parts[part])


def assert_is_a_tongue(contour):
    """Life size, and arched."""
    contour = respaced(contour[None])[0]
    assert 50 < np.linalg.norm(np.diff(contour, axis=0), axis=1).sum() < 250
    assert contour[10:40, 1].max() > max(contour[0, 1], contour[-1, 1]) + 3


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("mview/F01_B01_S01_R01_N.mat", "hprc/F01/F01_B01_S01_R01_N.csv"),
        ("mview/JW12_TP007.mat", "xrmb/JW12/JW12_TP007.csv"),
        ("mocha/fsew0_001.ema", "mocha/fsew0/fsew0_001.csv"),
        ("xrmb/jw11_tp005.txy", "xrmb/JW11/JW11_TP005.csv"),
    ],
)
def test_a_corpus_own_format_gives_the_measured_sensors(data, source, answer):
    got, right = (
        read_track(path, Settings()) for path in (data / "formats/tracks" / source, data / "measured" / answer)
    )
    assert got.parts.keys() == right.parts.keys()
    for part in right.parts:
        difference = cleaned(got.times, in_mm(got, part), len(right.times), 0.05, 5).points - right.parts[part]
        assert np.isfinite(difference).mean() > 0.8 and np.nanmean(np.abs(difference)) < 0.1


def test_ag501_needs_its_channels_and_finds_idle_ones(data):
    path, axes = data / "formats/tracks/ag501/0023.pos", {"x": "forward", "y": "up"}
    track = read_track(path, Settings(channels={"tongue": ["5-7"], "idle": [12]}, **axes))
    np.testing.assert_allclose(in_mm(track).mean(0), [[-38.6, 10], [-24.4, 10.2], [-13.4, 5.9]], atol=0.1)
    assert track.times[-1] == pytest.approx(3.58) and np.isnan(track.parts["idle"]).all()
    with pytest.raises(RtinvError, match="--channels"):
        read_track(path, Settings(**axes))


def test_deeplabcut_starts_when_its_param_file_says(data):
    (path,) = (data / "formats/tracks/deeplabcut").glob("*.csv")
    track = read_track(path, Settings(rate=60, scale=0.35, x="forward"))
    assert track.parts["tongue"].shape == (191, 11, 2) and (track.start_s, track.times[60]) == (0.97962, 1)
    assert_is_a_tongue(np.nanmedian(in_mm(track), axis=0))


def test_aaa_exports_are_read_polar_and_cartesian(data):
    folder, settings = data / "formats/tracks/aaa", Settings(x="forward")
    polar = read_track(folder / "File156_splines.csv", settings)
    assert (polar.times[0], polar.times[-1]) == (0.5957, 2.0869)
    np.testing.assert_allclose(polar.parts["tongue"][0, 20], [-1.791, 62.378], atol=1e-3)
    assert np.isnan(polar.parts["tongue"][0, :11]).all()  # which the tracker had no confidence in
    cartesian = aaa.read_cartesian(folder / "it01.tsv", settings)
    assert cartesian.parts["tongue"][0, [0, -1]].tolist() == [[52.2572, 4.4737], [-36.805, -41.0935]]
    with pytest.raises(RtinvError, match="one recording in a file"):
        read_track(folder / "it01.tsv", settings)


def test_mri_contours_are_tongues(data):
    folder = data / "formats/tracks"
    span = read_track(folder / "span/cs_aba_track.mat", Settings(rate=83.28, scale=2.4, x="backward", first_frame=1540))
    rois = images.read_rois(folder / "imagej", Settings(rate=50, scale=0.5, x="backward", first_frame=143020))
    landmarks = {"channels": {"tongue": ["11-30"]}, "order": "yx", "first_frame": 101}
    pts = read_track(folder / "pts", Settings(rate=25, scale=0.735, x="backward", **landmarks))
    assert [len(track.times) for track in (span, rois, pts)] == [117, 1, 5]
    assert set(rois.parts) == {"tongue", "upper_lip", "lower_lip"}
    for track in (span, rois, pts):
        assert_is_a_tongue(in_mm(track)[0])


def test_a_matlab_file_says_which_channels_it_has(data):
    with pytest.raises(RtinvError, match=r"^[^(]*JW12_TP007.mat has no channel tb; it has: ul, ll, t1"):
        read_track(data / "formats/tracks/mview/JW12_TP007.mat", Settings(channels={"tongue": ["tb"]}))


def test_an_outline_comes_from_a_matlab_variable(data):
    assert read_outline(f"{data}/formats/tracks/mview/JW12_TP007.mat:pal").shape == (12, 2)


def write_est(path, rows, names, kind):
    channels = "".join(f"Channel_{index} {name}\n" for index, name in enumerate(names))
    header = (
        f"EST_File Track\nDataType {'ascii' if kind == 'text' else 'binary'}\n"
        f"ByteOrder {'10' if kind == '>f4' else '01'}\n"
        f"NumFrames {len(rows)}\nNumChannels {len(names)}\nBreaksPresent true\n\n{channels}EST_Header_End\n"
    )
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    path.write_bytes(header.encode() + (text.encode() if kind == "text" else rows.astype(kind).tobytes()))


@pytest.mark.parametrize("kind", ["<f4", ">f4", "text"])
def test_est_tracks_are_read_in_either_byte_order_and_as_text(tmp_path, kind):
    path, rows = tmp_path / "a.ema", np.array([[0, 1, 1, 2, 3], [0.5, 0, 0, 0, 0], [1, 1, 4, 5, 6]])
    write_est(path, rows, ["T1_px", "T1_py", "T1_pz"], kind)
    track = read_track(path, Settings(channels={"tongue": ["T1_py:T1_pz"]}, scale=10, x="backward", y="up"))
    np.testing.assert_array_equal(in_mm(track)[:, 0], [[-20, 30], [np.nan, np.nan], [-50, 60]])
    with pytest.raises(RtinvError, match="which channels are sensors"):
        read_track(path, Settings())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(RtinvError, match=r"cut short|cells instead of"):
        read_track(path, Settings())


def test_binary_mocha_needs_no_options(tmp_path):
    rows = np.column_stack([[0, 0.002], [1, 1], np.tile(100 * np.arange(20), (2, 1))])
    write_est(tmp_path / "a.ema", rows, ["ui_x", "li_x", "ul_x", "ll_x", "tt_x", *["****"] * 15], "<f4")
    np.testing.assert_allclose(in_mm(read_track(tmp_path / "a.ema", Settings()))[0], [[-11, 16], [-10, 15], [-4, 9]])


@pytest.mark.parametrize("missing", ["rate", "scale", "x", "y"])
def test_what_a_format_does_not_say_is_asked_for(tmp_path, missing):
    np.save(tmp_path / "a.npy", np.zeros((3, 5, 2)))
    with pytest.raises(RtinvError, match=f"a.npy does not say .* give --{missing}"):
        read_track(tmp_path / "a.npy", Settings(**MRI | {"y": "down", missing: None}))


def test_an_mri_frame_is_timed_at_the_middle_of_its_exposure(tmp_path):
    for number, points in ((1, 3), (2, 4), (4, 3)):
        ImagejRoi.frompoints(np.ones((points, 2)).cumsum(0)).tofile(tmp_path / f"{number:03}_Tongue.roi")
    np.testing.assert_allclose(read_track(tmp_path, Settings(**MRI)).times, [0.01, 0.03, 0.07])
    np.testing.assert_allclose(read_track(tmp_path, Settings(**MRI, exposure_ms=60)).times, [0.03, 0.05, 0.09])
    (tmp_path / "001_Tongue.roi").unlink()
    with pytest.raises(RtinvError, match="--first-frame"):
        read_track(tmp_path, Settings(**MRI))


@pytest.mark.parametrize("name", ["a.csv", "a.ema", "a.txy", "a.pos", "a.mat", "a.npy", "a.npz", "1.roi", "1.pts"])
@pytest.mark.parametrize("size", [0, 3, 300])
def test_junk_is_refused_by_name(tmp_path, name, size):
    (tmp_path / name).write_bytes(np.random.default_rng(size).bytes(size))
    with pytest.raises(RtinvError, match=name):
        read_track(tmp_path if name[0] == "1" else tmp_path / name, Settings(**MRI, y="up"))


@pytest.mark.parametrize(
    "text", ["1 2\n3 4", "1,2,\n3,4,", "Palate of S1\nY;X\n2;1\n4;3", "n,x,y,note\n0,1,2,\n1,3,4,checked"]
)
def test_an_outline_goes_by_its_header_if_it_has_one(tmp_path, text):
    (tmp_path / "palate.csv").write_text(text)
    assert read_outline(str(tmp_path / "palate.csv")).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("end", ["", "\t"])
@pytest.mark.parametrize("last_point", ["82\t83", "\t"])
def test_an_aaa_export_keeps_x_and_y_in_their_places(tmp_path, end, last_point):
    points = "\t".join([*map(str, range(82)), last_point])
    (path := tmp_path / "a.tsv").write_text("".join(f"s1\t{time}\t15:11\t{points}{end}\n" for time in "123"))
    tongue = read_track(path, Settings(x="forward")).parts["tongue"]
    np.testing.assert_array_equal(tongue[0, :41], np.arange(82).reshape(-1, 2))
    path.write_text(path.read_text().replace("s1\t1", "s1\t#REF!"))
    with pytest.raises(RtinvError, match="line 1, has '#REF!'"):
        read_track(path, Settings(x="forward"))


def test_the_totals_under_an_aaa_export_are_no_frame(tmp_path):
    rows = [[label, time, "15:11", *[time] * 84] for label, time in (("s1", "1"), ("s1", "2"), ("Total", "3"))]
    (path := tmp_path / "a.tsv").write_text("\n".join(map("\t".join, rows)))
    with pytest.raises(RtinvError, match="line 3, begins with 'Total'"):
        read_track(path, Settings(x="forward"))


@pytest.mark.parametrize("end", ["", "\t"])
def test_a_polar_export_may_end_its_lines_with_a_separator(tmp_path, end):
    header = 'Time of sample in recording\tR mm values of spline "Tongue"\tAngle values of spline "Tongue"'
    (path := tmp_path / "a.tsv").write_text(f"{header}{end}\n0\t50\t60\t0\t0{end}\n1\t51\t61\t0\t0{end}\n")
    assert in_mm(read_track(path, Settings(x="forward"))).tolist() == [[[0, 50], [0, 60]], [[0, 51], [0, 61]]]


def test_an_absurd_value_is_a_lost_sample(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,tongue1_x,tongue1_y\n0,1,2\n1,3.4e38,1e999")
    np.testing.assert_array_equal(in_mm(read_track(tmp_path / "a.csv", Settings()))[:, 0], [[1, 2], [np.nan, np.nan]])
