"""Reading videos and folders of stills, and writing clips."""

from hpd_core.video.footage import Footage, Frame
from hpd_core.video.inputs import find_recordings, open_footage

__all__ = ["Footage", "Frame", "find_recordings", "open_footage"]
