"""The library's linear layers and quantisers, against NumPy and ml_dtypes."""

import numpy as np
import pytest
from arrays import run_kernel
from cases import write_cases
from conftest import BRIEF
from products import by_group, powers, small, wide
from storage_types import STORAGE, random_finite, saturated

# M, K, N: a vector, odd widths with ragged groups, whole groups, and enough rows to pack panels.
SHAPES = [(1, 70, 34), (3, 33, 5), (2, 64, 8), (15, 41, 19)]
if BRIEF:
    del SHAPES[2:]


def plain(rng, m, k, n):
    x, w, bias = small(rng, "f2", m, k), small(rng, "f2", k, n), small(rng, "f2", n)
    return {"x": x, "w": w, "bias": bias}, (wide(x) @ wide(w) + bias).astype(np.float16)


def scaled(x_type, w_type):
    def make(rng, m, k, n):
        x, w, bias = small(rng, x_type, m, k), small(rng, w_type, k, n), small(rng, "f2", n)
        xs, ws = powers(rng, "f2", m if k % 2 else 1), powers(rng, "f4", n)
        y = wide(x) @ wide(w) * xs[:, None] * ws + bias
        return {"x": x, "w": w, "xs": xs, "ws": ws, "bias": bias}, y

    return make


def int4(rng, m, k, n):
    x, w = small(rng, "f2", m, k), random_finite(rng, "i4", (k, n))
    ws = powers(rng, "f2", -(-k // 32), n)
    return {"x": x, "w": w, "ws": ws}, wide(x) @ (wide(w) * by_group(ws.T, 32, k).T)


def mxfp4(rng, m, k, n):
    x, w = random_finite(rng, "f4e2m1", (m, k)), random_finite(rng, "f4e2m1", (k, n))
    xs, ws = (powers(rng, STORAGE["f8e8m0"], lines, -(-k // 32)) for lines in (m, n))
    bias = small(rng, "f2", n)
    y = (wide(x) * by_group(xs, 32, k)) @ (wide(w) * by_group(ws, 32, k).T) + bias
    return {"x": x, "w": w, "xs": xs, "ws": ws, "bias": bias}, y


SCALES = "xs: f16[S], ws: f32[N], bias: f16[N], out y: f32[M, N]"
LAYERS = {
    "linear(x, w, bias)": ("x: f16[M, K], w: f16[K, N], bias: f16[N], out y: f16[M, N]", plain),
    "fp8_linear(x, w, xs, ws, bias)": (
        f"x: f8e4m3[M, K], w: f8e5m2[K, N], {SCALES}",
        scaled(STORAGE["f8e4m3"], STORAGE["f8e5m2"]),
    ),
    "int8_linear(x, w, xs, ws, bias)": (f"x: i8[M, K], w: i8[K, N], {SCALES}", scaled("i1", "i1")),
    "int4_linear(x, w, ws, GROUP = 32)": (
        "x: f16[M, K], w: i4[K, N], ws: f16[(K + 31) / 32, N], out y: f32[M, N]",
        int4,
    ),
    "mxfp4_linear(x, w, xs, ws, bias)": (
        "x: f4e2m1[M, K], w: f4e2m1[K, N], xs: f8e8m0[M, (K + 31) / 32], "
        "ws: f8e8m0[N, (K + 31) / 32], bias: f16[N], out y: f32[M, N]",
        mxfp4,
    ),
}


def check_cases(tilec, folder, source, cases):
    write_cases(folder, source, [({}, *case) for case in cases])
    assert f"{3 * len(cases)} passed" in tilec("test", "k.json").stdout


@pytest.mark.parametrize("call", LAYERS)
@pytest.mark.thinned
def test_layers_on_every_target(tilec, tmp_path, call):
    parameters, make = LAYERS[call]
    rng = np.random.default_rng(4)
    made = [make(rng, *shape) for shape in SHAPES]
    cases = [(inputs, {"y": y.astype(np.float32)}) for inputs, y in made]
    check_cases(tilec, tmp_path, f"kernel k({parameters}) {{ y = {call}; }}", cases)


def group_largest(x, group):
    padded = np.pad(abs(x), ((0, 0), (0, -x.shape[1] % group)))
    return padded.reshape(len(x), -1, group).max(axis=2)


def scale_for(largest, highest):
    return np.where(largest == 0, 1, largest / np.float32(highest)).astype(np.float32)


def mxfp4_rows(x):
    with np.errstate(divide="ignore"):
        scale = 2.0 ** np.maximum(np.floor(np.log2(wide(group_largest(x, 32)))) - 2, -127)
    codes = saturated((x / by_group(scale, 32, x.shape[1])).astype(np.float32), "f4e2m1")
    return codes, scale.astype(STORAGE["f8e8m0"])


def mxfp4_columns(x):
    codes, scale = mxfp4_rows(x.T)
    return codes.T, scale


def int8_rows(x):
    scale = scale_for(abs(x).max(axis=1), 127)
    return np.rint(x / scale[:, None]).astype(np.int8), scale


def fp8_columns(x):
    scale = scale_for(abs(x).max(axis=0), 448)
    return saturated(x / scale, "f8e4m3"), scale


def int4_columns(x):
    scale = scale_for(group_largest(x.T, 16), 7)
    return np.rint(x / by_group(scale, 16, len(x)).T.astype("f4")).astype(np.int8), scale.T


def int8_groups(x, group=16, power=False):
    scale = scale_for(group_largest(x, group), 127)
    if power:
        scale = (2 ** np.ceil(np.log2(wide(scale)))).astype(STORAGE["f8e8m0"])
    return np.rint(x / by_group(scale, group, x.shape[1]).astype("f4")).astype(np.int8), scale


QUANTISERS = {
    "quantize_int8(x)": ("i8", "f32[M]", int8_rows),
    "quantize_int8_groups(x, GROUP = 16)": ("i8", "f32[M, (K + 15) / 16]", int8_groups),
    "quantize_int8_groups(x, S = f8e8m0)": (
        "i8",
        "f8e8m0[M, (K + 31) / 32]",
        lambda x: int8_groups(x, 32, power=True),
    ),
    "quantize_fp8(x, axis = 0)": ("f8e4m3", "f32[K]", fp8_columns),
    "quantize_int4(x, GROUP = 16)": ("i4", "f32[(M + 15) / 16, K]", int4_columns),
    "quantize_mxfp4(x)": ("f4e2m1", "f8e8m0[M, (K + 31) / 32]", mxfp4_rows),
    "quantize_mxfp4(x, axis = 0)": ("f4e2m1", "f8e8m0[K, (M + 31) / 32]", mxfp4_columns),
}


@pytest.mark.parametrize("call", QUANTISERS)
def test_quantisers_on_every_target(tilec, tmp_path, call):
    kind, scales, function = QUANTISERS[call]
    source = f"""kernel k(x: f32[M, K], out q: {kind}[M, K], out s: {scales}) {{
        let (codes, scales) = {call};
        q = codes;
        s = scales;
    }}"""
    rng = np.random.default_rng(5)
    cases = []
    for shape in [(1, 1), (35, 3), (3, 67), (4, 64)]:
        x = (rng.normal(size=shape) * 2.0 ** rng.integers(-9, 9, (shape[0], 1))).astype("f4")
        x[0], x[:, 0] = 0, 0
        cases.append(({"x": x}, dict(zip("qs", function(x), strict=True))))
    check_cases(tilec, tmp_path, source, cases)


def test_mxfp4_takes_ties_to_even_and_marks_a_group_that_is_not_finite(tilec, tmp_path):
    source = """kernel k(x: f32[2, 4], out q: f32[2, 4], out s: f8e8m0[2, 1]) {
        let (codes, scales) = quantize_mxfp4(x);
        q = f32(codes);
        s = scales;
    }"""
    x = np.float32([[7, 5, 2.5, 0.25], [1, np.inf, 2, 3]])
    got = run_kernel(tilec, tmp_path, source, [], {"x": x}, ["q", "s"])
    assert got["q"].tolist() == [[6, 4, 2, 0], [0, 0, 0, 0]]
    assert got["s"].tolist() == [[0x7F], [0xFF]]
