from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from rich.console import Console
from rich.live import Live
from rich.text import Text

from rtinv.audio.playback import Playback
from rtinv.cli import common
from rtinv.cli.sketch import sketch
from rtinv.clock import now
from rtinv.frames import Frames
from rtinv.live import LiveRun
from rtinv.model import BUNDLED_SAMPLE, Model, load
from rtinv.outputs.zeromq import Publisher
from rtinv.subscriber import subscribe

_FRAMES_A_PICTURE = 3


def configure(parser: ArgumentParser) -> None:
    common.add_publish_option(parser)


def run(arguments: Namespace) -> None:
    model, console = load(), Console()
    with closing(Playback(BUNDLED_SAMPLE)) as source:
        with common.announcing_compilation():
            live = LiveRun(model, source)
        with (
            closing(Publisher(arguments.publish)) as publisher,
            subscribe(publisher.address, latest=True, timeout_s=0.1) as subscription,
            ThreadPoolExecutor(1) as engine,
            common.stop_on_interrupt() as stop,
        ):
            common.say(
                f"Publishing the bundled sample on {publisher.address}; `rtinv live` does so for your microphone"
            )
            playing = engine.submit(live.run, [publisher], stop)
            with Live(console=console, auto_refresh=False) as screen:
                while not playing.done():
                    for frames in subscription:
                        if frames.seq[0] % _FRAMES_A_PICTURE == 0:
                            screen.update(_picture(model, frames, console), refresh=True)
            playing.result()


def _picture(model: Model, frame: Frames, console: Console) -> Text:
    outlines = [*model.anatomy.values(), *(points[0] for points in frame.parts.values())]
    sound = frame.phone[0] if frame.phone is not None and frame.speech[0] > 0.5 else "not speaking"
    delay = "" if frame.captured is None else f"{1000 * (now() - frame.captured[0]):.0f} ms from sound to subscriber"
    drawing = sketch(outlines, console.width, max(console.height - 4, 4))
    return Text(f"{drawing}\n{frame.time[0]:5.2f} s  {sound:12}  {delay}\nAn estimate, for an average anatomy")
