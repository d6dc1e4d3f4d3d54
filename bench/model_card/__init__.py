"""The figures of docs/model-card.md, for the bundled model or the one that RTINV_MODEL names."""

import os
from collections.abc import Iterator

import rtinv
from bench.model_card import accuracy, presence, shapes, vowels
from bench.model_card.material import Material
from bench.report import Row, data_folder


def rows() -> Iterator[Row]:
    material = Material(rtinv.load(os.environ.get("RTINV_MODEL")), data_folder())
    for checks in (accuracy, presence, vowels, shapes):
        yield from checks.rows(material)
