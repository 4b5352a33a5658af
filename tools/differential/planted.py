"""Plants miscompiles one at a time, and counts the random programs that each survives."""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import compare
from .program import Program


@dataclass(frozen=True)
class Fault:
    effect: str
    target: str
    file: str  # under compiler/
    right: str
    wrong: str

    def can_touch(self, program: Program) -> bool:
        return program.level == "graph" or not self.file.startswith("graph/")


FAULTS = [
    Fault(
        "a shift by the width is not zero",
        "native",
        "host/lanes/maps.c",
        "LLVMIntULT, vec_bits(x)",
        "LLVMIntULE, vec_bits(x)",
    ),
    Fault(
        "16-bit ties round away from zero",
        "x86-64-v2",
        "host/lanes/convert.c",
        "(1 << (count - 1)) - 1",
        "1 << (count - 1)",
    ),
    Fault(
        "a deep product keeps only its last part",
        "native",
        "host/loops/products/kernel.c",
        "store_sums(t, outs, true)",
        "store_sums(t, outs, false)",
    ),
    Fault(
        "a let sees a later store",
        "native",
        "fusion/pins.c",
        "facts->expires < used_until +",
        "facts->expires < 0 * used_until +",
    ),
    Fault(
        "a slice is reshaped as if dense",
        "native",
        "fusion/pins.c",
        "load->shape.dims[along] != memory->dims[axis]",
        "false",
    ),
    Fault(
        "a graph merges loads across a store",
        "native",
        "graph/rewrites/duplicates.c",
        "seen->versions[written->items[i]->id]++",
        "(void)0",
    ),
    Fault(
        "a graph reuses workspace too soon",
        "native",
        "graph/launches/workspace.c",
        "--uses[index] > 0",
        "--uses[index] > 1",
    ),
    Fault(
        "a tile is read after its overwriting",
        "a2",
        "tiling/review.c",
        "found->spoiler = store;",
        "found->spoiler = NULL;",
    ),
    Fault(
        "a buffer dies within its loop",
        "a2",
        "npu/machine/allocate.c",
        "buffer->loop_depth < loops->count",
        "false",
    ),
    Fault(
        "a write does not wait for a read",
        "a2",
        "npu/machine/hazards.c",
        "(first->writes || second->writes)",
        "first->writes",
    ),
]


def plant(fault: Fault, build: Path) -> Path:
    source = Path("compiler", fault.file).read_text()
    if source.count(fault.right) != 1:
        sys.exit(f"error: compiler/{fault.file} no longer has one '{fault.right}'")
    (build / "planted.c").write_text(source.replace(fault.right, fault.wrong))
    subprocess.run(["make", "-s", f"BUILD={build}", build / "bin/planted"], check=True)
    return build / "bin/planted"


def first_failure(fault: Fault, build: Path, count: int) -> str | None:
    faulty = plant(fault, build)
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "random.json")
        for program in filter(fault.can_touch, map(Program, range(count))):
            program.write(case)
            failure = compare.failure_on(faulty, program, case, fault.target)
            if not failure or failure.kind not in compare.KINDS:  # an error is no miscompile
                continue
            if not compare.failure_on(build / "bin/tilec", program, case, fault.target):
                return f"caught by program {program.seed + 1}: {failure.kind}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tools.differential.planted", description=__doc__
    )
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--count", type=int, default=5000, help="of programs, at most")
    parser.add_argument("words", nargs="*", help="plant only the faults that name one")
    options = parser.parse_args()
    chosen = [f for f in FAULTS if any(word in f.effect for word in options.words or [""])]
    caught = 0
    for fault in chosen:
        outcome = first_failure(fault, options.build, options.count)
        print(f"{fault.effect} ({fault.target}): {outcome or 'missed'}", flush=True)
        caught += outcome is not None
    print(f"{caught} of {len(chosen)} caught")
    return int(caught < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
