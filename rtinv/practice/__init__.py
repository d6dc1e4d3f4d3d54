"""Comparing a speaker with a target: distances, hints, hits, and alignment with a teacher."""

from rtinv.practice.coach import Coach, Target
from rtinv.practice.targets import built_in_targets, find_target, lesson_targets, recorded_target

__all__ = ["Coach", "Target", "built_in_targets", "find_target", "lesson_targets", "recorded_target"]
