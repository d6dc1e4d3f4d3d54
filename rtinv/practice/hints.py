"""The words for each hint's code, in English or in a teacher's translation."""

import re
from pathlib import Path

from rtinv.errors import RtinvError
from rtinv.files import read_unicode

ENGLISH = Path(__file__).with_name("hints.txt")
_LARGEST_BYTES = 1 << 17
_ENTRY = re.compile(
    r'"?(?P<code>\w+)"?\s*?(?P<separator>[=:;,|\t]| (?!\s*[=:;,|])|$)\s*(?P<quote>"?)(?P<words>.*?)(?P=quote)[\t;,]*'
)


def read_hints(translation: Path | None = None) -> dict[str, str]:
    """Code to words. What a translation leaves out stays in English."""
    english = {entry["code"]: entry["words"] for _, entry in _entries(ENGLISH.read_text("utf-8"))}
    if translation is None:
        return english
    translated: dict[str, str] = {}
    for number, entry in _entries(read_unicode(translation, _LARGEST_BYTES)):
        code = entry["code"].lower()
        if code in translated:
            raise RtinvError(f"{translation}, line {number}: {code} is given twice")
        if not entry["separator"].strip(" "):
            if code in english and "_" in code:
                raise RtinvError(f'{translation}, line {number}: {code} needs an "=" before its words')
        elif code in english:
            translated[code] = entry["words"].replace('""', '"') if entry["quote"] else entry["words"]
        elif (entry["separator"] == "=" and code != "sep") or "_" in code:  # the rest are titles, and Excel's "sep="
            raise RtinvError(f"{translation}, line {number}: {code} is not a hint's code; {ENGLISH} has them all")
    if not translated:
        raise RtinvError(f"{translation} holds no hints; its lines are like: round_lips = Round your lips")
    return english | {code: words for code, words in translated.items() if words}


def _entries(text: str) -> list[tuple[int, re.Match[str]]]:
    lines = enumerate(text.splitlines(), 1)
    return [(number, entry) for number, line in lines if (entry := _ENTRY.fullmatch(line.strip()))]
