"""Compares the host and the A2 with `ref` on seeded random programs, and shrinks what fails."""

import argparse
import os
import signal
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from . import compare
from .program import Program
from .shrink import Shrinker


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tools.differential",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("--first", type=int, default=0, metavar="SEED", help="of the first program")
    add("--count", type=int, default=1000, help="of programs")
    add("--only", choices=compare.TARGETS, default="all", help="`all` is portable and a2")
    add("--keep", type=Path, default="build/differential", metavar="DIR", help="for failing cases")
    add("--no-shrink", action="store_true", help="keep them as they were generated")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="programs at a time")
    add("--tilec", type=Path, default="build/bin/tilec", help="the compiler to test")
    options = parser.parse_args()
    if options.count < 1 or options.jobs < 1:
        parser.error("--count and --jobs must be at least 1")
    if not options.tilec.is_file():
        parser.error(f"there is no {options.tilec}; run make first")
    return options


def keep(options: argparse.Namespace, program: Program, failure: compare.Failure) -> None:
    options.keep.mkdir(parents=True, exist_ok=True)
    case = options.keep / f"seed_{program.seed}.json"

    def rerun() -> compare.Failure | None:
        program.write(case)
        return compare.failure_on(options.tilec, program, case, failure.target)

    if not options.no_shrink and failure.kind != "too slow":
        Shrinker(program, lambda: getattr(rerun(), "kind", None) == failure.kind).run()
    lines = (rerun() or failure).output.splitlines()[:4]
    settings = f"--blocks {program.blocks} and TILE_NUM_THREADS={compare.threads(program)}"
    heading = f"{case} with {settings} fails on {failure.target}: {failure.kind}"
    print(heading, *(f"    {line[:200]}" for line in lines), sep="\n", flush=True)


def judge(options: argparse.Namespace, seed: int) -> tuple[str, str]:
    """The program's level, and what came of it."""
    program = Program(seed)
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "random.json")
        program.write(case)
        failures = compare.failures(options.tilec, program, case, options.only)
    for failure in failures:
        if (failure.kind, failure.target) != ("refused", "a2"):
            keep(options, program, failure)
            return program.level, "fail"
    return program.level, "too large for a2" if failures else "agree"


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = parse_options()
    seeds = range(options.first, options.first + options.count)
    with ProcessPoolExecutor(options.jobs) as pool:
        levels, outcomes = zip(*pool.map(partial(judge, options), seeds), strict=True)
    print(f"seeds {seeds[0]} to {seeds[-1]} on {options.only}")
    for counts in Counter(levels), Counter(outcomes):
        print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    return int("fail" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
