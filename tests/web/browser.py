"""A real Chromium, with a sound file as its microphone."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_PATIENCE_MS = 60_000


@contextmanager
def chromiums():
    """Yields a function that starts one; its microphone plays a WAV file again and again."""
    with sync_playwright() as playwright:

        def launch(microphone=None):
            flags = [*_OFFLINE, "--disable-gpu", "--enable-unsafe-swiftshader"]  # WebGL needs no GPU then
            if microphone:
                flags += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
                flags += [f"--use-file-for-fake-audio-capture={microphone}"]
            return playwright.chromium.launch(executable_path=CHROMIUM, args=flags)

        yield launch


@contextmanager
def visiting(browser, link, script="", **options):
    """The page, with `script` run ahead of its own. An error in it, or a request to any other place, fails."""
    faults = []
    with browser.new_context(**{"viewport": {"width": 1000, "height": 700}} | options) as context:
        page = context.new_page()
        page.set_default_timeout(_PATIENCE_MS)
        page.on("pageerror", faults.append)
        home = "/".join(link.split("/")[:3])
        page.on("request", lambda request: home in request.url or faults.append(request.url))
        page.add_init_script(script)
        page.goto(link)
        yield page
    assert not faults, faults


def link_of(process):
    """The page's link, as a running command prints it."""
    for line in process.stderr:
        if found := re.search(r"https?://\S+", line.decode()):
            return found[0]
    raise AssertionError("the command ended without printing a link")
