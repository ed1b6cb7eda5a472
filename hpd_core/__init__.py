"""From pixels to trajectories."""

from hpd_core.api import load, track, train
from hpd_core.errors import InputError
from hpd_core.naming_api import label, teach
from hpd_core.pictures_api import panels, pixel_error, transfer
from hpd_core.recipes import recipe
from hpd_core.settings import ModelSettings, TeachingSettings, TrainingSettings
from hpd_core.version import __version__

__all__ = [
    "InputError",
    "ModelSettings",
    "TeachingSettings",
    "TrainingSettings",
    "__version__",
    "label",
    "load",
    "panels",
    "pixel_error",
    "recipe",
    "teach",
    "track",
    "train",
    "transfer",
]
