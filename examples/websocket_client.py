"""Has `rtinv serve` invert a 16-bit mono WAV file: python websocket_client.py TAKE.wav [ws://127.0.0.1:8556/]"""

import json
import sys
import wave
from threading import Thread

import msgpack
import numpy as np
from websockets.sync.client import connect

with wave.open(sys.argv[1]) as file, connect(sys.argv[2] if sys.argv[2:] else "ws://127.0.0.1:8556/") as socket:

    def send_sound() -> None:
        while pcm := file.readframes(1024):
            socket.send(pcm)
        socket.send(b"")  # the server sends the last frames, and closes

    socket.send(json.dumps({"rate": file.getframerate(), "format": "s16le", "lookahead_ms": 20}))
    Thread(target=send_sound, daemon=True).start()
    for message in socket:
        frame = msgpack.unpackb(message)
        tongue = np.frombuffer(frame["parts"]["tongue"], "<f4").reshape(-1, 2)
        print(f"{frame['time']:.2f} s: the tongue is {tongue[:, 1].max():.1f} mm high")
