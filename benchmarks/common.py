"""Where the public data is, and running a command while measuring it."""

import os
import subprocess
import sys
import time
from pathlib import Path

HPD = Path(sys.executable).with_name("hpd")


def data(pattern):
    """The file or folder under HPD_DATA that matches. docs/benchmarks.md gives the layout."""
    found = sorted(Path(os.environ["HPD_DATA"]).resolve().glob(pattern)) if "HPD_DATA" in os.environ else []
    if not found:
        print(f"Skipped: set HPD_DATA to a folder that holds {pattern}.")
        sys.exit(0)
    return found[0]


def measure(*command, cwd=None):
    """Seconds from start to exit, and the peak resident megabytes of the process."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {process.args}")
    return time.perf_counter() - started, usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)


if __name__ == "__main__":
    print(*measure(*sys.argv[1:]))
