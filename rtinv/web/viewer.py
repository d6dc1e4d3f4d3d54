"""The page for one live run, on this machine alone."""

import os
import sys
import webbrowser
from threading import Thread

from rtinv.audio.playback import Playback
from rtinv.live import LiveRun
from rtinv.web.access import Access
from rtinv.web.feed import Feed
from rtinv.web.server import Server
from rtinv.web.studio import Studio


class Viewer(Feed):
    """A sink that serves the page."""

    def __init__(self, studio: Studio, access: Access, live: LiveRun, stream_id: str) -> None:
        super().__init__(live.source, stream_id)
        studio.warm_up()
        self.link, self._server = access.link, Server(studio, access, self)
        if not isinstance(live.source, Playback):  # a microphone would take the page's own sound for the pupil's
            live.muted = lambda: bool(self.playing)

    def open_browser(self) -> None:
        """Without a screen this does nothing, since a text browser would take over the terminal."""
        if sys.platform in ("darwin", "win32") or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
            Thread(target=webbrowser.open, args=(self.link,), daemon=True).start()

    def close(self) -> None:
        super().close()
        self._server.close()
