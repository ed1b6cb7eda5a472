"""What a run has to see to on Slurm, beyond what Snakemake does."""

import getpass
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from hpd_core.errors import InputError
from hpd_core.files import write_text
from hpd_core.progress import notice

JOB_ERRORS = Path(".snakemake/hpd-errors")
JOBS_OUT = Path(".snakemake/hpd-jobs-out")
"""Exists from the start of a run on Slurm until all its jobs are known to have ended."""
JOB_NAME_PREFIX = "hpd_"
"""As the profile sets it."""
POLL_S = 5


def require_slurm(*folders: Path) -> None:
    if not shutil.which("sbatch"):
        raise InputError("This machine has no Slurm (sbatch was not found). Run this on the cluster's login node.")
    for folder in folders:
        if awkward := re.search(r"""['"%\\\n{}]""", str(folder.resolve())):
            raise InputError(f"{folder.resolve()}: Slurm jobs cannot use a path with {awkward[0]!r} in it. Rename it.")


def wait_for_earlier_jobs(folder: Path) -> None:
    """Jobs outlive a Snakemake that is killed. One with old settings must not write over this run's results."""
    if not shutil.which("squeue"):
        return
    if jobs := _jobs_in(folder):
        notice(f"Waiting for the jobs of an earlier run. To end them now: scancel {' '.join(jobs)}")
        while _jobs_in(folder):
            time.sleep(POLL_S)
    (folder / JOBS_OUT).unlink(missing_ok=True)


def _jobs_in(folder: Path) -> list[str]:
    command = ["squeue", "--noheader", "--user", getpass.getuser(), "--format", "%i\t%j\t%Z"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        raise InputError(
            f"Slurm does not answer ({' '.join(answer.stderr.split())[-200:]}). Try again once it does; "
            f"or, if no job of this project is left, delete {folder.absolute() / JOBS_OUT}."
        )
    jobs = (line.split("\t", 2) for line in answer.stdout.splitlines() if line.count("\t") >= 2)
    return [job for job, name, where in jobs if name.startswith(JOB_NAME_PREFIX) and Path(where) == folder.resolve()]


def leave_error(folder: Path, job: str, message: str | None) -> None:
    """A job's output goes to a log that nobody is watching, so its error is left for the run's end. None clears it."""
    note = folder / JOB_ERRORS / f"{job}.txt"
    if message is None:
        note.unlink(missing_ok=True)
    elif "SLURM_JOB_ID" in os.environ:
        write_text(note, message)


def take_errors(folder: Path) -> list[str]:
    messages = [note.read_text(encoding="utf-8") for note in sorted((folder / JOB_ERRORS).glob("*.txt"))]
    shutil.rmtree(folder / JOB_ERRORS, ignore_errors=True)
    return list(dict.fromkeys(messages))
