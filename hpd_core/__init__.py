"""From pixels to trajectories."""

from importlib.metadata import version

from hpd_core.api import load, track, train
from hpd_core.errors import InputError
from hpd_core.settings import ModelSettings, TrainingSettings

__version__ = version("hpd")
__all__ = ["InputError", "ModelSettings", "TrainingSettings", "load", "track", "train"]
