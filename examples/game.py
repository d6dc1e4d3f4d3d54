"""A biofeedback game: say each sound that is asked for. Run `rtinv live`, and then: python game.py [SOUND...]"""

import argparse

import rtinv
from rtinv.practice import Coach, find_target
from rtinv.practice.hints import read_hints

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sounds", nargs="*", default=["s", "i", "r"])
parser.add_argument("--address", default="tcp://127.0.0.1:5556")
arguments = parser.parse_args()

model, hints = rtinv.load(), read_hints()
with rtinv.subscribe(arguments.address) as frames:
    for sound in arguments.sounds:
        target = find_target(model, sound)
        coach = Coach(model, target)
        print(f"Say [{target.label}] as in {target.example}", flush=True)
        for count, frame in enumerate(frames, 1):
            distance, hint, hit = coach.judge(frame)[0]
            if hit:
                print(f"\r★ in {count / 100:.1f} s".ljust(70))
                break
            if count % 10 == 0:
                track = ("·" * round(max(0, 20 - 2 * distance)) + "●").ljust(21)
                print(f"\r{track}| {hints[hint]}".ljust(70), end="", flush=True)
print("You got them all!")
