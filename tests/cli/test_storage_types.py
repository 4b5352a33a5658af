"""Storage types against ml_dtypes: every code, every tie, and rows that share bytes."""

import ctypes
import json
import re
import struct

import ml_dtypes
import numpy as np
import pytest
from any_cpu import DLTensor, load_for_any_cpu
from arrays import run_kernel
from conftest import BRIEF, CFLAGS, run_program
from storage_types import FLOATS, STORAGE, every_code, random_finite, saturated

TARGETS = {
    "ref": ["--target", "ref"],
    "host": ["--target", "host"],
    "v2": ["--target", "host", "--cpu", "x86-64-v2"],
    "a2": ["--target", "a2"],
}
if BRIEF:
    del TARGETS["v2"]
WIDER = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}


@pytest.fixture(params=TARGETS)
def run(request, tilec, tmp_path):
    """Runs `body` with the arrays as its first parameters; `outputs` maps names to types."""

    def run(inputs, outputs, body):
        parameters = [f"{name}: {kind}" for name, (kind, _) in inputs.items()]
        parameters += [f"out {name}: {kind}" for name, kind in outputs.items()]
        source = f"kernel k({', '.join(parameters)}) {{\n{body}\n}}\n"
        arrays = {name: array for name, (_, array) in inputs.items()}
        return run_kernel(tilec, tmp_path, source, TARGETS[request.param], arrays, outputs)

    return run


def assert_same_values(actual, expected):
    actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def test_every_code_decodes_and_moves(run):
    codes = {name: np.resize(every_code(name), 259) for name in STORAGE}
    wider = [(name, to) for name in STORAGE for to in WIDER]
    got = run(
        {f"x{name}": (f"{name}[N]", codes[name]) for name in STORAGE},
        {f"{name}_{to}": f"{to}[N]" for name, to in wider}
        | {f"y{name}": f"{name}[N]" for name in STORAGE}
        | {f"n{name}": "i8[N]" for name in STORAGE},
        "".join(f"{name}_{to} = {to}(x{name});" for name, to in wider)
        + "".join(f"y{name} = x{name}; n{name} = i8(x{name});" for name in STORAGE),
    )
    for name, to in wider:
        with np.errstate(over="ignore"):
            expected = codes[name].astype(np.float32).astype(WIDER[to])
        assert_same_values(got[f"{name}_{to}"].view(WIDER[to]), expected)
    for name in STORAGE:
        np.testing.assert_array_equal(got[f"y{name}"], codes[name].view(np.uint8))
        whole = np.nan_to_num(codes[name].astype(np.float32)).clip(-128, 127).astype(np.int8)
        np.testing.assert_array_equal(got[f"n{name}"], whole)


def ties_and_neighbours():
    points = [np.float32([0, 1e-45, 1e-39, 3e38, np.inf, np.nan])]
    for name in STORAGE:
        values = every_code(name).astype(np.float64)
        values = np.unique(np.abs(values[np.isfinite(values)]))
        points += [
            values,
            (values[1:] + values[:-1]) / 2,
            values[-1] * np.array([1.07, 1.125, 1.5]),
        ]
    exact = np.unique(np.concatenate(points).astype(np.float32))
    near = np.concatenate([exact, np.nextafter(exact, 0), np.nextafter(exact, np.inf)])
    return np.concatenate([near, -near])


def test_every_tie_rounds_to_even_and_large_values_saturate(run):
    x = ties_and_neighbours()
    got = run(
        {"x": ("f32[N]", x)},
        {f"y{name}": f"{name}[N]" for name in STORAGE} | {"nearest": "i4[N]"},
        "".join(f"y{name} = {name}(x);" for name in STORAGE) + "nearest = cast(x, i4, rint);",
    )
    for name in FLOATS:
        expected = saturated(x, name)
        zeros = np.isnan(x) & (name == "f4e2m1")  # of either sign
        assert_same_values(got[f"y{name}"].view(STORAGE[name])[~zeros], expected[~zeros])
        assert not (got[f"y{name}"][zeros] & 7).any()
    within = np.nan_to_num(x).clip(-8, 7)
    np.testing.assert_array_equal(got["yi4"], within.astype(np.int8) & 15)
    np.testing.assert_array_equal(got["nearest"], np.rint(within).astype(np.int8) & 15)


def test_integers_wrap_into_i4_and_round_once_into_floats(run):
    x = np.int32([*range(-470, 470), 3 << 28, (3 << 28) - 1, -(1 << 31)])
    got = run(
        {"x": ("i32[N]", x)},
        {f"y{name}": f"{name}[N]" for name in STORAGE} | {"back": "i32[N]", "bits": "f32[N]"},
        "".join(f"y{name} = {name}(x);" for name in STORAGE)
        + "back = i32(i4(x)); bits = f32(bitcast(i4(x), f4e2m1));",
    )
    np.testing.assert_array_equal(got["yi4"], x & 15)
    np.testing.assert_array_equal(got["back"], (x + 8 & 15) - 8)
    assert_same_values(got["bits"], every_code("f4e2m1")[x & 15])
    for name in FLOATS:
        expected = saturated(x.astype(np.float32), name).view(np.uint8)
        if name == "f8e8m0":
            expected[-2] = 127 + 29  # as an f32 it would be a tie
        np.testing.assert_array_equal(got[f"y{name}"], expected)


MOVES = {
    "rows": ("parallel i in 0..M { y[i, :] = x[i, :]; }", lambda x: x),
    "shifted": (
        "parallel i in 0..M { y[i, 1:] = x[i, :N - 1]; }",
        lambda x: np.pad(x[:, :-1], ((0, 0), (1, 0))),
    ),
    "blocks": ("parallel m in tiles(M, 2), n in tiles(N, 9) { y[m, n] = x[m, n]; }", lambda x: x),
    "elements": (
        "parallel i in 0..M, j in 0..N { y[i, j] = x[M - 1 - i, N - 1 - j]; }",
        lambda x: x[::-1, ::-1],
    ),
    "columns": ("parallel j in 0..N { y[:, j] = x[:, j]; }", lambda x: x),
    "chosen": (
        "y = where(arange(N) % 3 == 0, x, 0);",
        lambda x: np.where(np.arange(x.shape[1]) % 3 == 0, x, 0),
    ),
    "stepped": (
        "y[:, ::2] = x[:, ::2]; y[:, 1::2] = 0;",
        lambda x: np.where(np.arange(x.shape[1]) % 2 == 0, x, 0),
    ),
    "turned": ("y = reshape(x.T, M, N);", lambda x: x.T.reshape(x.shape)),
}


def moves_source(kind):
    outputs = ", ".join(f"out {name}: {kind}[M, N]" for name in MOVES)
    body = "\n".join(
        text.replace("y[", f"{name}[").replace("y =", f"{name} =")
        for name, (text, _) in MOVES.items()
    )
    return f"kernel k(x: {kind}[M, N], {outputs}) {{\n{body}\n}}\n"


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.thinned
def test_rows_of_any_width_move(tilec, tmp_path, target):
    (tmp_path / "k.tile").write_text(moves_source("i4"))
    rng = np.random.default_rng(1)
    cases = []
    for number, shape in enumerate([(1, 1), (3, 5), (5, 8), (4, 33), (3, 64), (5, 139)]):
        codes = rng.integers(0, 16, shape, np.uint8)
        np.save(tmp_path / f"x{number}.npy", codes)
        for name, (_, function) in MOVES.items():
            np.save(tmp_path / f"{name}{number}.npy", function(codes))
        expect = {name: f"{name}{number}.npy" for name in MOVES}
        inputs = {"x": f"x{number}.npy", "shifted": {"value": 0}}
        cases.append({"name": str(shape), "inputs": inputs, "expect": expect})
    (tmp_path / "k.json").write_text(json.dumps({"version": 1, "kernel": "k.tile", "cases": cases}))
    tilec("test", "k.json", *TARGETS[target])


def test_threads_that_share_bytes_lose_nothing(tilec, tmp_path):
    source = """kernel k(x: i32[M, N], out y: i4[M, N], out lost: i32[1]) {
        for turn in 0..300 {
            parallel j in 0..N { y[:, j] = i4(x[:, j] + i32(turn)); }
            lost[0] += sum(i32(i8(y) != i8(i4(x + i32(turn)))));
        }
    }"""
    x = np.random.default_rng(2).integers(0, 16, (2000, 3), np.int32)
    threads = {"TILE_NUM_THREADS": "3"}
    got = run_kernel(tilec, tmp_path, source, [], {"x": x}, ["y", "lost"], env=threads)
    assert got["lost"][0] == 0
    np.testing.assert_array_equal(got["y"], x + 299 & 15)


def test_a_race_is_on_an_element_not_on_its_byte(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(
        "kernel k(out y: i4[4]) { parallel i in 0..4 { y[i / 2] = 1; } }"
    )
    assert "y[0]" in tilec("run", "k.tile", "--target", "ref", status=1).stderr


def test_products(run):
    rng = np.random.default_rng(3)
    kinds = ["i4", "f4e2m1", "f8e4m3"]
    a = {name: random_finite(rng, name, (17, 37)) for name in kinds}
    b = {name: random_finite(rng, name, (37, 19)) for name in kinds}
    got = run(
        {f"a{name}": (f"{name}[17, 37]", a[name]) for name in kinds}
        | {f"b{name}": (f"{name}[37, 19]", b[name]) for name in kinds},
        {f"c{name}": "i32[17, 19]" if name == "i4" else "f32[17, 19]" for name in kinds},
        "".join(f"c{name} = a{name} @ b{name};" for name in kinds),
    )
    for name in kinds:
        left, right = a[name].astype(np.float64), b[name].astype(np.float64)
        assert (abs(got[f"c{name}"] - left @ right) <= 1e-6 * (abs(left) @ abs(right))).all()


@pytest.mark.parametrize(
    ("name", "dtype", "data", "values"),
    [
        ("f4e2m1", "F4", b"\x21\xf7", "[0.5, 1.0, 6.0, -6.0]"),
        ("f8e4m3", "F8_E4M3", b"\x38\x7e\xff\x01", "[1.0, 448.0, nan, 0.001953125]"),
        ("f8e5m2", "F8_E5M2", b"\x3c\x7b\xfc\x00", "[1.0, 57344.0, -inf, 0.0]"),
        ("f8e8m0", "F8_E8M0", b"\x7f\x80\x7e\xff", "[1.0, 2.0, 0.5, nan]"),
    ],
)
def test_safetensors_name_their_type(tilec, tmp_path, name, dtype, data, values):
    index = json.dumps({"w": {"dtype": dtype, "shape": [4], "data_offsets": [0, len(data)]}})
    (tmp_path / "m.safetensors").write_bytes(struct.pack("<Q", len(index)) + index.encode() + data)
    (tmp_path / "k.tile").write_text("kernel k<T>(x: T[N], out y: T[N]) { y = x; print(x); }")
    shown = tilec("run", "k.tile", "x=m.safetensors:w", "--target", "ref").stdout
    assert shown.startswith(values) and f"{name}[4]" in shown


@pytest.mark.parametrize(
    ("kind", "array", "message"),
    [
        ("i4", np.uint8([1, 0x21]), "one element in each byte, from 0 to 15, but byte 1 is 33"),
        ("i4", np.int8([-8, 8]), "from -8 to 7, but byte 1 is 8"),
        ("u8", every_code("f8e4m3"), "'x' is u8, but its file holds an 8-bit or 4-bit type"),
        ("f8e4m3", every_code("f8e5m2"), "must be f8e4m3[N], but is f8e5m2[256]"),
        ("f4e2m1", np.float32([1]), "must be f4e2m1[N], but is f32[1]"),
    ],
)
def test_a_file_of_the_wrong_bytes_is_explained(tilec, tmp_path, kind, array, message):
    np.save(tmp_path / "x.npy", array)
    (tmp_path / "k.tile").write_text(f"kernel k(x: {kind}[N]) {{}}")
    assert message in tilec("run", "k.tile", "x=x.npy", "--target", "ref", status=1).stderr


def test_an_app_passes_packed_tensors(tilec, tmp_path, c_program):
    (tmp_path / "k.tile").write_text(
        "kernel turn(x: i4[M, N], out y: i4[N, M], add: i4) { y = i4(i8(x.T) + i8(add)); }"
    )
    (tmp_path / "app.c").write_text(r"""
        #include "k.h"
        #include <stdio.h>
        int main(void) {
            uint8_t bytes[] = {0x10, 0x32, 0x54, 0x76, 0xA8};
            int64_t shape[] = {3, 3}, strides[] = {1, 3};
            DLTensor x = {bytes, {kDLCPU, 0}, 2, {kDLInt, 4, 1}, shape, NULL, 0}, strided = x;
            strided.strides = strides;
            printf("%d ", turn(NULL, &x, &x, -1));
            for (int i = 0; i < 5; i++)
                printf("%02X", bytes[i]);
            printf(" %d ", turn(NULL, &strided, &x, 0));
            puts(tile_last_error());
        }""")
    tilec("build", "k.tile", "-o", "k.o")
    assert run_program(c_program("app.c", "k.o")).stdout == (
        "0 2F056341A7 1 turn: 'x' has 4-bit elements, so it must be dense and row-major, "
        "but its strides are [1, 3]\n"
    )


def lookup_spelled_out(declaration):
    """AVX-512's permutation of two tables, from the instruction set's manual."""
    picks = ", ".join(f"i32 {lane}" for lane in range(32))
    lines = [
        "define <16 x float> @lookup(<16 x float> %low, <16 x i32> %index, <16 x float> %high) {",
        f"%table = shufflevector <16 x float> %low, <16 x float> %high, <32 x i32> <{picks}>",
        "%places = and <16 x i32> %index, splat (i32 31)",
        "%r0 = freeze <16 x float> poison",
    ]
    for i in range(16):
        lines += [
            f"%p{i} = extractelement <16 x i32> %places, i32 {i}",
            f"%e{i} = extractelement <32 x float> %table, i32 %p{i}",
            f"%r{i + 1} = insertelement <16 x float> %r{i}, float %e{i}, i32 {i}",
        ]
    return "\n".join([*lines, "ret <16 x float> %r16", "}"])


@pytest.mark.skipif(bool(CFLAGS), reason="Python cannot load a sanitized runtime")
@pytest.mark.parametrize(("kind", "code"), [("i4", 0), ("f4e2m1", 17)])
def test_avx512_decodes_rows_on_a_machine_that_may_lack_it(tilec, tmp_path, kind, code):
    (tmp_path / "k.tile").write_text(
        f"kernel k(x: {kind}[M, N], out y: f32[M, N]) {{ "
        "parallel i in 0..M { y[i, 1:] = f32(x[i, :N - 1]); } }"
    )
    tilec("build", "k.tile", "-o", "k.ll", "--cpu", "x86-64-v4")
    text = (tmp_path / "k.ll").read_text().replace("llvm.x86.avx512.vpermi2var.ps.512", "lookup")
    text, lookups = re.subn(r"declare .*@lookup.*", lookup_spelled_out, text)
    assert lookups == (kind == "f4e2m1")
    codes = np.random.default_rng(6).integers(0, 16, (4, 157), np.uint8)
    packed = codes.ravel()[0::2] | codes.ravel()[1::2] << 4
    y, shape = np.zeros(codes.shape, np.float32), np.array(codes.shape)
    tensors = [
        DLTensor(array.ctypes.data, (1, 0), 2, dtype, shape.ctypes.data)
        for array, dtype in [(packed, (code, 4, 1)), (y, (2, 32, 1))]
    ]
    assert load_for_any_cpu(tmp_path, text).k(None, *map(ctypes.byref, tensors)) == 0
    assert_same_values(y[:, 1:], codes.view(STORAGE[kind])[:, :-1])


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("k(s: f8e4m3)", "k.tile:1:10: error: a2 takes no scalar of f8e4m3; pass 's' as f32"),
        (
            "k(out y: i4[N]) per_block",
            "k.tile:1:14: error: on a2 a `per_block` kernel cannot write",
        ),
    ],
)
def test_a2_refuses_at_the_source(tilec, tmp_path, header, message):
    (tmp_path / "k.tile").write_text(f"kernel {header} {{}}")
    assert message in tilec("check", "k.tile", "--target", "a2", status=1).stderr


@pytest.mark.parametrize(("code", "status"), [(0x7C, 0), (0x7B, 1)])
def test_a_case_tells_infinity_from_the_largest_number(tilec, tmp_path, code, status):
    np.save(tmp_path / "x.npy", np.uint8([code]))
    np.save(tmp_path / "y.npy", np.uint8([0x7C]))
    (tmp_path / "k.tile").write_text("kernel k(x: f8e5m2[N], out y: f8e5m2[N]) { y = x; }")
    case = {"name": "only", "inputs": {"x": "x.npy"}, "expect": {"y": "y.npy"}}
    (tmp_path / "k.json").write_text(
        json.dumps({"version": 1, "kernel": "k.tile", "cases": [case]})
    )
    tilec("test", "k.json", "--target", "ref", status=status)
