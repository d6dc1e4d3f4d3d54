"""A lab's recordings and tracks: importing them into one file, reading it, and splitting it."""
