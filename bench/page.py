"""From a frame's sound to the page's draw call, in Chromium: alone, beside stalled clients, and from its microphone."""

import re
import statistics
import time
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import msgpack
import soundfile
from playwright.sync_api import Page
from websockets.sync.client import connect

from bench.report import Row
from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_SAMPLE
from rtinv.units import RATE
from tests.support import free_port, plain_subscriber, running_rtinv
from tests.web.browser import chromiums, link_of, visiting

SECONDS, STALL_S = 6, 3
TARGET = "≤ 65 ms"

# Notes the time and the newest frame as each picture of the head begins, without the page's own clockwork.
WATCH_DRAWING = """
window.draws = [];
let newest;
window.WebSocket = class extends WebSocket {
  constructor(link) {
    super(link);
    const isFrame = (data) => new Uint8Array(data)[2] === "v".charCodeAt();
    this.addEventListener("message", ({ data }) => isFrame(data) && (newest = data));
  }
};
const { clearRect } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.clearRect = function (...box) {
  if (this.canvas.id === "head" && newest) draws.push([performance.timeOrigin + performance.now(), newest]);
  clearRect.apply(this, box);
};
"""


def draws_over(page: Page, seconds: float, first: str = "") -> list[tuple[float, float]]:
    """When each picture was drawn, and when its frame was sound, from the end of the script `first`."""
    page.evaluate(f"() => {{ {first}; draws.length = 0; }}")
    time.sleep(seconds)
    draws = page.evaluate("draws.map(([ms, data]) => [ms, btoa(String.fromCharCode(...new Uint8Array(data)))])")
    return [(ms / 1000, msgpack.unpackb(b64decode(frame))["captured"]) for ms, frame in draws]


def delays_ms(draws: list[tuple[float, float]]) -> list[float]:
    return [1000 * (drawn - captured) for drawn, captured in draws]


def rows() -> Iterator[Row]:
    address = f"tcp://127.0.0.1:{free_port()}"
    with TemporaryDirectory() as folder, chromiums() as launch:
        soundfile.write(microphone := Path(folder, "sample.wav"), read_audio(BUNDLED_SAMPLE), RATE)
        browser = launch(microphone)
        with (
            running_rtinv("demo", "--repeat", "--target", "s", "--port", 0, "--publish", address) as demo,
            visiting(browser, link := link_of(demo), WATCH_DRAWING) as page,
        ):
            page.get_by_text("Delay from").wait_for()
            alone = delays_ms(draws_over(page, SECONDS))
            yield Row("Sound to the page's draw call, median", statistics.median(alone), "ms", TARGET)
            yield Row("The same, p99", statistics.quantiles(alone, n=100)[-1], "ms")

            with plain_subscriber(address), connect(link.replace("http", "ws"), max_queue=1, close_timeout=0):
                beside = statistics.median(delays_ms(draws_over(page, SECONDS)))
            yield Row("The median beside a stalled subscriber and a stalled WebSocket", beside, "ms", TARGET)

            stall = f"const end = Date.now() + {1000 * STALL_S}; while (Date.now() < end)"
            draws = draws_over(page, 2, first=stall)
            present = next(drawn for drawn, captured in draws if drawn - captured < 0.1)
            yield Row(
                f"From the first picture after a {STALL_S} s stall to one of the present",
                1000 * (present - draws[0][0]),
                "ms",
            )

        with running_rtinv("serve", "--target", "s", "--port", 0) as serve, visiting(browser, link_of(serve)) as page:
            page.get_by_text("Start the microphone").click()
            page.get_by_text("Delay from").wait_for()
            shown = []
            for _ in range(SECONDS):
                time.sleep(1)
                shown.append(page.locator("#delay").inner_text())
            figures = [float(found[1]) for text in shown if (found := re.search(r"(\d+) ms", text))]
            work = f"The median from the browser's microphone, as the page measures it ({shown[-1].split(', ')[-1]})"
            yield Row(work, statistics.median(figures), "ms")
