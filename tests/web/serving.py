"""A real server in the test's own process."""

import time
from contextlib import closing, contextmanager

from rtinv.practice.lesson import Lesson
from rtinv.web.access import Access
from rtinv.web.server import Server
from rtinv.web.studio import Studio


@contextmanager
def serving(model, *, access=None, feed=None, capacity=16, lesson=None, **settings):
    """Yields the page's link."""
    access = access or Access(port=0)
    with closing(Server(Studio(model, Lesson.load(model, lesson), **settings), access, feed, capacity)):
        yield access.link


def socket_link(link):
    return link.replace("http", "ws", 1)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result
