from argparse import ArgumentParser, Namespace

from rtinv.audio.portaudio import devices


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--outputs", action="store_true", help="list the outputs instead, for `rtinv latency --click`")


def run(arguments: Namespace) -> None:
    found = devices("output" if arguments.outputs else "input")
    for number, name, system, rate, channels, default in found:
        print(f"{number:3}  {name} ({system}, {rate} Hz, {channels} ch{', the default' * default})")
    if not found:
        print("No devices were found. `rtinv live --input FILE` and `rtinv demo` need none.")
