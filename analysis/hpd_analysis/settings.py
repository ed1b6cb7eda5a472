"""Settings of the behaviour and report stages."""

from dataclasses import dataclass

from hpd_core.settings import Settings, setting


@dataclass(frozen=True)
class BehaviorSettings(Settings):
    smoothing_s: float = setting(0.3, "Probabilities are averaged over this many seconds before deciding.", (0, 60))
    seed: int = setting(0, "Seed of the classifier.", (0, 2**32 - 1))


@dataclass(frozen=True)
class ReportSettings(Settings):
    title: str = setting("", "Heading of the report. The dataset's name if empty.")
    clip_seconds: float = setting(12.0, "Length of each overlay clip.", (1, 120))
    filmed_recordings: int = setting(3, "How many recordings get frames and an overlay clip.", (0, 100))
    plotted_recordings: int = setting(24, "How many recordings get a path, occupancy and an ethogram.", (0, 1000))
