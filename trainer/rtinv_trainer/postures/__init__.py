"""Infers the postures behind ordinary speech, and turns postures into contours: the bundled model's labels."""
