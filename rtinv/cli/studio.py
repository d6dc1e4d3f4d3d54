"""What `demo`, `live` and `serve` share: the options for practice and for the page."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rtinv.model import Model
from rtinv.practice import find_target
from rtinv.practice.lesson import Lesson
from rtinv.units import HOP_MS
from rtinv.web import DEFAULT_PORT
from rtinv.web.studio import Studio

if TYPE_CHECKING:
    from rtinv.basis import Basis

_SCHEMATIC = "schematic"


def add_studio_options(parser: ArgumentParser, default_basis: str | None = None) -> None:
    parser.add_argument(
        "--basis",
        default=default_basis,
        metavar="B.h5",
        help=f"3D volumes to blend, or `{_SCHEMATIC}` for a drawn set (default: %(default)s)",
    )
    practice = parser.add_argument_group("practice and the page")
    practice.add_argument("--target", metavar="T", help="a sound such as i, r or s; a lesson's label; or a recording")
    practice.add_argument("--targets", type=Path, metavar="DIR", help="a lesson: recordings named by their labels")
    practice.add_argument("--hints", type=Path, metavar="FILE", help="a translation of the hints")
    practice.add_argument(
        "--port", type=int, metavar="N", help=f"the page's (default: {DEFAULT_PORT}, or any free one)"
    )
    practice.add_argument(
        "--allow-origin", action="append", default=[], metavar="URL", help="let this site's pages use the WebSocket"
    )


def add_browser_option(parser: ArgumentParser) -> None:
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the page's link")


def load_studio(model: Model, arguments: Namespace) -> Studio:
    lesson, name, target = Lesson.load(model, arguments.targets, arguments.hints), arguments.target, None
    if name is not None:
        is_file = Path(name).suffix and all(known.label != name for known in lesson.targets)
        target = find_target(model, Path(name) if is_file else name, lesson.targets)
    chunk_ms = HOP_MS if arguments.chunk is None else arguments.chunk
    return Studio(model, lesson, _load_basis(model, arguments.basis), target, arguments.lookahead, chunk_ms)


def _load_basis(model: Model, name: str | None) -> "Basis | None":
    if name is None:
        return None
    from rtinv import basis

    return basis.schematic_basis(model) if name == _SCHEMATIC else basis.load_basis(Path(name))
