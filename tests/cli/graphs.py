"""Runs graphs, and reads what the passes made of them."""

import re
from collections import Counter

import numpy as np
from arrays import run_kernel
from conftest import BRIEF

TARGETS = [["--target=ref"], ["--target=host"], ["--target=a2", "--sanitize"]]
if not BRIEF:
    TARGETS += [["--cpu=x86-64-v2", "--disable=all"]]


def whole_numbers(seed, dtype, *shape):
    """Their sums and products are exact in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float32).astype(dtype)


def check_values(tilec, folder, source, inputs, expected, flags=(), targets=TARGETS, rtol=0):
    for target in targets:
        found = run_kernel(tilec, folder, source, ["--entry=g", *flags, *target], inputs, expected)
        for name, wanted in expected.items():
            np.testing.assert_allclose(
                found[name].astype(np.float64),
                np.asarray(wanted, np.float64),
                rtol=rtol,
                atol=rtol,
                strict=True,
                err_msg=f"{name} with {target}\n{source}",
            )


class Compiled:
    """The graph `g`: how often each operation stands in its IR, and its explanation."""

    def __init__(self, tilec, folder, source, *flags):
        (folder / "k.tile").write_text(source)
        self.notes = tilec("k.tile", "--entry=g", "--explain", "-o", "g.ir", *flags).stderr
        self.ir = (folder / "g.ir").read_text()
        self.count = Counter(re.findall(r"^\s*(?:\S+ = )?(\S+)", self.ir, re.M))
        self.launches = re.findall(r"launch g\.\d+:(.*)", self.notes)
