"""What happens when Snakemake starts and ends.

Everything meant for the user goes to standard output, as the steps' messages do. Snakemake has standard error.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from filelock import FileLock, Timeout

from hpd_core.errors import InputError
from hpd_core.progress import notice
from hpd_workflow.project import Project
from hpd_workflow.receipts import store_rounds, withdraw_outdated_report

EXPLAINED = 3
"""Snakemake's exit status once the user has been told what went wrong."""
FAILURES_SHOWN = 10


@contextmanager
def explaining() -> Iterator[None]:
    """End Snakemake with a user's mistake as one message."""
    try:
        with redirect_stderr(sys.stdout):
            yield
    except InputError as error:
        print(f"Error: {error}", flush=True)
        sys.exit(EXPLAINED)


def lock_project(folder: Path) -> FileLock:
    """Unlike Snakemake's own lock, this one ends with its process, however that ends."""
    lock = FileLock(folder / ".snakemake" / "hpd.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{folder.absolute()}: is being run already. Wait for that run to end.") from error
    return lock


def start(project: Project, rounds: dict[str, int]) -> FileLock:
    from hpd_workflow.checks import check_project, remarks_on

    with explaining():
        lock = lock_project(project.folder)
        check_project(project)
        store_rounds(project, rounds)
        for dataset in project.datasets.values():
            for remark in remarks_on(dataset):
                notice(remark)
    return lock


def finish(folder: Path, failed: bool) -> None:
    """After a failed job, report what there is. Either way, the exit status says whether a recording failed."""
    with explaining():
        datasets = Project.read(folder).datasets.values()
        problems = [
            f"{dataset.name}/{recording.id} was not tracked. {dataset.failure(recording).read_text(encoding='utf-8')}"
            for dataset in datasets
            for recording in dataset.recordings
            if dataset.failure(recording).exists()
        ]
        if len(problems) > FAILURES_SHOWN:
            problems[FAILURES_SHOWN:] = [f"... and {len(problems) - FAILURES_SHOWN} more, which the report names."]
        if failed:
            from hpd_workflow.steps.report import report

            for dataset in datasets:
                if dataset.has_model and withdraw_outdated_report(dataset):
                    report(dataset, finished=False)
            problems.append(f"A step failed. Snakemake's log is in {folder.absolute() / '.snakemake' / 'log'}.")
        if problems:
            raise InputError("\n".join(problems))
