"""Pictures of recorded poses: one rasteriser for images, depth and videos, and the live window."""
