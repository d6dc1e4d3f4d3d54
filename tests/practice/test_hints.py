import pytest

from rtinv import RtinvError
from rtinv.model import BUNDLED_SAMPLE
from rtinv.practice.cues import CUES
from rtinv.practice.hints import read_hints
from rtinv.practice.lesson import Lesson

WORDS = "Lèvres rondes : comme « ou », à peu près"


def test_every_code_has_words():
    assert {code for cue in CUES for code in (cue.too_little, cue.too_much)} <= read_hints().keys()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"round_lips = {WORDS}",
        f"Conseils, en français\r\n\r\ncode;texte\r\nRound_Lips;{WORDS};;\r\n;;\r\ngood;\r\n",
        f'# round_lips = Round\n"round_lips","{WORDS}"\n',
        f"  ROUND_LIPS\t{WORDS}  \n",
    ],
)
def test_a_translation_is_read_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "hints.txt").write_bytes(text.encode(encoding))
    assert read_hints(tmp_path / "hints.txt") == read_hints() | {"round_lips": WORDS}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"round_lips = {WORDS}".encode("cp1252"), "save it as UTF-8"),
        (b"good = Bien\nround_lip = Rondes", "line 2: round_lip is not a hint's code"),
        (b"good = Bien\nround_lips Rondes", "line 2: round_lips needs"),
        (b"good = Bien\nGOOD = Bravo", "line 2: good is given twice"),
        (b"Bonjour", "holds no hints"),
    ],
)
def test_a_faulty_translation_names_the_cause(tmp_path, content, cause):
    (tmp_path / "hints.txt").write_bytes(content)
    with pytest.raises(RtinvError, match=cause):
        read_hints(tmp_path / "hints.txt")


def test_a_lessons_own_hints_are_used(model, tmp_path):
    (tmp_path / "a.flac").write_bytes(BUNDLED_SAMPLE.read_bytes())
    (tmp_path / "Hints.TXT").write_text("good = Bravo")
    assert Lesson.load(model, tmp_path).hints["good"] == "Bravo"
