import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rtinv import RtinvError
from rtinv_trainer.tables import read_records, read_table
from rtinv_trainer.textgrids import read_tier
from tests.trainer.lab import write_grid

STYLES = [
    (",", "."),
    (", ", "."),
    (";", "."),
    (";", ","),
    ("\t", "."),
    ("\t", ","),
    ("  ", "."),
    (" ", ","),
    ("|", "."),
]


@given(
    arrays(float, (4, 3), elements=st.floats(-999, 999).map(lambda value: round(value, 2))),
    st.sampled_from(STYLES),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "\ufeff", "Session 3, exported 2024\n\n"]),
)
def test_a_table_gives_the_same_numbers_however_it_was_saved(tmp_path_factory, values, style, newline, top):
    separator, mark = style
    rows = [["Time_S", "A_x", "a_Y"], *([f"{value:.2f}".replace(".", mark) for value in row] for row in values)]
    path = tmp_path_factory.mktemp("table") / "table.csv"
    path.write_bytes((top + newline.join(map(separator.join, rows))).encode())
    names, table = read_table(path).under(lambda names: "time_s" in names, "a time")
    assert names == ["time_s", "a_x", "a_y"]
    np.testing.assert_array_equal(table.numbers(), values)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"1,2\n3,4\n5\n", "line 3, has 1 cells instead of 2"),
        (b"1,2\n3,four\n", "line 2, has 'four' where a number is needed"),
        (b"x,y\n#REF!,2\n3,4\n", "line 2, has '#REF!' where a number is needed"),
        (b"1.5;2\n1,234;4\n", "line 2, has '1,234' among decimal points"),
        ("1,2\n3,4\n".encode("utf-16"), "save it again as UTF-8"),
        (b"", "no rows of numbers"),
    ],
)
def test_a_table_that_cannot_be_trusted_names_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.csv").write_bytes(content)
    with pytest.raises(RtinvError, match=f"bad.csv.*{cause}"):
        read_table(tmp_path / "bad.csv").from_numbers().numbers()


def test_records_go_by_plain_names(tmp_path):
    (tmp_path / "who.csv").write_text("Our speakers\n\nSpeaker;Age\ns01;7\n;\ns02\n")
    assert read_records(tmp_path / "who.csv", "age") == [{"speaker": "s01", "age": "7"}, {"speaker": "s02", "age": ""}]


def test_a_tier_is_found_in_any_case_and_a_missing_one_is_named(tmp_path):
    write_grid(tmp_path / "a.TextGrid", [(0.1, 0.25, "ɑ")], 1, tier="Phones")
    assert read_tier(tmp_path / "a.TextGrid", "phones") == [(10, 25, "ɑ")]
    with pytest.raises(RtinvError, match="no interval tier 'words'; it has: phones"):
        read_tier(tmp_path / "a.TextGrid", "words")


def test_a_textgrid_that_starts_before_its_sound_is_refused(tmp_path):
    write_grid(path := tmp_path / "a.TextGrid", [(0, 0.25, "a")], 1)
    path.write_text(path.read_text().replace("xmin = 0 ", "xmin = -0.1 "))
    with pytest.raises(RtinvError, match=r"starts at -0\.1 s"):
        read_tier(path, "phones")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_textgrid_may_have_times_with_exponents(tmp_path, encoding):
    write_grid(path := tmp_path / "a.TextGrid", [(5e-05, 0.25, "ɑ")], 1)
    text = path.read_text("utf-8")
    assert "xmin = 5e-05" in text
    path.write_text(text, encoding, newline="\r\n")
    assert read_tier(path, "phones") == [(0, 25, "ɑ")]


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_a_short_textgrid_keeps_its_last_interval(tmp_path, end):
    header = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
    body = '0 1 <exists> 1 "IntervalTier" "phones" 0 1 2 0 0.5 "a" 0.5 1 "b"'.replace(" ", "\n")
    (path := tmp_path / "a.TextGrid").write_text(header + body + end, newline="")
    assert read_tier(path, "phones") == [(0, 50, "a"), (50, 100, "b")]


def test_every_form_of_one_textgrid_reads_alike(data):
    first, *others = (read_tier(path, "phone") for path in (data / "formats/textgrid").glob("H*.TextGrid"))
    assert len(first) > 30 and others == [first] * 3


def test_a_textgrid_that_is_cut_short_is_not_taken_for_silence(tmp_path):
    write_grid(path := tmp_path / "a.TextGrid", [(0.1, 0.2, "a"), (0.2, 0.3, "b")], 1)
    path.write_text(path.read_text().partition("intervals [3]")[0])
    with pytest.raises(RtinvError, match="cut short"):
        read_tier(path, "phones")


def test_an_accent_is_the_same_however_it_is_stored(tmp_path):
    write_grid(tmp_path / "a.TextGrid", [(0.1, 0.25, "e\u0301")], 1, tier="Phone\u0300mes")
    assert read_tier(tmp_path / "a.TextGrid", "phon\xe8mes") == [(10, 25, "\xe9")]
