"""How many processor cores this process may use."""

import os


def available_cores() -> int:
    """The cores granted to this process. Not every Slurm pins a job to its cores, and Snakemake never does."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    grants = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return max(1, min([allowed, *(int(grant) for grant in grants if grant.isdigit())]))
