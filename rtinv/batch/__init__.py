"""One task on many files: `plan` names their results, and `run` makes them, here or on a cluster."""

from rtinv.batch.plan import SOUND_SUFFIXES, sounds_in

__all__ = ["SOUND_SUFFIXES", "sounds_in"]
