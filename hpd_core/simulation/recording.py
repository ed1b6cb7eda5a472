"""The simulated animal as a video file."""

from pathlib import Path

from hpd_core.files import write_text
from hpd_core.simulation.motion import FRAME_RATE, Motion
from hpd_core.simulation.rendering import Rig, render
from hpd_core.video.writing import write_video


def write_recording(video: Path, motion: Motion, rig: Rig, seed: int) -> None:
    """Write the video, and beside it the true behaviour as a `start,stop,behavior` table."""
    pictures = render(motion, rig, seed)
    write_video(video, ((frame / FRAME_RATE, picture) for frame, picture in enumerate(pictures)), FRAME_RATE)
    rows = [f"{start:.4f},{stop:.4f},{behavior}\n" for start, stop, behavior in motion.bouts()]
    write_text(video.with_suffix(".csv"), "start,stop,behavior\n" + "".join(rows))
