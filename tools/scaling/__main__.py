"""Measures tilec on each kind of input, and on ten times as much of it."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .inputs import INPUTS

MOST_SECONDS = 20
MOST_RATIO = 20


def cost(tilec: Path, name: str, count: int) -> tuple[float, float]:
    """CPU seconds and peak MiB. Linux counts a parent's memory too, so another writes the files."""
    with ProcessPoolExecutor(1) as writer:
        arguments = writer.submit(write, name, count).result()
    with subprocess.Popen([tilec, *arguments], stdout=subprocess.DEVNULL) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        _, status, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime if status == 0 else float("inf"), usage.ru_maxrss / 1024


def write(name: str, count: int) -> list[str]:
    return INPUTS[name][1](count)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.scaling", description=__doc__)
    parser.add_argument("words", nargs="*", help="measure only inputs whose names hold one")
    parser.add_argument("--tilec", type=Path, default="build/bin/tilec")
    options = parser.parse_args()
    tilec, worst = options.tilec.resolve(), 0.0
    print(f"{'':32}{'count':>9}{'seconds':>9}{'ratio':>7}{'MiB':>7}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, (count, _) in INPUTS.items():
            if options.words and not any(word in name for word in options.words):
                continue
            small, (seconds, memory) = cost(tilec, name, count), cost(tilec, name, 10 * count)
            slower, larger = seconds / small[0], memory / small[1]
            print(
                f"{name:32}{10 * count:9}{seconds:9.2f}{slower:7.1f}{memory:7.0f}{larger:7.1f}",
                flush=True,
            )
            worst = max(worst, slower, larger) if seconds < float("inf") else seconds
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
