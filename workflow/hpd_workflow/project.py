"""A project: a folder with config/config.yaml and config/recordings.csv."""

from dataclasses import dataclass
from pathlib import Path

from hpd_analysis.tables import Row
from hpd_core.errors import InputError
from hpd_workflow.config import DatasetSettings, read_config
from hpd_workflow.dataset import Dataset
from hpd_workflow.recordings import read_rows, recordings_by_dataset

CONFIG, TABLE = Path("config/config.yaml"), Path("config/recordings.csv")


@dataclass(frozen=True)
class Project:
    folder: Path
    datasets: dict[str, Dataset]

    @classmethod
    def read(cls, folder: Path) -> "Project":
        return cls.of(folder, read_config(folder / CONFIG), read_rows(folder / TABLE))

    @classmethod
    def of(cls, folder: Path, config: dict[str, DatasetSettings], rows: list[Row]) -> "Project":
        listed = recordings_by_dataset(rows, config, folder)
        for name, settings in config.items():
            if not listed[name] and not settings.simulate.recordings:
                raise InputError(
                    f"{folder / TABLE}: has no recording of dataset {name}. Add one, or remove the dataset."
                )
            if listed[name] and settings.simulate.recordings:
                raise InputError(
                    f"{folder / TABLE}: lists recordings of {name}, which is simulated. Use a new dataset."
                )
            if settings.classifier and any(recording.annotations for recording in listed[name]):
                raise InputError(
                    f"{folder / CONFIG}: {name} names a classifier and has annotations. Keep one of the two."
                )
        return cls(folder, {name: Dataset(folder, name, settings, listed[name]) for name, settings in config.items()})

    def trainer_of(self, dataset: Dataset) -> Dataset | None:
        """The dataset that trains this one's model; None if the model comes from outside the project."""
        trainers = (one for one in self.datasets.values() if not one.settings.model)
        return next((one for one in trainers if one.model.resolve() == dataset.model.resolve()), None)

    def fitter_of(self, dataset: Dataset) -> Dataset | None:
        """The dataset that fits this one's classifier; None if there is none, or it comes from outside."""
        fitters = (one for one in self.datasets.values() if one.annotated)
        return next((one for one in fitters if one.classifier.resolve() == dataset.classifier.resolve()), None)
