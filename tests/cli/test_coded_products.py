"""Few rows times 4-bit weights, which the host decodes a word at a time, against NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from arrays import run_kernel
from cases import write_cases
from conftest import BRIEF
from products import by_group, powers, small, wide
from storage_types import STORAGE, random_finite

# `a` is stored [N, K], and `b` [K, N].
SOURCE = """
kernel k(x: f32[M, K], a: f4e2m1[N, K], b: i4[K, N], s: f8e8m0[N, (K + 31) / 32],
         t: f16[(K + 47) / 48, N], u: f32[N, (K + 127) / 128], v: f32[N], out y: f32[M, N],
         gain: f32 = 0.5) {{
    y = {};
}}
"""
FORMS = {
    "short_groups": (
        "x @ (f32(a) * repeat(f32(s), 32, axis = 1)[:, :K]).T + v",
        lambda i, k: i.x @ (i.a * by_group(i.s, 32, k)).T + i.v,
    ),
    "along_columns": (
        "int4_linear(f16(x), b, t, GROUP = 48)",
        lambda i, k: i.x @ (i.b * by_group(i.t.T, 48, k).T),
    ),
    "two_scales": (
        "x @ (u[:, arange(K) / 128] * (f32(a) * gain + abs(f32(a))) * v[:, None]).T",
        lambda i, k: i.x @ (by_group(i.u, 128, k) * (i.a / 2 + abs(i.a)) * i.v[:, None]).T,
    ),
    "on_the_left": (
        "(f32(a) * repeat(f32(s), 32, axis = 1)[:, :K]) @ sum(x, axis = 0) + zeros(f32, M, N)",
        lambda i, k: (i.a * by_group(i.s, 32, k)) @ i.x.sum(0) + np.zeros((len(i.x), 1)),
    ),
    "through_bf16": (
        "bf16(x) @ bf16(f32(a) * repeat(f32(s), 32, axis = 1)[:, :K]).T",
        lambda i, k: i.x @ (i.a * by_group(i.s, 32, k)).T,
    ),
    "half_rows": (
        "bf16(x[:, K / 2:]) @ bf16(a[:, K / 2:]).T",
        lambda i, k: i.x[:, k // 2 :] @ i.a[:, k // 2 :].T,
    ),
}
RUNS = [(form, "native") for form in FORMS]
if not BRIEF:
    RUNS += [(form, "x86-64-v3") for form in ("short_groups", "along_columns", "two_scales")]

# M, K, N: whole words, enough for blocks and parts, and none at all. Then half rows that start
# within a byte, no whole words, and too many rows.
SHAPES = [(1, 576, 136), (5, 256, 8), (8, 8, 264), (4, 160, 131), (1, 400, 1096), (2, 0, 8)]
SHAPES += [(2, 15, 16), (1, 36, 12), (9, 64, 24)]


def exact_inputs(rng, m, k, n):
    inputs = {
        "x": small(rng, "f4", m, k),
        "a": random_finite(rng, "f4e2m1", (n, k)),
        "b": random_finite(rng, "i4", (k, n)),
        "s": powers(rng, STORAGE["f8e8m0"], n, -(-k // 32)),
        "t": powers(rng, "f2", -(-k // 48), n),
        "u": powers(rng, "f4", n, -(-k // 128)),
        "v": small(rng, "f4", n),
    }
    inputs["s"][n // 2, :1] = np.nan  # must not reach the column before it
    return inputs


@pytest.mark.parametrize(("form", "cpu"), RUNS)
@pytest.mark.thinned
def test_awkward_sizes(tilec, tmp_path, form, cpu):
    expression, formula = FORMS[form]
    rng = np.random.default_rng(7)
    cases = []
    for m, k, n in SHAPES:
        inputs = exact_inputs(rng, m, k, n)
        y = formula(SimpleNamespace(**{name: wide(array) for name, array in inputs.items()}), k)
        cases.append((inputs, {"y": y.astype(np.float32)}))
    write_cases(tmp_path, SOURCE.format(expression), [({}, *case) for case in cases])
    report = tilec("test", "k.json", "--target", "host", "--cpu", cpu).stdout
    assert f"{len(SHAPES)} passed" in report


@pytest.mark.parametrize("form", ["along_columns", "on_the_left"])
def test_routine_is_used_and_threads_change_no_bit(tilec, tmp_path, form):
    rng = np.random.default_rng(8)
    inputs = exact_inputs(rng, 1, 576, 1096) | {"x": rng.standard_normal((1, 576), np.float32)}
    source, sizes = SOURCE.format(FORMS[form][0]), ["-D", "M=1", "-D", "K=576", "-D", "N=1096"]
    one, three = (
        run_kernel(tilec, tmp_path, source, sizes, inputs, ["y"], env={"TILE_NUM_THREADS": count})
        for count in ("1", "3")
    )
    np.testing.assert_array_equal(one["y"], three["y"])
    tilec("build", "k.tile", *sizes, "--cpu", "x86-64-v4", "-o", "k.s")
    assert (tmp_path / "k.s").read_text().count("vperm") >= 8


# Both factors are small integers times scales. `a` and `c` are stored [N, K], `b` and `d` [K, N].
WHOLE_SOURCE = """
fn scaled(codes, scales, group) {{
    return f32(codes) * repeat(f32(scales), group, axis = 1)[:, :codes.shape[1]];
}}

fn requantised(x) {{
    let (codes, scales) = quantize_int8_groups(x, S = f8e8m0);
    return scaled(codes, scales, 32);
}}

kernel k(q: i8[M, K], p: f4e2m1[M, K], r: f8e8m0[M, (K + 31) / 32], g: f32[M, (K + 15) / 16],
         a: f4e2m1[N, K], b: i4[K, N], c: i4[N, K], d: f4e2m1[K, N], s: f8e8m0[N, (K + 31) / 32],
         u: f32[N, (K + 127) / 128], out y: f32[M, N]) {{
    y = {};
}}
"""
WHOLE_FORMS = {
    "through_bf16": (
        "bf16(scaled(q, r, 32)) @ bf16(scaled(a, s, 32)).T",
        lambda i, k: (i.q * by_group(i.r, 32, k)) @ (i.a * by_group(i.s, 32, k)).T,
    ),
    "largest_values": (
        "scaled(q, r, 32) @ scaled(where(f32(c) > 0, 16.0, f32(c) * 2), u, 128).T",
        lambda i, k: (
            (i.q * by_group(i.r, 32, k))
            @ (np.where(i.c > 0, 16, i.c * 2) * by_group(i.u, 128, k)).T
        ),
    ),
    "along_columns": (
        "scaled(q, g, 16) @ scaled(b.T, u, 128).T",
        lambda i, k: (i.q * by_group(i.g, 16, k)) @ (i.b * by_group(i.u, 128, k).T),
    ),
    "library": (
        "mxfp4_linear(p, d, r, s)",
        lambda i, k: (i.p * by_group(i.r, 32, k)) @ (i.d * by_group(i.s, 32, k).T),
    ),
    "no_left_scales": (
        "f32(q) @ scaled(b.T, s, 32).T",
        lambda i, k: i.q @ (i.b * by_group(i.s, 32, k).T),
    ),
    "quantised_here": (
        "requantised(f32(p)) @ f32(c).T",
        lambda i, k: i.p @ i.c.T,
    ),
    "too_large_values": ("f32(q) @ (f32(c) * 3).T", lambda i, k: i.q @ (i.c * 3).T),
}


def extreme_inputs(rng, m, k, n):
    inputs = {
        "q": rng.integers(-128, 128, (m, k), np.int8),
        "p": random_finite(rng, "f4e2m1", (m, k)),
        "r": powers(rng, STORAGE["f8e8m0"], m, -(-k // 32)),
        "g": powers(rng, "f4", m, -(-k // 16)),
        "c": random_finite(rng, "i4", (n, k)),
        "d": random_finite(rng, "f4e2m1", (k, n)),
    }
    inputs |= {name: array for name, array in exact_inputs(rng, m, k, n).items() if name in "absu"}
    inputs["q"][0, :40], inputs["q"][-1, 40:80] = -128, 127
    for columns, ends in [("a", [6, -6]), ("c", [7, -8])]:
        inputs[columns][:2] = np.float32(ends)[:, None]
    inputs["b"][:, :2], inputs["d"][:, :2] = [7, -8], [6, -6]
    return inputs


@pytest.mark.parametrize("form", list(WHOLE_FORMS)[1:3] if BRIEF else WHOLE_FORMS)
@pytest.mark.thinned
def test_integer_products(tilec, tmp_path, form):
    expression, formula = WHOLE_FORMS[form]
    rng = np.random.default_rng(9)
    cases = []
    for m, k, n in [*SHAPES, (3, 44, 72), (33, 72, 40), (67, 96, 9)]:
        inputs = extreme_inputs(rng, m, k, n)
        y = formula(SimpleNamespace(**{name: wide(array) for name, array in inputs.items()}), k)
        cases.append((inputs, {"y": y.astype(np.float32)}))
    write_cases(tmp_path, WHOLE_SOURCE.format(expression), [({}, *case) for case in cases])
    assert f"{len(cases)} passed" in tilec("test", "k.json", "--target", "host").stdout
    sizes = ["-D", "M=1", "-D", "K=256", "-D", "N=128"]
    tilec("build", "k.tile", *sizes, "--cpu", "x86-64-v4", "-o", "k.s")
    assert ("vpmaddubsw" in (tmp_path / "k.s").read_text()) == (form != "too_large_values")
