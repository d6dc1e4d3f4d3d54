import gc
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from rtinv.cli import common, studio
from rtinv.model import load
from rtinv.web import DEFAULT_CAPACITY
from rtinv.web.access import Access
from rtinv.web.server import Server

_WAKE_S = 0.5  # on Windows, Ctrl-C does not end a wait


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--capacity",
        type=common.positive,
        default=DEFAULT_CAPACITY,
        metavar="N",
        help="clients at once; more are refused (default: %(default)s)",
    )
    common.add_model_options(parser)
    studio.add_studio_options(parser)
    lan = parser.add_argument_group("other machines, always with a token and TLS")
    lan.add_argument("--lan", action="store_true", help="serve this machine's network (default: this machine alone)")
    lan.add_argument("--host", metavar="ADDRESS", help="serve on this one of the machine's addresses")
    lan.add_argument("--cert", type=Path, metavar="PEM", help="a certificate (default: a self-signed one)")
    lan.add_argument("--cert-key", type=Path, metavar="PEM", help="its private key, if that is in another file")


def run(arguments: Namespace) -> None:
    with common.announcing_compilation():
        setup = studio.load_studio(load(arguments.model), arguments)
        setup.warm_up()
        access = Access(
            arguments.host,
            arguments.port,
            lan=arguments.lan,
            certificate=arguments.cert,
            private_key=arguments.cert_key,
            origins=arguments.allow_origin,
        )
        server = Server(setup, access, capacity=arguments.capacity)
    gc.freeze()  # a collection that went through all of Numba's objects would stall every speaker
    with closing(server), common.stop_on_interrupt() as stop:
        if access.token:
            _show_qr_code(access.link)
        if access.fingerprint:
            common.say(f"Each browser warns once of the self-signed certificate, whose SHA-256 is {access.fingerprint}")
        common.say(f"Serving up to {arguments.capacity} speakers until Ctrl-C. The page is at {access.link}")
        while not stop.wait(_WAKE_S):
            pass


def _show_qr_code(link: str) -> None:
    import segno

    segno.make_qr(link).terminal(sys.stderr, compact=True)
