"""A project's recording as the analysis takes it: its tracks, and its annotations."""

from hpd_analysis.annotations.annotations import Annotations
from hpd_analysis.annotations.options import names_in
from hpd_analysis.annotations.reading import scorings_for
from hpd_analysis.other_trackers import Tracks
from hpd_workflow.dataset import Dataset
from hpd_workflow.recordings import Recording


def tracks_of(dataset: Dataset, recording: Recording) -> Tracks:
    return Tracks(recording.tracks or dataset.trajectory(recording), recording.fps, dataset.settings.shape.view)


def annotations_of(dataset: Dataset, recording: Recording) -> Annotations:
    assert recording.annotations
    scorings = scorings_for(recording.annotations, recording.id, [recording.id, recording.source.name])
    return Annotations(scorings, recording.reading, names_in(dataset.settings.behavior.unscored))
