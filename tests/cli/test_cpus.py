"""`--cpu portable` and `--cpu aarch64`, with qemu-user in place of other processors."""

import json

import numpy as np
import pytest
from conftest import BUILD, ROOT, not_in_brief, run_program

pytestmark = not_in_brief

KERNELS = """
kernel fused(x: f32[N], out y: f32[N]) { y = x * x - 1.0; }
graph layer(x: f32[M, K], const w: f32[N, K], out y: f32[M, N]) { y = x @ w.T; }
"""
# The square of the first x needs 25 bits, so it shows whether a multiply-add rounds once.
CALLER = """
#include "k.h"
#include <fenv.h>
#include <stdio.h>

#define TENSOR(data, rank, ...) \\
    &(DLTensor){data, {kDLCPU, 0}, rank, {kDLFloat, 32, 1}, (int64_t[]){__VA_ARGS__}, NULL, 0}

int main(void) {
    float x[] = {1 + 0x1p-12f, 1, 2, 3}, y[4], w[70][3], z[70], total = 0;
    for (int i = 0; i < 210; i++)
        w[i / 3][i % 3] = i;
    tile_plan *plan;
    fesetround(FE_UPWARD);
    if (fused(NULL, TENSOR(x, 1, 4), TENSOR(y, 1, 4)) ||
        layer_prepare(NULL, TENSOR(w, 2, 70, 3), &plan) ||
        layer(NULL, plan, TENSOR(x + 1, 2, 1, 3), TENSOR(z, 2, 1, 70)))
        return puts(tile_last_error()), 1;
    for (int i = 0; i < 70; i++)
        total += z[i] * (i % 5);
    printf("%d %g %d", y[0] > 0x1p-11f, total, fegetround() == FE_UPWARD);
}
"""
TOTAL = np.arange(210).reshape(70, 3) @ [1, 2, 3] @ (np.arange(70) % 5)


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "k.tile").write_text(KERNELS)
    (tmp_path / "main.c").write_text(CALLER)


def test_a_portable_object_takes_the_best_level_of_each_machine(tilec, c_program, sources):
    tilec("k.tile", "-o", "k.o", "--cpu", "portable")
    program = c_program("main.c", "k.o", "-lm")
    assert run_program("qemu-x86_64", "-cpu", "Nehalem", program).stdout == f"0 {TOTAL} 1"
    assert run_program("qemu-x86_64", "-cpu", "Haswell", program).stdout == f"1 {TOTAL} 1"
    assert run_program(program).stdout.split()[1] == str(TOTAL)
    too_old = run_program("qemu-x86_64", "-cpu", "core2duo", program, status=1).stdout
    assert "compiled for x86-64-v2, but this CPU lacks sse4.1" in too_old


def test_a_portable_kernel_is_tested_at_each_level_that_runs(tmp_path, sources):
    case = {"version": 1, "kernel": "k.tile", "entry": "fused", "targets": ["host"]}
    case |= {"inputs": {"x": [1 + 2**-12]}, "expect": {"y": [2**-11]}, "tolerance": {"atol": 0}}
    (tmp_path / "k.json").write_text(json.dumps(case))
    command = ["qemu-x86_64", "-cpu", "Haswell", BUILD / "bin/tilec", "test", "--cpu=portable"]
    report = run_program(*command, tmp_path / "k.json", status=1).stdout
    assert "case 1 on x86-64-v3" in report and "1 passed, 1 failed" in report


@pytest.mark.parametrize("output", ["k.o", "k.so"])
def test_an_arm_program_links_and_runs(tilec, tmp_path, sources, output):
    tilec("k.tile", "-o", output, "--cpu", "aarch64")
    libraries = [f"./{output}", BUILD / "lib/aarch64-linux-gnu/libtilert.a", "-lm"]
    run_program("aarch64-linux-gnu-gcc", f"-I{BUILD}/include", "main.c", *libraries, cwd=tmp_path)
    command = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu", "a.out"]
    assert run_program(*command, cwd=tmp_path).stdout == f"1 {TOTAL} 1"


def test_arm_code_is_vectorised(tilec, sources):
    assert ".4s" in tilec("k.tile", "-o-", "--emit=asm", "--cpu=aarch64", "--entry=fused").stdout


def test_an_example_passes_on_arm(tilec):
    """`make examples-aarch64` runs them all."""
    tilec("test", ROOT / "dsl-examples/int8_block", "--target=host", "--cpu=aarch64")


def test_a_failure_on_arm_is_reported(tilec, tmp_path):
    (tmp_path / "k.tile").write_text('kernel k(i: i64, out y: i8[4]) { print("at", i); y[i] = 1; }')
    result = tilec("run", "k.tile", "i=4", "--cpu=aarch64", status=1)
    assert result.stdout == "at 4\n" and "index 4 is out of range" in result.stderr
    no_tools = tilec("run", "k.tile", "i=0", "--cpu=aarch64", env={"PATH": "/none"}, status=1)
    assert "aarch64-linux-gnu-gcc: No such file" in no_tools.stderr
    assert "only emulates" in tilec("bench", "k.tile", "i=0", "--cpu=aarch64", status=2).stderr
