"""Settings of the behaviour and report stages."""

from dataclasses import dataclass
from typing import Literal

from hpd_core.settings import Settings, setting

Keypoints = Literal["all", "named", "discovered"]


@dataclass(frozen=True)
class BehaviorSettings(Settings):
    unscored: str = setting("", "Labels in the annotations that mean that the time was not judged, as `a, b`.")
    keypoints: Keypoints = setting("all", "`all`, `discovered`, or `named` for a classifier that suits other trackers.")
    step_s: float = setting(0.1, "Seconds between decisions. Shorten it for bouts briefer than this.", (0.001, 0.25))
    smoothing_s: float = setting(0.0, "Seconds over which to average probabilities, beyond what is learned.", (0, 60))
    folds: int = setting(4, "The most groups of animals, recordings or time to hold out in turn.", (2, 100))
    motifs: int = setting(12, "How many motifs to look for. 0 for none.", (0, 100))
    always_motifs: bool = setting(False, "Whether to look for them even where there is a classifier.")
    seed: int = setting(0, "Seed of the classifier and the motifs.", (0, 2**32 - 1))


@dataclass(frozen=True)
class ReportSettings(Settings):
    title: str = setting("", "Heading of the report. The dataset's name if empty.")
    clip_seconds: float = setting(12.0, "Length of each overlay clip.", (1, 120))
    filmed_recordings: int = setting(
        3, "How many recordings get frames and an overlay clip. With 0 there are no clips at all.", (0, 100)
    )
    plotted_recordings: int = setting(24, "How many recordings get a path, occupancy and an ethogram.", (0, 1000))
