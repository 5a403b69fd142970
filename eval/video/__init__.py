"""Videos and stills, drawn from stored poses and never simulated again."""

VIDEO_NAME = "rollout.mp4"
