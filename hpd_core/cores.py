"""How many processor cores this process may use."""

import os


def available_cores() -> int:
    """The cores granted to this process. Snakemake passes a job's share in OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed, int(share))) if share.isdigit() else allowed
