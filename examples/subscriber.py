"""Prints where the tongue's tip is. Run `rtinv demo` or `rtinv live`, and then: python subscriber.py [ADDRESS]"""

import sys

import rtinv

TIP = 43  # of the bundled model; `rtinv info` lists the landmarks

for frame in rtinv.subscribe(*sys.argv[1:]):
    if frame.speech[0] > 0.5:
        x, y = frame.tongue[0, TIP]
        print(f"{frame.time[0]:.2f} s: the tip is at ({x:.1f}, {y:.1f}) mm", flush=True)
