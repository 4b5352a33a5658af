"""The cost of a small call from Python, beside that of an eager PyTorch operation."""

import statistics
import tempfile
import timeit
from pathlib import Path

import numpy as np
import tilec
import tilec.torch
import torch

ROUNDS, CALLS = 31, 2000
# Each line is compared with the last one of PyTorch's above it.
STATEMENTS = [
    "torch.add(a, b)",
    "add(a, b)",
    "generic_add(a, b)",
    "add(x, y)",
    "operator(a, b)",
    "wrapped_torch_add(a, b)",
    "torch.add(a, b, out=c)",
    "add(a, b, c)",
    "generic_add(a, b, c)",
    "add(x, y, z)",
]
SOURCE = """
kernel generic_add<T>(a: T[N], b: T[N], out c: T[N]) { c = a + b; }
export add = generic_add(T = f32);
"""


@torch.library.custom_op("bench::wrapped_torch_add", mutates_args=())
def wrapped_torch_add(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """What being a custom operator costs, whatever it runs."""
    return torch.add(a, b)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "add.tile").write_text(SOURCE)
        module = tilec.load(Path(folder, "add.tile"))
        names = {kernel.name: kernel for kernel in module} | {"torch": torch}
        names |= {name: torch.ones(64) for name in "abc"}
        names |= {name: np.ones(64, "f4") for name in "xyz"}
        names["operator"] = tilec.torch.custom_op("bench::add", module.add)
        names["wrapped_torch_add"] = wrapped_torch_add
        timers = [timeit.Timer(statement, globals=names) for statement in STATEMENTS]
        rounds = [[timer.timeit(CALLS) / CALLS for timer in timers] for _ in range(ROUNDS)]
    print("a, b, c are PyTorch tensors, and x, y, z NumPy arrays, of 64 f32")
    for statement, times in zip(STATEMENTS, zip(*rounds, strict=True), strict=True):
        seconds = statistics.median(times)
        if statement.startswith("torch"):
            eager = seconds
        print(f"{statement:26}{seconds * 1e6:6.2f} us{seconds / eager:6.2f}x")


if __name__ == "__main__":
    main()
