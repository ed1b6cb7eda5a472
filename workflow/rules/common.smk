import re
import sys
from pathlib import Path

from hpd_core import InputError
from hpd_core.model.manifest import MANIFEST
from hpd_core.stamps import digest_of, stamp_of
from hpd_workflow import hooks
from hpd_workflow.names import ID_PATTERN
from hpd_workflow.project import Project
from hpd_workflow.receipts import BATCH_RECEIPT, REPORT_RECEIPT, current_rounds, receipt, report_inputs

with hooks.explaining():
    if config:
        raise InputError("hpd takes no --config or --configfile. Put the setting in config/config.yaml.")
    project = Project.read(Path())
datasets = project.datasets

# -P: a lab's own Python files in the project's folder are not imported.
STEP = [sys.executable, "-P", "-m", "hpd_workflow", "step"]

rounds = current_rounds(project)


wildcard_constraints:
    dataset=ID_PATTERN,
    batch=ID_PATTERN,
    recording=ID_PATTERN,


onstart:
    global lock
    lock = hooks.start(project, rounds)


onsuccess:
    hooks.finish(Path(), failed=False)


onerror:
    hooks.finish(Path(), failed=True)


def all_results():
    return [
        str(path)
        for dataset in datasets.values()
        for path in [*report_inputs(dataset), dataset.report, REPORT_RECEIPT.format(dataset=dataset.name)]
    ]


def of_dataset(function):
    """An input or a parameter that depends on the job's dataset."""
    return lambda wildcards: function(datasets[wildcards.dataset])


def of_batch(function):
    """An input or a parameter that depends on the job's dataset and the recordings of its batch."""
    return lambda wildcards: function(datasets[wildcards.dataset], datasets[wildcards.dataset].batches[wildcards.batch])


def round_of(stage):
    return lambda wildcards: rounds.get(str(receipt(datasets[wildcards.dataset], wildcards.batch, stage)), 0)


def one_of(chosen):
    """A wildcard constraint that only these datasets meet."""
    return "|".join(re.escape(dataset.name) for dataset in chosen) or "(?!)"


def simulated_videos(dataset, recordings):
    """Users' own paths are never shown to Snakemake, which reads braces in them as wildcards."""
    return [str(recording.video) for recording in recordings if dataset.simulated]
