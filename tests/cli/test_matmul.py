"""`@` against NumPy. Inputs are small whole numbers, so a sum is exact in any order."""

import json

import numpy as np
import pytest
from cases import PARAMETER, evaluate
from conftest import BRIEF
from products import SHAPES
from programs import TYPES

ON_A2 = {(0, 3, 2), (3, 5, 0), (1, 1, 1), (11, 33, 130), (20, 19, 1100), (205, 17, 3)}
TARGETS = {
    "ref": ["--target", "ref"],
    "native": ["--target", "host"],
    "v3": ["--target", "host", "--cpu", "x86-64-v3"],
    "v2": ["--target", "host", "--cpu", "x86-64-v2"],
}
# The CPU level changes only the register kernel, which these reach in each of its forms.
AT_EVERY_LEVEL = () if BRIEF else ("f32", "f32_nt", "f16_nt", "bf16", "i8", "i8_nt")

PRODUCTS = {}


def product(name, parameters, body, function):
    PRODUCTS[name] = (parameters, body, function)


for kind in ("f32", "f16", "bf16", "i8", "u8", "i16", "i32"):
    total = "f32" if "f" in kind else "i32"
    out = f"out c: {total}[M, N]"
    product(kind, f"a: {kind}[M, K], b: {kind}[K, N], {out}", "c = a @ b;", lambda a, b: a @ b)
    if kind in ("f32", "f16", "bf16", "i8"):
        header = f"a: {kind}[M, K], b: {kind}[N, K], {out}"
        product(f"{kind}_nt", header, "c = a @ b.T;", lambda a, b: a @ b.T)
    if kind in ("f32", "i8"):
        header = f"a: {kind}[K, M], b: {kind}[K, N], {out}"
        product(f"{kind}_tn", header, "c = a.T @ b;", lambda a, b: a.T @ b)

PLAIN = "a: f32[M, K], b: f32[K, N]"
product(
    "both_transposed",
    "a: f16[K, M], b: f16[N, K], out c: f32[N, M]",
    "c = (a.T @ b.T).T;",
    lambda a, b: (a.T @ b.T).T,
)
product(
    "vectors",
    "x: f32[K], w: f32[K, N], v: f32[N], out y: f32[N], out z: f32[K], out t: f32[K],out s: f32[1]",
    "y = x @ w + v; z = w @ v; t = v @ w.T; s[0] = (w.T @ x) @ v;",
    lambda x, w, v: (x @ w + v, w @ v, w @ v, [x @ w @ v]),
)
product(
    "batches",
    "a: f32[2, 1, M, K], b: f32[3, N, K], out c: f32[2, 3, M, N]",
    "c = a @ b.mT;",
    lambda a, b: a @ b.swapaxes(1, 2),
)
product(
    "bias_and_requantise",
    "a: i8[M, K], b: i8[K, N], bias: i32[N], out c: i8[M, N]",
    "c = cast(f32(relu(a @ b + bias)) / 4096.0, i8, rint);",
    lambda a, b, bias: np.rint(np.maximum(a @ b + bias, 0) / 4096).clip(-128, 127),
)
product(
    "dequantise",
    "a: f16[M, K], b: i8[K, N], t: i8[N, K], s: f32[N], out c: f32[M, N]",
    "c = f32(a) @ ((f32(b) - 1) * s) - f32(a + 1) @ (f32(t) * s[:, None]).T;",
    lambda a, b, t, s: a @ ((b - 1) * s) - (a + 1) @ (t.T * s),
)
product(
    "scaled_groups",
    "a: f32[M, K], b: i8[K, N], t: i8[N, K], s: f16[(K + 31) / 32, N], out c: f32[M, N]",
    """let scales = repeat(f32(s), 32, axis = 0)[:K, :];
    c = a @ (f32(b) * scales) + a @ (f32(t) * f32(transpose(s)[:, arange(K) / 32])).T;""",
    lambda a, b, t, s: a @ ((b + t.T) * s.repeat(32, 0)[: len(b)]),
)
product(
    "reshaped_groups",
    "a: f32[M, 48 * K], t: i8[N, 48 * K], s: f32[N, K], out c: f32[M, N]",
    "c = a @ reshape(reshape(f32(t / 32), N, K, 48) * s[:, :, None], N, 48 * K).T;",
    lambda a, t, s: a @ (np.trunc(t / 32) * s.repeat(48, 1)).T,
)
product(
    "in_place",
    "inout a: f32[M, K], w: f32[K, K], b: f32[K, N], inout c: f32[M, N]",
    "c += a @ b; a = a @ w;",
    lambda a, w, b, c: (a @ w, c + a @ b),
)
product(
    "chained",
    f"{PLAIN}, out c: f32[M, K], out s: f32[M]",
    "let h = clip(a @ b, -3, 3); c = h @ b.T; s = sum(h, axis = 1);",
    lambda a, b: ((a @ b).clip(-3, 3) @ b.T, (a @ b).clip(-3, 3).sum(1)),
)
product(
    "tiles",
    "a: f16[M, K], b: f16[K, N], out c: f32[M, N]",
    """parallel m in tiles(M, 16), n in tiles(N, 48) {
        var acc = zeros(f32, m, n);
        for k in tiles(K, 32) { acc += a[m, k] @ b[k, n]; }
        c[m, n] = acc;
    }""",
    lambda a, b: a @ b,
)
product(
    "strided_and_gathered",
    "a: f32[M, 2 * K], b: f32[K, N], out c: f32[M, N]",
    "c = a[:, 1::2] @ b[K - 1 - arange(K), :];",
    lambda a, b: a[:, 1::2] @ b[::-1],
)


def write_case(folder, number, extents, parameters, function):
    random = np.random.default_rng(number)
    sizes = dict(zip("MNK", extents, strict=True))
    case = {"name": str(sizes), "inputs": {}, "expect": {}}
    arguments, outputs = [], []
    for role, name, kind, axes in PARAMETER.findall(parameters):
        shape = evaluate(f"({axes},)", sizes)
        if role:
            outputs.append((name, kind))
        if role != "out":
            low, high = {"i8": (-128, 128), "u8": (0, 256)}.get(kind, (-3, 4))
            values = random.integers(low, high, shape)
            arguments.append(values.astype(float))
            case["inputs"][name] = f"{name}{number}.npy"
            np.save(folder / case["inputs"][name], values.astype(TYPES[kind]))
    results = function(*arguments)
    for (name, kind), values in zip(
        outputs, results if len(outputs) > 1 else [results], strict=True
    ):
        case["expect"][name] = f"{name}{number}.expected.npy"
        np.save(folder / case["expect"][name], np.array(values).astype(TYPES[kind]))
    return case


def write_test(folder, name, shapes):
    """Writes k.tile and k.json, and returns what the latter holds."""
    parameters, body, function = PRODUCTS[name]
    (folder / "k.tile").write_text(f"kernel k({parameters}) {{ {body} }}")
    cases = [write_case(folder, *each, parameters, function) for each in enumerate(shapes)]
    contents = {"version": 1, "kernel": "k.tile", "tolerance": {"atol": 0, "rtol": 0}}
    (folder / "k.json").write_text(json.dumps(contents | {"cases": cases}))
    return contents, cases


@pytest.mark.parametrize("name", list(PRODUCTS)[:: 2 if BRIEF else 1])
def test_matches_numpy(tilec, tmp_path, name):
    contents, cases = write_test(tmp_path, name, SHAPES)
    for flags in TARGETS.values():
        if name in AT_EVERY_LEVEL or "--cpu" not in flags:
            tilec("test", "k.json", *flags)
    simulated = [case for case, shape in zip(cases, SHAPES, strict=True) if shape in ON_A2]
    (tmp_path / "k.json").write_text(json.dumps(contents | {"cases": simulated}))
    tilec("test", "k.json", "--target", "a2", "--blocks", "2")


@pytest.mark.parametrize("name", ["f32_nt", "bias_and_requantise"])
def test_a_long_inner_axis_is_cut_into_parts(tilec, tmp_path, name):
    write_test(tmp_path, name, [(25, 17, 4099), (61, 70, 33001)])
    tilec("test", "k.json", "--target", "host")


@pytest.mark.parametrize("target", ["native", "v3", "v2"][:: 3 if BRIEF else 1])
def test_bytes_whose_pairs_overflow_16_bits(tilec, tmp_path, target):
    """Without VNNI, rows with few large pairs take another way than those with many."""
    write_test(tmp_path, "i8", [(30, 45, 1100)])
    random = np.random.default_rng(0)
    a = random.integers(-64, 65, (30, 1100))
    pairs = [(64, 64), (64, 65), (-64, -64), (-65, -64), (127, 127), (-128, -128), (-128, 127)]
    for row in range(30):
        for at in [0, 549, *random.integers(0, 550, 400 if row == 9 else row)]:
            a[row, 2 * at : 2 * at + 2] = pairs[(row + at) % len(pairs)]
    b = random.choice([127, 127, 127, -128, 5], (1100, 45))
    np.save(tmp_path / "a0.npy", a.astype("i1"))
    np.save(tmp_path / "b0.npy", b.astype("i1"))
    np.save(tmp_path / "c0.expected.npy", (a @ b).astype("i4"))
    tilec("test", "k.json", *TARGETS[target])
