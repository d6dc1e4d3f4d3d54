"""Draws each sound's mean shape in the bundled model: python -m bench.phone_shapes FILE."""

import sys

from matplotlib.figure import Figure

import rtinv

model = rtinv.load()
figure = Figure((15, 11), layout="constrained")
grid = figure.subplots(7, 9).flat
for axes in grid.copy():
    axes.set(aspect=1, xlim=(-92, 22), ylim=(-48, 32))
    axes.axis("off")
for axes, (sound, parts) in zip(grid, model.shapes.items(), strict=False):
    axes.set_title(sound, y=0.92)
    for outline in model.anatomy.values():
        axes.plot(*outline.T, color="0.3", linewidth=0.8)
    for name, outline in parts.items():
        axes.plot(*outline.T, color="#c8385a" if name == "tongue" else "#3a6ea5", linewidth=1.3)
figure.savefig(sys.argv[1], dpi=75)
