"""What there is to practise, and in which words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rtinv.model import Model
from rtinv.practice.coach import Target
from rtinv.practice.hints import ENGLISH, read_hints
from rtinv.practice.targets import built_in_targets, lesson_targets


@dataclass(frozen=True)
class Lesson:
    targets: list[Target]  # a teacher's recordings, then the built-in sounds
    hints: dict[str, str]

    @classmethod
    def load(cls, model: Model, folder: Path | None = None, hints: Path | None = None) -> Self:
        """The built-in targets and a folder's. Its own hints.txt is used unless `hints` names another."""
        recorded = lesson_targets(model, folder) if folder else []
        if folder and not hints:
            hints = next((path for path in folder.iterdir() if path.name.lower() == ENGLISH.name), None)
        return cls([*recorded, *built_in_targets(model)], read_hints(hints))
