"""How the A2 back end cuts and reduces rows, and the advice that it gives when it cannot."""

import re
import sys

import numpy as np
import pytest
from cases import write_cases
from conftest import BUILD, ROOT, run_program
from programs import TYPES

from tools.bench.a2 import Cycles, misses


@pytest.mark.parametrize("kind", ["f32", "f16"])
@pytest.mark.parametrize("static", [False, True])
@pytest.mark.thinned
def test_rows_of_any_width_and_number_are_reduced(tilec, tmp_path, kind, static):
    source = f"""kernel k(x: {kind}[M, N], out top: {kind}[M], out total: f32[M]) {{
        top = max(x, axis = 1);
        total = sum(x, axis = 1);
    }}"""
    random = np.random.default_rng(0)
    runs = []
    for rows, width in enumerate([2, 7, 8, 9, 15, 16, 17, 64, 65, 129, 500, 513, 1025, 3000], 13):
        x = random.integers(-999, -1, (rows if width > 2 else 5000, width)).astype(TYPES[kind])
        expected = {"top": x.max(1), "total": x.sum(1, dtype=np.float32)}
        runs.append(({"N": width} if static else {}, {"x": x}, expected))
    tilec("test", write_cases(tmp_path, source, runs), "--target", "a2", "--blocks", 1)


@pytest.mark.parametrize("width", [None, 1500])
def test_rows_take_a_number_each_at_every_width(tilec, tmp_path, width):
    source = """kernel k(x: f32[M, N], scale: f32[M], w: f32[N], out y: f32[M, N]) {
        let centred = x - (max(x, axis = 1, keepdims = true) * 2.0 + 1.0);
        y = scale[:, None] * centred + w * sum(x, axis = 1, keepdims = true) + scale[:, None];
    }"""
    random = np.random.default_rng(1)
    runs = []
    for columns in (
        [width] if width else [33, 129, 512, 513, 1024, 2049, 3073, 4097, 6145, 8193, 12289]
    ):
        shapes = {"x": (60000 // columns + 3, columns), "w": columns}
        shapes["scale"] = shapes["x"][0]
        inputs = {k: random.integers(-9, 9, v).astype(np.float32) for k, v in shapes.items()}
        x, scale = inputs["x"], inputs["scale"][:, None]
        x += scale
        centred = x - (x.max(1, keepdims=True) * 2 + 1)
        y = scale * centred + inputs["w"] * x.sum(1, keepdims=True) + scale
        runs.append(({"N": width} if width else {}, inputs, {"y": y}))
    tilec("test", write_cases(tmp_path, source, runs), "--target", "a2", "--blocks", 2)


@pytest.mark.parametrize("entry", ["rms_norm_f16", "add_rms_norm_quant_f16"])
def test_the_widest_rows_of_the_examples_are_read_once(tilec, entry):
    source = ROOT / "dsl-examples/rms_norm/rms_norm.tile"
    scalars = ["scale=1", "offset=0"] * ("quant" in entry)
    text = tilec(
        "profile", source, "--entry", entry, "--blocks", 1, "M=3", "H=8192", *scalars
    ).stdout
    bytes_of_an_element = 2 + 2 * 2 + 1 if scalars else 2 + 2
    assert f"memory: {8192 * (3 * bytes_of_an_element + 2 * 2)} bytes" in text


def test_the_benchmark_names_each_target_that_is_missed():
    hand_written = Cycles(1000, 990, 900)
    assert misses(hand_written, [Cycles(1100, 880, 900)]) == []
    assert misses(hand_written, [hand_written, Cycles(1101, 1100, 900)]) == ["hand-written"]
    assert misses(hand_written, [Cycles(1000, 799, 900), hand_written]) == ["pipe"]


def test_the_benchmark_prints_a_row():
    command = sys.executable, "-m", "tools.bench.a2", "--build", BUILD, "softmax_f16_256x4096"
    row = run_program(*command, cwd=ROOT).stdout.splitlines()[2]
    assert re.match(
        r"\| softmax, f16 256x4096 +\|( +[\d,]+ \|){2}( +[\d,]+ \(\d\.\d\dx\) \|){2}", row
    )


def test_a_refused_indexed_update_names_a_loop_that_works(tilec, tmp_path):
    kernel = "kernel k(x: i32[N], ids: i64[N], inout y: i32[M]) {{\n{}\n}}"
    (tmp_path / "k.tile").write_text(kernel.format("y[ids] += x;"))
    error = tilec("check", "k.tile", "--target", "a2", status=1).stderr
    assert "k.tile:2:1: error:" in error
    loop = error.split("a loop such as `")[1].split("`")[0]
    x, ids = np.arange(50, dtype=np.int32), np.arange(50) % 7
    expected = np.ones(9, np.int32)
    np.add.at(expected, ids, x)
    run = {}, {"x": x, "ids": ids, "y": np.ones(9, np.int32)}, {"y": expected}
    tilec("test", write_cases(tmp_path, kernel.format(loop), [run]), "--target", "a2")
