"""Runs a program's case on each target beside `ref`."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .program import Program

# "portable" is each x86-64 level that the machine runs, and "all" is that and a2.
TARGETS = {
    "all": ["--cpu", "portable"],
    "a2": ["--target", "a2"],
    **{
        cpu: ["--target", "host", "--cpu", cpu]
        for cpu in ("portable", "native", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64")
    },
}
SECONDS = 120
# What the A2's pages say that it refuses.
REFUSALS = re.compile(r"must stay on chip|bytes of on-chip memory|too many reductions")
KINDS = {
    "values": r"elements differ",
    "guard": r"(was|were) written|input was changed",
    "sanitizer": r"race|deadlock|unwritten|overlap|overrun|left raised",
}


@dataclass(frozen=True)
class Failure:
    target: str
    kind: str  # which a shrunken program must keep
    output: str


def threads(program: Program) -> int:
    return 1 + program.seed % 2


def kind_of(status: int, output: str) -> str:
    if status != 1:
        return f"status {status}"
    if REFUSALS.search(output):
        return "refused"
    if "the reference" not in output:
        for kind, pattern in KINDS.items():
            if re.search(pattern, output):
                return kind
    error = re.search(r"error: (.*)", output) or re.search(r"FAIL.*\n\s*(.*)", output)
    return re.sub(r"\S*\.tile|'[^']*'|\[.*?\]|\w*\d+", "", error[1] if error else "")[:60]


def failure_on(tilec: Path, program: Program, case: Path, target: str) -> Failure | None:
    command = [str(tilec), "test", str(case), "--blocks", str(program.blocks), *TARGETS[target]]
    environment = os.environ | {"TILE_NUM_THREADS": str(threads(program))}
    environment["TILE_SIM_STEPS"] = str(1 << 32)  # a sort in a loop may do much on little data
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        return Failure(target, "too slow", f"no result in {SECONDS} s")
    output = result.stdout + result.stderr
    return (
        Failure(target, kind_of(result.returncode, output), output) if result.returncode else None
    )


def failures(tilec: Path, program: Program, case: Path, target: str) -> list[Failure]:
    """One run of all targets is quicker, but a failure must have a target of its own to shrink."""
    failure = failure_on(tilec, program, case, target)
    if not failure or target != "all":
        return [failure] if failure else []
    apart = (failure_on(tilec, program, case, part) for part in ("portable", "a2"))
    return [found for found in apart if found] or [failure]
