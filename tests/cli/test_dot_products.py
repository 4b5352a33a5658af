"""The kernels that use a CPU's bf16 and byte dot products, on a machine that may lack them.

LLVM lowers the emitted code for plain x86-64, with each dot product spelled out from the
instruction set's manual.
"""

import ctypes
import re

import numpy as np
import pytest
from any_cpu import DLTensor, load_for_any_cpu
from conftest import CFLAGS, run_program
from products import SHAPES
from programs import TYPES

SOURCE = """
kernel plain(a: {kind}[M, K], b: {kind}[K, N], out c: {total}[M, N]) {{ c = a @ b; }}
kernel turned(a: {kind}[M, K], b: {kind}[N, K], out c: {total}[M, N]) {{ c = a @ b.T; }}
"""
DECLARATION = re.compile(r"declare (<(\d+) x (\w+)>) @llvm\.x86\.\w+\.(\w+)\.\d+\(.*, (<.*>)\).*")
# The elements of each operand, and how each widens.
INSTRUCTIONS = {
    "vpdpbusd": ("i8", "zext", "sext"),
    "vpdpwssd": ("i16", "sext", "sext"),
    "dpbf16ps": ("i16", "zext", "zext"),
}


def definition(match):
    result, lanes, element, name, operand = match.groups()
    lanes, (narrow, *widens) = int(lanes), INSTRUCTIONS[name]
    group = 32 // int(narrow[1:])
    whole, part, words = (
        f"<{n} x {t}>" for n, t in [(lanes * group, narrow), (lanes, narrow), (lanes, "i32")]
    )
    real = "f" if element == "float" else ""
    lines = [f"define internal {result} @{name}({result} %s0, {operand} %x, {operand} %y) {{"]
    lines += [f"%{side}.all = bitcast {operand} %{side} to {whole}" for side in "xy"]
    for i in range(group):
        picks = ", ".join(f"i32 {lane * group + i}" for lane in range(lanes))
        for side, widen in zip("xy", widens, strict=True):
            v = f"%{side}{i}"
            lines += [
                f"{v}.a = shufflevector {whole} %{side}.all, {whole} poison, {words} <{picks}>",
                f"{v}.b = {widen} {part} {v}.a to {words}",
                f"{v}.c = shl {words} {v}.b, splat (i32 {16 if real else 0})",
                f"{v} = bitcast {words} {v}.c to {result}",
            ]
        lines += [f"%p{i} = {real}mul {result} %x{i}, %y{i}"]
        lines += [f"%s{i + 1} = {real}add {result} %s{i}, %p{i}"]
    return "\n".join([*lines, f"ret {result} %s{group}", "}"])


def launch(function, *arrays):
    codes = {"i": 0, "u": 1, "f": 2, "V": 4}
    shapes = [np.array(array.shape) for array in arrays]
    tensors = [
        DLTensor(a.ctypes.data, (1, 0), 2, (codes[a.dtype.kind], 8 * a.itemsize, 1), s.ctypes.data)
        for a, s in zip(arrays, shapes, strict=True)
    ]
    assert function(None, *map(ctypes.byref, tensors)) == 0


@pytest.mark.skipif(bool(CFLAGS), reason="Python cannot load a sanitized runtime")
@pytest.mark.parametrize(
    ("cpu", "kind", "instruction"),
    [
        ("znver4", "bf16", "dpbf16ps"),
        ("cascadelake", "i8", "vpdpbusd"),
        ("alderlake", "i8", "vpdpbusd"),
        ("alderlake", "u8", "vpdpwssd"),
    ],
)
def test_matches_numpy(tilec, tmp_path, cpu, kind, instruction):
    total = "f32" if kind == "bf16" else "i32"
    (tmp_path / "k.tile").write_text(SOURCE.format(kind=kind, total=total))
    tilec("build", "k.tile", "-o", "k.o", "--cpu", cpu)
    assert instruction in run_program("objdump", "-d", tmp_path / "k.o").stdout
    tilec("build", "k.tile", "-o", "k.ll", "--cpu", cpu, "--emit", "llvm")
    text = DECLARATION.sub(definition, (tmp_path / "k.ll").read_text().replace("bfloat", "i16"))
    text = re.sub(r"@llvm\.x86\.\w+\.(\w*dp\w+)\.\d+", r"@\1", text)
    library = load_for_any_cpu(tmp_path, text)
    random = np.random.default_rng(0)
    low, high = (0, 256) if kind == "u8" else (-128, 128) if kind == "i8" else (-8, 9)
    for m, n, k in SHAPES:
        a, b = (random.integers(low, high, shape) for shape in [(m, k), (k, n)])
        for function, right in [(library.plain, b), (library.turned, b.T.copy())]:
            c = np.ones((m, n), TYPES[total])
            launch(function, a.astype(TYPES[kind]), right.astype(TYPES[kind]), c)
            np.testing.assert_array_equal(c, a @ b, str((m, n, k)))
