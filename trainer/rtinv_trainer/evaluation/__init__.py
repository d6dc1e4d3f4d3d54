"""Scores a model on a corpus, with the real engine."""
