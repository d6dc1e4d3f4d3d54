"""3D movies from 2D frames."""
