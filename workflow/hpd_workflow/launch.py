"""Running the Snakefile on a project."""

import subprocess
import sys
import tempfile
from pathlib import Path

from hpd_core.cores import available_cores
from hpd_core.errors import InputError
from hpd_core.progress import notice
from hpd_workflow.hooks import EXPLAINED
from hpd_workflow.project import CONFIG, Project

_PACKAGE = Path(__file__).parent
WORKFLOW = _PACKAGE / "bundled" if (_PACKAGE / "bundled").exists() else _PACKAGE.parents[1]
"""The folder with the Snakefile and the example project: inside an installed hpd, or the checkout."""
LOG_LINES_SHOWN = 25


def retraining_target(project: Path, dataset: str | None) -> str:
    """What to ask Snakemake for, to retrain one dataset or all that train their own model."""
    trained_here = [name for name, one in Project.read(project).datasets.items() if not one.settings.model]
    if not trained_here or (dataset and dataset not in trained_here):
        which = f"dataset {dataset}" if dataset else "dataset"
        raise InputError(f"{project / CONFIG}: has no {which} that trains its own model, so none can be retrained.")
    return f"results/{dataset}/retrain" if dataset else "retrain"


def run_snakemake(project: Path, target: str = "all", cores: int | None = None) -> bool:
    """Whether it succeeded. Snakemake's own log is shown only if nothing else explains a failure."""
    command = [sys.executable, "-P", "-m", "snakemake", target, "--snakefile", str(WORKFLOW / "Snakefile")]
    command += ["--cores", str(cores or available_cores())]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(command, cwd=project, stdout=sys.__stderr__, stderr=log) as process:
            try:
                process.wait()
            except KeyboardInterrupt:
                notice("Stopping. Run the same command again to go on from here.")
                process.wait()
                raise
        if process.returncode not in (0, EXPLAINED):
            log.seek(0)
            notice("".join(log.readlines()[-LOG_LINES_SHOWN:]))
    return process.returncode == 0
