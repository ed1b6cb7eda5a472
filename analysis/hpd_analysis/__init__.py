"""From trajectories to behaviour and reports. Nothing here imports torch."""
