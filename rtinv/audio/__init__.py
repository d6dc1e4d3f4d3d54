"""Where sound comes in."""
