"""Time and memory of each way to run hpd, beside a bare OpenCV read loop. Needs the ffmpeg program."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
from common import HPD, data, measure

import hpd_core

REPEATS = 3


def read_with_opencv(video):
    """Seconds in the loop alone, and the number of frames."""
    capture, frames, started = cv2.VideoCapture(str(video)), 0, time.perf_counter()
    while capture.read()[0]:
        frames += 1
    return time.perf_counter() - started, frames


def compare(label, model, video, out):
    runs = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        hpd_core.track(model, video, out)
        in_api = time.perf_counter() - started
        # Measured from a small process: a child's peak memory starts at its parent's.
        command = [sys.executable, Path(__file__).with_name("common.py"), HPD, "track", model, video, "--out", out]
        runs.append((*read_with_opencv(video), in_api, *map(float, subprocess.check_output(command).split())))
    opencv, frames, api, command, megabytes = map(statistics.median, zip(*runs, strict=True))
    print(
        f"{label}: {frames} frames; OpenCV {frames / opencv:.0f}/s; API {frames / api:.0f}/s ({opencv / api:.2f}); "
        f"command {frames / command:.0f}/s ({opencv / command:.2f}), {megabytes:.0f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("openfield", "round-arena"):
            video, project, looped = data(f"{name}/videos/*.mp4"), Path(scratch, name), Path(scratch, f"{name}.mp4")
            run = [HPD, "run", video, "--out", project, "--dataset", name]
            print(f"{name}: hpd run {measure(*run)[0]:.0f} s; again, with nothing to do, {measure(*run)[0]:.1f} s")
            measure("ffmpeg", "-stream_loop", 9, "-i", video, "-c", "copy", looped)
            print(f"{name}: hpd run, adding it looped 10 times, {measure(*run, looped)[0]:.0f} s")
            for label, one in ((name, video), (f"{name} x 10", looped)):
                compare(label, project / "results" / name / "model", one, Path(scratch, "track.h5"))
        video, taught = data("openfield/videos/*.mp4"), Path(scratch, "taught")
        labels, model = data("openfield/labeled-data/*/*.csv"), Path(scratch, "openfield/results/openfield/model")
        print(f"hpd label {measure(HPD, 'label', model, video, '--out', Path(scratch, 'labels'))[0]:.0f} s")
        print("hpd teach {:.0f} s, {:.0f} MB".format(*measure(HPD, "teach", model, labels, "--out", taught)))
        compare("openfield x 10, taught", taught, Path(scratch, "openfield.mp4"), Path(scratch, "track.h5"))
        print(f"hpd demo {measure(HPD, 'demo', cwd=scratch)[0]:.0f} s")


if __name__ == "__main__":
    main()
