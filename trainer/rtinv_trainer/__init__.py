"""Makes rtinv's models."""
