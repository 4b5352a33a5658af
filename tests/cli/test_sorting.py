"""topk, sort, the scatters and the triangles, against NumPy on every target."""

import json

import numpy as np
import pytest
from cases import write_case
from conftest import BRIEF
from programs import TYPES, Program, softmax

PROGRAMS = {}


def program(name, parameters, body, function, sizes, requires=""):
    cases = [dict(zip("MNK", size, strict=True)) for size in sizes]
    PROGRAMS[name] = (Program(parameters, body, function, "", requires, 1e-6), cases)


def top(x, k, axis=-1):
    """A stable sort of the reversed row, reversed, puts NaN first and ties in order."""
    order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, "stable"), axis)
    indices = np.take(order, np.arange(k), axis)
    return np.take_along_axis(x, indices, axis), indices


def positions(ids, extent):
    return ids.astype(int) % extent


def scattered(y, ids, x, axis, add):
    y = y.copy()
    for place in np.ndindex(ids.shape):
        to = (*place[:axis], ids[place] % y.shape[axis], *place[axis + 1 :])
        y[to] = x[place] + (y[to] if add else 0)
    return y


def with_rows_added(y, ids, x):
    y = y.copy()
    np.add.at(y, positions(ids, len(y)), x[:, None])
    return y, np.bincount(positions(ids, len(y)).ravel(), minlength=len(y))


def routed(x, like):
    values, indices = top(softmax(x, 1), len(like))
    weights = values / values.sum(1, keepdims=True)
    return weights, indices, scattered(np.zeros_like(x), indices, weights, 1, False), values.max(1)


# The last three lie on both sides of where the method changes.
TOPS = [(0, 5, 2), (2, 0, 0), (3, 1, 1), (2, 9, 0), (50, 160, 8), (2, 33, 33)]
TOPS += [(1, 4096, 3), (2, 4097, 3), (1, 700, 64)]
SMALL = [(0, 3, 2), (1, 1, 1), (5, 17, 3), (18, 70, 40)]
# The length of `like` gives k to the function.
RESULTS = "like: i8[K], out v: {0}[M, K], out i: i64[M, K]"

program(
    "tensor",
    f"x: f32[M, N], {RESULTS.format('f32')}",
    "(v, i) = topk(x, K);",
    lambda x, like: top(x, len(like)),
    [*TOPS, (1, 50000, 50)],
    "K <= 64",
)
program(
    "tiles_of_rows",
    f"x: i8[M, N], {RESULTS.format('i8')}",
    "parallel rows in tiles(M, 4) { (v[rows], i[rows]) = topk(x[rows], K); }",
    lambda x, like: top(x, len(like)),
    TOPS,
    "K <= 64",
)
program(
    "down_columns",
    "x: f16[N, M], like: i8[K], out v: f16[K, M], out i: i32[K, M]",
    "let (a, b) = topk(x, K, axis = 0, largest = false); v = -a; i = i32(b);",
    lambda x, like: top(-x, len(like), 0),
    SMALL,
    "K <= 64",
)
program(
    "middle_of_four_axes",
    "x: bf16[1, M, N, K], out y: bf16[1, M, N, K]",
    "y = sort(x, axis = 2);",
    lambda x: np.sort(x, 2),
    SMALL[:3],
    "N <= 128",
)
program(
    "storage_type",
    "x: i8[M, N], out y: f32[M, N]",
    "y = f32(sort(f8e4m3(f32(x % 16) / 16)));",
    lambda x: np.sort(np.fmod(x, 16) / 16),
    SMALL[2:3],
    "N <= 32",
)
program(
    "in_place",
    "inout x: i32[M, N]",
    "x = sort(x, descending = true);",
    lambda x: -np.sort(-x),
    [*SMALL, (1, 2048, 0)],
    "N <= 2048",
)
program(
    "with_what_follows",
    "x: f32[M, N], like: i8[K], out w: f32[M, K], out i: i32[M, K], out all: f32[M, N], "
    "out best: f32[M]",
    """let (values, indices) = topk(softmax(x), K);
    var weights = values;
    weights /= sum(weights, axis = 1, keepdims = true);
    w = weights;
    i = i32(indices);
    all = 0;
    put_along_axis(all, indices, weights);
    best = max(values, axis = 1);""",
    routed,
    SMALL,
    "K <= 64",
)
program(
    "across_rows",
    "x: f32[M, N], out y: f32[M, N], out total: f32[N]",
    "let s = sort(x); y = take_along_axis(s, argsort(x)); total = sum(s, axis = 0);",
    lambda x: (np.take_along_axis(np.sort(x), np.argsort(x), 1), np.sort(x).sum(0)),
    SMALL[:3],
    "M <= 32 && N <= 128",
)
for axis in (0, 1):
    shape = ("K, M", "M, K")[axis]
    for name, add in (("put_along_axis", False), ("scatter_add", True)):
        program(
            f"{name}_{axis}",
            f"inout y: i32[{shape.replace('K', 'N')}], ids: u8[{shape}], x: i32[{shape}]",
            f"{name}(y, ids % N, x, axis = {axis});",
            lambda y, ids, x, axis=axis, add=add: scattered(y, ids, x, axis, add),
            SMALL,
        )
program(
    "one_index_repeated",
    "x: i32[M, N], ids: u8[M, 1], inout y: i32[M, N], inout z: i32[1, N]",
    "put_along_axis(y, broadcast_to(ids % N, M, N), x); z[zeros(i64, M)] = x;",
    lambda x, ids, y, z: (scattered(y, ids, x[:, -1:], 1, False), x[-1:]),
    SMALL[1:],
)
program(
    "take_with_broadcasts",
    "x: f32[M, N], ids: u8[1, K], more: u8[M, K], out y: f32[M, K], out z: f32[M, K]",
    "y = take_along_axis(x, ids % N); z = take_along_axis(x[:1] + 1, more % N, axis = 1);",
    lambda x, ids, more: (
        np.take_along_axis(x, positions(ids, x.shape[1]), 1),
        np.take_along_axis(x[:1] + 1, positions(more, x.shape[1]), 1),
    ),
    SMALL[1:],
)
program(
    "index_add",
    "inout y: i32[K, N], ids: u8[M, 2], x: i32[M, N], out counts: i64[K]",
    "index_add(y, ids % K, x[:, None]); counts = bincount(ids % K, K);",
    with_rows_added,
    SMALL,
    "K <= 64",
)
program(
    "triangles",
    "x: f32[K, M, N], mask: bool[M, N], out low: f32[K, M, N], out high: bool[M, N]",
    "low = tril(x, -1); high = triu(mask, 2);",
    lambda x, mask: (np.tril(x, -1), np.triu(mask, 2)),
    SMALL[:3],
)


def run_cases(tilec, folder, source, cases, atol=0):
    (folder / "k.tile").write_text(source)
    contents = {"version": 1, "kernel": "k.tile", "tolerance": {"atol": atol}, "cases": cases}
    (folder / "k.json").write_text(json.dumps(contents))
    tilec("test", "k.json")


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_numpy(tilec, tmp_path, name):
    program, sizes = PROGRAMS[name]
    cases = [
        write_case(tmp_path, number, program, size)
        for number, size in enumerate(sizes)
        if not BRIEF or size["M"] * size["N"] < 2000
    ]
    run_cases(tilec, tmp_path, program.source, cases, program.atol)


def extremes(kind):
    if "f" in kind:
        return [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 6e-8, -6e-8]
    limits = np.iinfo(TYPES[kind])
    return [limits.min, limits.min + 1, limits.max, limits.max - 1, 0, 1]


@pytest.mark.parametrize("kind", ["f32"] if BRIEF else ["f32", "u32", "i64"])
def test_orders_the_extremes_of_a_type(tilec, tmp_path, kind):
    source = f"""kernel k(x: {kind}[N], largest: bool, out i: i64[N]) requires N <= 1024 {{
        i = argsort(x, descending = largest);
    }}"""
    cases = []
    for copies in (2, 100):
        x = np.random.default_rng(0).permutation(np.array(extremes(kind) * copies, TYPES[kind]))
        np.save(tmp_path / f"{copies}.npy", x)
        for largest, order in ((False, np.argsort(x, kind="stable")), (True, top(x, len(x))[1])):
            inputs = {"x": f"{copies}.npy", "largest": largest}
            cases.append({"inputs": inputs, "expect": {"i": order.tolist()}})
    run_cases(tilec, tmp_path, source, cases)


def test_checks_k_and_indices_at_run_time(tilec, tmp_path):
    source = """kernel k(x: f32[3], k: i32, at: i32[1], inout y: f32[3]) {
        y[:k] = topk(x, k)[0];
        scatter_add(y, at, 10);
    }"""
    cases = [
        {"inputs": {"x": [1, 3, 2], "k": k, "at": [at], "y": 0}, **outcome}
        for k, at, outcome in [
            (2, 1, {"expect": {"y": [3, 12, 0]}}),
            (-1, 0, {"error": "cannot take the top -1 of 3"}),
            (0, 3, {"error": "index 3 is out of range"}),
            (0, -1, {"error": "index -1 is out of range"}),
        ]
    ]
    run_cases(tilec, tmp_path, source, cases)
