"""Comparing a speaker with a target: distances, hints, hits, and alignment with a teacher."""
