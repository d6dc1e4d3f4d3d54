"""Fits a model to a corpus, from scratch or from another model."""
