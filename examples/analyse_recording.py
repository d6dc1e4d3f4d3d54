"""Each phone's time and tongue height in a recording, with plain h5py: python analyse_recording.py TAKE.h5"""

import sys

import h5py
import numpy as np

with h5py.File(sys.argv[1]) as file:
    speaking = file["speech"][:] > 0.5
    phones = file["phone"].asstr()[:][speaking]
    heights = file["tongue"][:, :, 1].max(axis=1)[speaking]

print("phone  seconds  height (mm)")
for phone in sorted(set(phones), key=lambda phone: -heights[phones == phone].mean()):
    print(f"{phone:5}  {np.sum(phones == phone) / 100:7.2f}  {heights[phones == phone].mean():11.1f}")
