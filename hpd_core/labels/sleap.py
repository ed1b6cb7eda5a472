"""SLEAP's labels."""

from pathlib import Path

import numpy as np

from hpd_core.errors import InputError
from hpd_core.labels.labels import Labels, Place


def read_sleap(path: Path) -> Labels:
    """What people placed. Predictions in the same file are not labels."""
    import sleap_io

    try:
        stored = sleap_io.load_slp(str(path.absolute()), open_videos=False)
    except (OSError, KeyError, ValueError, IndexError) as error:
        raise InputError(f"{path}: cannot be read as SLEAP labels ({error}). Save it again from SLEAP.") from error
    frames = [frame for frame in stored.labeled_frames if frame.user_instances]
    if not frames:
        raise InputError(f"{path}: holds no points that a person placed. Give the labels, and not predictions.")
    skeletons = {tuple(animal.skeleton.node_names) for frame in frames for animal in frame.user_instances}
    if len(skeletons) > 1:
        raise InputError(f"{path}: labels animals with {len(skeletons)} different skeletons. Save a file for each.")
    names, most = list(skeletons.pop()), max(len(frame.user_instances) for frame in frames)
    position, places = np.full((len(frames), most, len(names)), complex(np.nan, np.nan)), []
    for row, frame in enumerate(frames):
        position[row, : len(frame.user_instances)] = [animal.numpy() @ [1, 1j] for animal in frame.user_instances]
        video, number = frame.video.filename, int(frame.frame_idx)
        if isinstance(video, list):
            places.append(Place.named(video[number]))
        else:  # a package holds copies of frames, and says which video they came from
            original = frame.video.source_video.filename if frame.video.source_video else video
            places.append(Place.named(original[number]) if isinstance(original, list) else Place(original, "", number))
    return Labels(path, names, places, position)
