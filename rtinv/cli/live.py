import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from rtinv.audio.source import Source
from rtinv.cli import common, studio
from rtinv.cli.sources import add_source_options, open_source
from rtinv.cli.status import status_line
from rtinv.clock import now
from rtinv.files import require_new
from rtinv.live import LiveRun, Sink
from rtinv.model import Model, load
from rtinv.outputs.zeromq import Publisher
from rtinv.web.studio import Studio


def configure(parser: ArgumentParser) -> None:
    add_source_options(parser)
    common.add_model_options(parser)
    common.add_publish_option(parser)
    outputs = parser.add_argument_group("more outputs")
    outputs.add_argument("--view", action="store_true", help="serve the page and the WebSocket on this machine")
    outputs.add_argument("--record", type=Path, metavar="F.h5", help="store the sound and the frames")
    outputs.add_argument("--osc", metavar="HOST:PORT", help="send Open Sound Control")
    outputs.add_argument(
        "--lsl", nargs="?", const="machine", choices=("machine", "network"), help="offer a Lab Streaming Layer stream"
    )
    studio.add_browser_option(parser)
    studio.add_studio_options(parser)


def run(arguments: Namespace) -> int:
    if arguments.record:
        require_new(arguments.record)
    return publish(load(arguments.model), open_source(arguments), arguments)


def publish(model: Model, source: Source, arguments: Namespace) -> int:
    """Run a source to its end. The status is 1 if a recording was cut short."""
    with ExitStack() as stack:
        stack.enter_context(closing(source))
        stack.enter_context(common.announcing_compilation())
        model.stream()  # the slowest kernel loads now, and all else while subscribers connect
        publisher = stack.enter_context(closing(Publisher(arguments.publish, curve=arguments.curve)))
        bound_at = now()
        setup = studio.load_studio(model, arguments)
        live = LiveRun(
            model,
            source,
            lookahead_ms=setup.lookahead_ms,
            chunk_ms=setup.chunk_ms,
            basis=setup.basis,
            target=setup.target,
        )
        sinks = [stack.enter_context(closing(sink)) for sink in _open_sinks(setup, live, publisher, arguments)]
        with common.stop_on_interrupt() as stop:
            common.say(f"Publishing {source.name} ({source.rate} Hz) on {publisher.address}; Ctrl-C ends")
            if publisher.key:
                common.say(f"It is encrypted; subscribers need --key={shlex.quote(publisher.key)}")
            with status_line(live.meters, source.device_part):
                live.run([publisher, *sinks], stop, bound_at)
    return int(any(getattr(sink, "failure", None) for sink in sinks))


def _open_sinks(setup: Studio, live: LiveRun, publisher: Publisher, arguments: Namespace) -> Iterator[Sink]:
    """Each is imported only if it is asked for. The recording is last, so that no other's fault leaves one behind."""
    if arguments.osc:
        from rtinv.outputs.osc import OscSender

        yield OscSender(arguments.osc, setup.model)
    if arguments.lsl:
        from rtinv.outputs.lsl import LslOutlet

        yield LslOutlet(setup.model, live.source.name, network=arguments.lsl == "network")
    if arguments.view:
        from rtinv.web.access import Access
        from rtinv.web.viewer import Viewer

        viewer = Viewer(setup, Access(port=arguments.port, origins=arguments.allow_origin), live, publisher.stream_id)
        yield viewer
        common.say(f"The page is at {viewer.link}")
        if arguments.browser and sys.stderr.isatty():
            viewer.open_browser()
    if arguments.record:
        from rtinv.outputs.recorder import Recorder

        yield Recorder(arguments.record, setup.model, live.source.rate)
