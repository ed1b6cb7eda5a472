"""A seeded, articulated animal whose pose and behaviour are known: for the demo and for tests."""

from hpd_core.simulation.motion import BEHAVIORS, LANDMARKS, Motion, simulate_motion
from hpd_core.simulation.rendering import Rig, render

__all__ = ["BEHAVIORS", "LANDMARKS", "Motion", "Rig", "render", "simulate_motion"]
