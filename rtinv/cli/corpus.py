from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from rtinv.files import require_new
from rtinv.units import FRAME_RATE
from rtinv_trainer.configuration import converted, merged, read_toml
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.importing import Findings, import_corpus
from rtinv_trainer.corpus.preview import doubts, draw_preview
from rtinv_trainer.corpus.splits import minutes_of, sentences_of
from rtinv_trainer.tracks import FORMATS
from rtinv_trainer.tracks.settings import Settings

_MOST_LISTED = 20


def configure(parser: ArgumentParser) -> None:
    summary = "pair audio, tracks and TextGrids by name, and write them as one corpus"
    parser = parser.add_subparsers(metavar="ACTION", required=True).add_parser(
        "import", help=summary, description=summary, argument_default=SUPPRESS
    )
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="C.h5")
    parser.add_argument("--settings", type=Path, metavar="FILE.toml", help="any of the options below; they override it")
    usual = Settings()

    add = parser.add_argument_group("what a format may not say").add_argument
    add("--format", choices=FORMATS, help="read only tracks of this kind (default: all that are known)")
    add("--rate", type=float, metavar="HZ", help="frames a second")
    add("--scale", type=float, metavar="MM", help="mm in one unit or pixel")
    add("--x", choices=["forward", "backward"], help="where x grows")
    add("--y", choices=["up", "down"], help="where y grows")
    add("--order", choices=["xy", "yx"], help="of a point's two numbers; yx is row and column")
    add("--channels", type=_named, nargs="+", action="extend", metavar="PART=A,B", help="names, or numbers from 1")
    add("--first-frame", type=int, metavar="N", help="the number of the image taken as the audio began")
    add("--sensors", action="store_true", help="NumPy arrays hold sensors, not contours")

    add = parser.add_argument_group("timing").add_argument
    add("--offset", dest="offset_ms", type=float, metavar="MS", help="add this to the track's times")
    add("--exposure", dest="exposure_ms", type=float, metavar="MS", help="of an image (default for MRI: a whole frame)")
    add("--pause", dest="pause_ms", type=float, metavar="MS", help=f"that ends a sentence (default: {usual.pause_ms})")

    add = parser.add_argument_group("what to keep").add_argument
    add("--parts", nargs="+", metavar="PART", help="(default: all)")
    add("--outline", dest="outlines", type=_named, action="append", metavar="NAME=FILE", help="such as palate=pal.csv")
    add("--tier", metavar="NAME", help=f"the TextGrids' phones (default: {usual.tier})")
    add("--silences", nargs="*", metavar="LABEL", help=f"besides an empty one (default: {' '.join(usual.silences)})")
    add("--channel", dest="audio_channel", type=int, metavar="N", help="of the audio, from 1 (default: mix them)")
    add("--gap", dest="longest_gap_ms", type=float, metavar="MS", help=f"to fill (default: {usual.longest_gap_ms})")
    add("--outlier", dest="outlier_mm", type=float, metavar="MM", help=f"a jump's size (default: {usual.outlier_mm})")
    add("--least-confidence", type=float, metavar="P", help=f"of a tracked point (default: {usual.least_confidence})")
    add("--skip-bad", action="store_true", help="leave out a take that cannot be used, instead of stopping")


def _named(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _settings(arguments: Namespace) -> Settings:
    given = {name: value for name, value in vars(arguments).items() if name in Settings.__struct_fields__}
    given["channels"] = {part: channels.split(",") for part, channels in given.get("channels", ())}
    given["outlines"] = dict(given.get("outlines", ()))
    if "settings" not in arguments:
        return converted(given, Settings, "an option is not valid")
    stored = read_toml(path := arguments.settings)
    outlines = converted(stored, Settings, path).outlines
    stored["outlines"] = {name: str(path.parent / file) for name, file in outlines.items()}
    return converted(merged(stored, given), Settings, "an option is not valid")


def run(arguments: Namespace) -> None:
    output = arguments.output
    preview = Path(f"{output}.png")
    for path in (output, preview):
        require_new(path)
    findings = import_corpus(arguments.folder, output, _settings(arguments))
    with Corpus(output) as corpus:
        _print_findings(corpus, findings)
        draw_preview(corpus, preview)
        _print_some([f"Doubtful: {doubt}" for doubt in doubts(corpus)])
    print(f"Wrote {output}; look at {preview} before you train")


def _print_findings(corpus: Corpus, findings: Findings) -> None:
    takes, sentences, frames = corpus.takes, sentences_of(corpus.takes), findings.frames
    spoken = sum(span.frames for span in sentences) / FRAME_RATE / 60
    print(f"Takes: {len(takes)} ({minutes_of(takes):.1f} min); speakers: {len({take.speaker for take in takes})}")
    print(f"Sentences: {len(sentences)} ({spoken:.1f} min)")
    print("Points:", ", ".join(f"{name} {points}" for name, points in corpus.parts.items()))
    print(f"Phones: {len(corpus.phones)}; takes with a TextGrid: {findings.labelled}")
    if corpus.anatomy:
        print("Outlines:", ", ".join(corpus.anatomy))
    print(f"Frames filled in: {frames['filled']}; masked: {frames['gap']} in gaps, {frames['outlier']} as outliers")
    unequal = findings.unequal.items()
    _print_some(
        [f"Unequal: {path} ends at {track:.2f} s, its audio at {audio:.2f} s" for path, (audio, track) in unequal]
    )
    _print_some([f"Left out: {path}: {reason}" for path, reason in findings.left_out.items()])


def _print_some(lines: list[str]) -> None:
    for line in lines[:_MOST_LISTED]:
        print(line)
    if len(lines) > _MOST_LISTED:
        print(f"... and {len(lines) - _MOST_LISTED} more")
