"""From pixels to trajectories."""

from hpd_core.api import load, track, train
from hpd_core.errors import InputError
from hpd_core.pictures_api import panels, pixel_error, transfer
from hpd_core.recipes import recipe
from hpd_core.settings import ModelSettings, TrainingSettings
from hpd_core.version import __version__

__all__ = [
    "InputError",
    "ModelSettings",
    "TrainingSettings",
    "__version__",
    "load",
    "panels",
    "pixel_error",
    "recipe",
    "track",
    "train",
    "transfer",
]
