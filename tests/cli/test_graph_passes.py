"""What each graph pass does to the IR, what it declines, and that the values stay NumPy's."""

import re

import numpy as np
import pytest
from conftest import ROOT, not_in_brief
from graphs import TARGETS, Compiled, check_values, whole_numbers
from storage_types import STORAGE, random_finite

M, K = 2, 40
GROUPS = "(K + 31) / 32"


def wide(array):
    return array.astype(np.float64)


def powers(seed, dtype, *shape):
    return (2.0 ** np.random.default_rng(seed).integers(-2, 3, shape)).astype(dtype)


def codes(seed, name, *shape):
    return random_finite(np.random.default_rng(seed), name, shape)


def groups(scales):
    return np.repeat(wide(scales), 32, axis=-1)[..., :K]


# Each gives a layer's inputs, its weights for a width of `n`, and its result.
def plain(n):
    x, w, b = whole_numbers(0, "f2", M, K), whole_numbers(n, "f2", K, n), whole_numbers(n, "f2", n)
    return {"x": x}, {"w": w, "b": b}, wide(x) @ wide(w) + b


def scaled(dtype, scalar_scale=False):
    def make(n):
        x, w = whole_numbers(0, dtype, M, K), whole_numbers(n, dtype, K, n)
        xs, b = powers(0, "f2", 1), whole_numbers(n, "f2", n)
        s = np.float16([n]) if scalar_scale else powers(n, "f2", n)
        return {"x": x, "xs": xs}, {"w": w, "s": s, "b": b}, wide(x) @ wide(w) * xs * s + b

    return make


def int4(n):
    x, w, s = whole_numbers(0, "f2", M, K), codes(n, "i4", K, n), powers(n, "f2", 2, n)
    return {"x": x}, {"w": w, "s": s}, wide(x) @ (wide(w) * groups(s.T).T)


def mxfp4(n):
    x, w, b = codes(0, "f4e2m1", M, K), codes(n, "f4e2m1", K, n), whole_numbers(n, "f2", n)
    xs, s = powers(0, STORAGE["f8e8m0"], M, 2), powers(n, STORAGE["f8e8m0"], n, 2)
    y = (wide(x) * groups(xs)) @ (wide(w) * groups(s).T) + b
    return {"x": x, "xs": xs}, {"w": w, "s": s, "b": b}, y


# The call, the inputs, the weights (# is the layer, and N# its width), the maker, and the cats.
LINEARS = {
    "plain": ("f32(linear(x, w#, b#))", "x: f16[M, K]", "w#: f16[K, N#]; b#: f16[N#]", plain, 2),
    "int8": (
        "int8_linear(x, w#, xs, s#, b#)",
        "x: i8[M, K], xs: f16[1]",
        "w#: i8[K, N#]; s#: f16[N#]; b#: f16[N#]",
        scaled("i1"),
        3,
    ),
    "fp8": (
        "fp8_linear(x, w#, xs, s#, b#)",
        "x: f8e5m2[M, K], xs: f16[1]",
        "w#: f8e5m2[K, N#]; s#: f16[N#]; b#: f16[N#]",
        scaled(STORAGE["f8e5m2"]),
        3,
    ),
    "unequal scalar scales": (
        "int8_linear(x, w#, xs, s#, b#)",
        "x: i8[M, K], xs: f16[1]",
        "w#: i8[K, N#]; s#: f16[1]; b#: f16[N#]",
        scaled("i1", scalar_scale=True),
        3,
    ),
    "int4": (
        "int4_linear(x, w#, s#, GROUP = 32)",
        "x: f16[M, K]",
        f"w#: i4[K, N#]; s#: f16[{GROUPS}, N#]",
        int4,
        2,
    ),
    "mxfp4": (
        "mxfp4_linear(x, w#, xs, s#, b#)",
        f"x: f4e2m1[M, K], xs: f8e8m0[M, {GROUPS}]",
        f"w#: f4e2m1[K, N#]; s#: f8e8m0[N#, {GROUPS}]; b#: f16[N#]",
        mxfp4,
        3,
    ),
}


@pytest.mark.parametrize("widths", [(3, 5), pytest.param((70, 19, 64), marks=not_in_brief)])
@pytest.mark.parametrize("kind", LINEARS)
@pytest.mark.thinned
def test_linears_of_one_input_become_one(tilec, tmp_path, kind, widths):
    call, shared, weights, make, cats = LINEARS[kind]
    parameters = "const " + weights.replace(";", ", const") + ", out y#: f32[M, N#]"
    layers = [str(i) for i in range(len(widths))]
    source = f"""graph g({shared}, {", ".join(parameters.replace("#", i) for i in layers)}) {{
        {" ".join(f"y# = {call};".replace("#", i) for i in layers)}
    }}"""
    inputs, expected = {}, {}
    for layer, width in zip(layers, widths, strict=True):
        given, own, expected[f"y{layer}"] = make(width)
        inputs |= given | {name + layer: array for name, array in own.items()}
    check_values(tilec, tmp_path, source, inputs, expected, targets=TARGETS[1:3])
    count = Compiled(tilec, tmp_path, source).count
    assert (count["matmul"], count["cat"], count["split"]) == (1, cats, 1)
    apart = Compiled(tilec, tmp_path, source, "--disable=merge-linears").count
    assert (apart["matmul"], apart["cat"], apart["split"]) == (len(widths), 0, 0)


def test_linears_with_and_without_a_bias_share_their_product(tilec, tmp_path):
    source = """graph g(x: f32[2, M, K], const a: f32[K, A], const b: f32[B, K], const c: f32[A],
                        d: f32[K, A], out p: f32[2, M, A], out q: f32[2, M, B]) {
        p = linear(x, a, c) + x @ d;
        q = x @ b.T;
    }"""
    shapes = {"x": (2, 30, K), "a": (K, 67), "b": (21, K), "c": (67,), "d": (K, 67)}
    v = {name: whole_numbers(ord(name), "f4", *shape) for name, shape in shapes.items()}
    expected = {"p": v["x"] @ (v["a"] + v["d"]) + v["c"], "q": v["x"] @ v["b"].T}
    check_values(tilec, tmp_path, source, v, expected)
    compiled = Compiled(tilec, tmp_path, source)
    assert compiled.count["matmul"] == 2
    assert re.search(r":3:\d+: merge-linears declined: .* not `const`", compiled.notes)


@pytest.mark.parametrize(
    ("first", "second", "products"),
    [
        ("int4_linear(x, a, s, GROUP = 4)", "int4_linear(x, b, s[:2], GROUP = 8)", 2),
        ("x @ f32(a)", "x @ (f32(b) * 0.5)", 2),
        ("int4_linear(x, a, s, GROUP = 4)", "int4_linear(x, i4(w), s, GROUP = 4)", 1),
    ],
)
def test_merging_leaves_weights_encoded(tilec, tmp_path, first, second, products):
    source = f"""
    graph g(x: f32[M, 16], const a: i4[16, N], const b: i4[16, N], const w: f32[16, N],
            const s: f32[4, N], out p: f32[M, N], out q: f32[M, N]) {{
        p = {first};
        q = {second};
    }}"""
    compiled = Compiled(tilec, tmp_path, source)
    assert compiled.count["matmul"] == products
    assert "weights are decoded in each call" in compiled.notes
    assert "packed once" not in compiled.notes


def test_a_gates_two_products_share_a_launch(tilec, tmp_path):
    source = """graph g(x: f32[M, K], const a: f32[K, N], const b: f32[K, N], out y: f32[M, N]) {
        y = relu(linear(x, a)) * linear(x, b);
    }"""
    x, a, b = whole_numbers(1, "f4", 9, K), *whole_numbers(2, "f4", 2, K, 70)
    expected = {"y": np.maximum(x @ a, 0) * (x @ b)}
    check_values(tilec, tmp_path, source, {"x": x, "a": a, "b": b}, expected, targets=TARGETS[1:3])
    assert Compiled(tilec, tmp_path, source).launches == [" x, plan0, plan1 -> y"]


X = whole_numbers(1, "f4", 2, 12)
P, Q, R = X[:, :3], X[:, 3:7], X[:, 7:]
THREE = "let (p, q, r) = split(x, [3, 4, 5], 1);"
HALVES = "let (p, q) = split(x, 2, 1);"
# The body, its value, the cats and splits that are left, and part of the explanation.
JOINS = {
    "tree of cats": (
        "y = cat([cat([x[:, :3], x[:, 3:7]], 1), -x[:, 7:]], 1);",
        np.hstack([P, Q, -R]),
        (1, 0),
        "collapse: a tree of cats becomes one of 3 parts",
    ),
    "split of a split": (
        "let (pq, r) = split(x, [7, 5], 1); let (p, q) = split(pq, [3, 4], 1);"
        "y = cat([r, p, q], 1);",
        np.hstack([R, P, Q]),
        (1, 1),
        "collapse: a split of a split becomes one",
    ),
    "split and cat": (f"{THREE} y = cat([p, q, r], 1);", X, (0, 0), "cancel: this cat undoes"),
    "another order": (
        f"{HALVES} y = cat([q, p], 1);",
        np.roll(X, 6, 1),
        (1, 1),
        "cancel declined: this joins a split's pieces in another order",
    ),
    "a piece twice": (
        f"{HALVES} y = cat([p, p], 1);",
        np.tile(X[:, :6], 2),
        (1, 1),
        "cancel declined: this joins a split's pieces but not each of them once",
    ),
    "cat and split": (
        "let (p, q) = split(cat([x, x * x]), 2); y = q - p;",
        X * X - X,
        (0, 0),
        "cancel: this split undoes a cat",
    ),
    "like operations": (
        f"{THREE} y = cat([abs(p) * 2, abs(q) * 2, abs(r) * 2], 1);",
        abs(X) * 2,
        (0, 0),
        "sink-split: `abs` runs once",
    ),
    "unequal operands": (
        f"{HALVES} y = cat([p * 2, q * 3], 1);",
        X * np.repeat([2, 3], 6),
        (1, 1),
        "sink-split declined: this `*` is not done to every piece",
    ),
    "a reduction along the split": (
        f"{HALVES} y = cat([p - max(p, 1, true), q - max(q, 1, true)], 1);",
        X - np.repeat(X.reshape(2, 2, 6).max(2), 6, 1),
        (1, 1),
        "sink-split declined: this `maximum` reduces along the axis that is split",
    ),
    "a reduction across the split": (
        f"{HALVES} y = cat([p - max(p, 0, true), q - max(q, 0, true)], 1);",
        X - X.max(0),
        (0, 0),
        "sink-split: `reduce` runs once",
    ),
}


@pytest.mark.parametrize("name", JOINS)
def test_cats_and_splits(tilec, tmp_path, name):
    body, y, left, note = JOINS[name]
    source = f"graph g(x: f32[2, 12], out y: f32[2, 12]) {{ {body} }}"
    check_values(tilec, tmp_path, source, {"x": X}, {"y": y}, targets=TARGETS[:3])
    compiled = Compiled(tilec, tmp_path, source)
    assert (compiled.count["cat"], compiled.count["split"]) == left
    assert note in compiled.notes


def test_duplicate_and_dead_work(tilec, tmp_path):
    source = """graph g(x: f32[M, N], inout y: f32[M, N]) {
        let unused = log(x);
        let first = sum(x * y, 1, true);
        y = first + sum(x * y, 1, true);
        y += sum(x * y, 1, true);
    }"""
    y = 2 * (X * X).sum(1, keepdims=True) + 0 * X
    check_values(tilec, tmp_path, source, {"x": X, "y": X}, {"y": y + (X * y).sum(1)[:, None]})
    compiled = Compiled(tilec, tmp_path, source)
    assert (compiled.count["reduce"], compiled.count["log"]) == (2, 0)
    assert "dead-work: nothing uses unused: f32[M, N]" in compiled.notes
    untouched = Compiled(tilec, tmp_path, source, "--disable=all").count
    assert (untouched["reduce"], untouched["log"]) == (3, 1)


NORM_KERNELS = """
kernel residual(x: f16[M, H], inout r: f16[M, H], out y: f16[M, H]) {
    parallel i in 0..M { let h = x[i, :] + r[i, :]; r[i, :] = h; y[i, :] = h; }
}
kernel norm(x: f16[M, H], w: f16[H], out y: f32[M, H]) requires H <= 8192 {
    parallel i in 0..M {
        var h = f32(x[i, :]);
        h *= rsqrt(mean(h * h) + 1e-6);
        y[i, :] = h * f32(w);
    }
}
kernel quantise(x: f32[M, H], scale: f32, out y: i8[M, H]) {
    parallel i in 0..M, j in 0..H { y[i, j] = cast(x[i, j] / scale, i8, rint); }
}
"""


def test_four_kernels_become_one(tilec, tmp_path):
    source = f"""{NORM_KERNELS}
    graph g(x: f16[M, H], inout r: f16[M, H], w: f16[H], b: f16[H], out y: i8[M, H]) {{
        y = quantise(norm(residual(x, r), w) + f32(b), 0.37);
    }}"""
    x, r = whole_numbers(1, "f2", 6, 100), whole_numbers(2, "f2", 6, 100)
    w, b = whole_numbers(3, "f2", 100), whole_numbers(4, "f2", 100)
    h = wide(x + r)
    y = np.rint((h / np.sqrt((h * h).mean(1, keepdims=True) + 1e-6) * w + b) / 0.37)
    check_values(tilec, tmp_path, source, {"x": x, "r": r, "w": w, "b": b}, {"y": y, "r": h})
    assert Compiled(tilec, tmp_path, source).launches == [" x, r, w, b -> r, y"]
    assert len(Compiled(tilec, tmp_path, source, "--disable=fuse").launches) > 4


def test_weights_are_worked_on_once(tilec, tmp_path):
    source = """
    kernel running(w: f32[K, N], out y: f32[K, N]) requires N <= 256 {
        var total = zeros(f32, N);
        for k in 0..K { total += w[k, :]; y[k, :] = total; }
    }
    graph g(x: f32[M, K], const w: f32[K, N], const q: i8[K, N], ids: i32[M], out y: f32[M, N]) {
        y = x @ running(abs(w)) + x @ (f32(q) * max(w, 0)) + w[ids, :];
    }"""
    x, w, q = (
        whole_numbers(1, "f4", 13, K),
        whole_numbers(2, "f4", K, 70),
        whole_numbers(3, "i1", K, 70),
    )
    ids = np.arange(13, dtype="i4") * 3
    y = x @ abs(w).cumsum(0) + x @ (q * w.max(0)) + w[ids]
    check_values(tilec, tmp_path, source, {"x": x, "w": w, "q": q, "ids": ids}, {"y": y})
    compiled = Compiled(tilec, tmp_path, source)
    calls = re.findall(r"fuse: g\.\d.*", compiled.notes)
    assert all("0 reducing" in line and "loop" not in line for line in calls)
    assert "pack: y: f32[K, N] is packed once" in compiled.notes
    assert "freeze declined: weights are decoded in each call" in compiled.notes
    unfrozen = Compiled(tilec, tmp_path, source, "--disable=freeze")
    assert len(unfrozen.launches) > len(compiled.launches)


def test_intermediates_share_the_workspace(tilec, tmp_path):
    source = """graph g(x: f32[M, N], w: f32[N, N], out y: f32[M, N]) {
        var h = x;
        for layer in 0..9 { h = relu(h @ w); }
        y = h;
    }"""
    assert "8 intermediates share 2 places" in Compiled(tilec, tmp_path, source).notes
    assert "share" not in Compiled(tilec, tmp_path, source, "--disable=share-memory").notes


def test_the_drawing_shows_both_states(tilec, tmp_path):
    (tmp_path / "k.tile").write_text("""
    graph g(x: f32[M, K], const a: f32[K, A], const b: f32[K, B], out p: f32[M, A],
            out q: f32[M, B]) { p = linear(x, a); q = linear(x, b); }""")
    tilec("k.tile", "-o", "g.dot")
    _, before, after = (tmp_path / "g.dot").read_text().split("subgraph")
    assert (before.count("matmul"), before.count("cat")) == (2, 0)
    assert (after.count("matmul"), after.count("cat"), after.count("split")) == (1, 1, 1)
    for part in (before, after):
        nodes = set(re.findall(r"(\w+) \[label", part))
        assert nodes == {node for edge in re.findall(r"(\w+) -> (\w+)", part) for node in edge}


def test_the_manual_lists_every_pass():
    table = re.findall(
        r'PASS\(\w+, "(.+)", "(.+)"\)', (ROOT / "compiler/graph/passes.def").read_text()
    )
    manual = (ROOT / "docs/graphs.md").read_text()
    assert table
    for name, summary in table:
        assert f"| `{name}` | {summary}." in manual
