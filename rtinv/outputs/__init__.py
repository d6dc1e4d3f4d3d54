"""Where contours go out: one file for each sink or format."""
