"""From trajectories to the numbers that behaviour is told by."""
