from argparse import ArgumentParser, Namespace

from rtinv.audio.microphone import input_devices


def configure(parser: ArgumentParser) -> None:
    """There are no options."""


def run(arguments: Namespace) -> None:
    devices = input_devices()
    for device in devices:
        default = ", the default" if device.default else ""
        print(f"{device.number:3}  {device.name} ({device.system}, {device.rate} Hz, {device.channels} in{default})")
    if not devices:
        print("No audio inputs were found. `rtinv live --input FILE` and `rtinv demo` need none.")
