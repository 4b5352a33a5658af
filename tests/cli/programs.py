"""Kernels that are not among the examples, each with the NumPy function that it must equal.

A function takes the kernel's inputs, floats as float64, and returns its outputs in order. An `out`
tensor that is only partly written is declared `inout`.
"""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np

TYPES = {"bool": bool, "bf16": ml_dtypes.bfloat16} | {
    f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}")
    for kind, widths in (("f", (16, 32)), ("i", (8, 16, 32, 64)), ("u", (8, 16, 32)))
    for bits in widths
}
SIZES = [
    {"M": 0, "N": 5, "K": 2},
    {"M": 3, "N": 0, "K": 2},
    {"M": 1, "N": 1, "K": 1},
    {"M": 5, "N": 17, "K": 3},
    {"M": 33, "N": 64, "K": 2},
    {"M": 1100, "N": 3, "K": 1},
    {"M": 70, "N": 13, "K": 4},
    {"M": 2, "N": 4200, "K": 1},
    {"M": 131, "N": 259, "K": 1},
]


@dataclass
class Program:
    parameters: str
    body: str
    function: object
    prelude: str
    requires: str
    atol: float

    @property
    def source(self):
        requires = f" requires {self.requires}" if self.requires else ""
        return f"{self.prelude}\nkernel k({self.parameters}){requires} {{\n{self.body}\n}}\n"


PROGRAMS = {}


def program(name, parameters, body, function, prelude="", requires="", atol=1e-5):
    assert name not in PROGRAMS
    PROGRAMS[name] = Program(parameters, body, function, prelude, requires, atol)


def softmax(x, axis):
    e = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return e / e.sum(axis, keepdims=True)


def updated(x, index, value):
    x = x.copy()
    x[index] = value
    return x


X = "x: f32[M, N]"
XY = f"{X}, out y: f32[M, N]"
ROWS = f"{X}, out y: f32[M]"
COLUMNS = f"{X}, out y: f32[N]"
INTS = "x: i32[M, N]"
NOT_EMPTY = "M > 0 && N > 0"
ROW_FITS = "N <= 4608"

# Broadcasting
program(
    "row_and_column",
    f"{X}, r: f32[N], c: f32[M], s: f32, out y: f32[M, N]",
    "y = x * r + c[:, None] - s;",
    lambda x, r, c, s: x * r + c[:, None] - s,
)
program(
    "outer_product",
    "a: f32[M], b: f32[N], out y: f32[M, N]",
    "y = a[:, None] * b[None, :];",
    np.outer,
)
program(
    "middle_axis",
    "x: f32[M, K, N], b: f32[M, 1, N], out y: f32[M, K, N]",
    "y = x + b;",
    lambda x, b: x + b,
)
program("fill", "n: f32[M, N], out y: i16[M, N]", "y = -7;", lambda n: np.full(n.shape, -7))
program(
    "causal_mask",
    XY,
    "y = where(arange(N)[None, :] <= arange(M)[:, None], x, -inf);",
    lambda x: np.where(np.tri(*x.shape, dtype=bool), x, -np.inf),
)
program(
    "literal_choice",
    f"{X}, out y: f16[M, N]",
    "y = where(x > 0, 1.5, -2);",
    lambda x: np.where(x > 0, 1.5, -2),
)

# Reductions
program("row_sums", ROWS, "y = sum(x, axis = 1);", lambda x: x.sum(1), atol=1e-3)
program("column_sums", COLUMNS, "y = sum(x, axis = 0);", lambda x: x.sum(0), atol=1e-3)
program("column_maxima", COLUMNS, "y = max(x, axis = 0);", lambda x: x.max(0, initial=-np.inf))
program("column_variance", COLUMNS, "y = var(x, axis = 0);", lambda x: x.var(0), requires="M > 0")
program(
    "whole_sum_and_minimum",
    f"{INTS}, out s: i32[1], out m: i32[1]",
    "s[0] = sum(x); m[0] = min(x);",
    lambda x: ([x.sum()], [x.min(initial=2**31 - 1)]),
)
program(
    "outer_axes_sum",
    "x: i8[M, K, N], out y: i32[K]",
    "y = sum(x, axis = (0, -1));",
    lambda x: x.sum((0, 2)),
)
program(
    "short_integer_dots",
    "x: i16[M, N], v: u8[N], out y: i32[M], out z: i32[M]",
    "let low = where(x > 0, x, i16(-32768));\n"
    "y = sum(i32(x) * i32(v), axis = 1); z = sum(i32(low) * i32(low), axis = 1);",
    lambda x, v: (
        x.astype(np.int64) @ v,
        (np.where(x > 0, x, -32768).astype(np.int64) ** 2).sum(1).astype(np.int32),
    ),
)
program(
    "middle_sum",
    "x: f16[M, K, N], out y: f32[M, 1, N]",
    "y = sum(x, axis = 1, keepdims = true);",
    lambda x: x.sum(1, keepdims=True),
)
program(
    "product",
    f"{INTS}, out y: i32[M]",
    "y = prod(x | 1, axis = 1);",
    lambda x: (x | 1).prod(1, dtype=np.int32),
)
program(
    "any_and_all",
    f"{X}, out a: bool[M], out b: bool[N]",
    "a = any(x > 2, axis = 1); b = all(x > -2, axis = 0);",
    lambda x: ((x > 2).any(1), (x > -2).all(0)),
)
program(
    "arg_extremes",
    "x: i8[M, N], out r: i64[M], out c: i64[N], out w: i64[1]",
    "r = argmax(x, axis = 1); c = argmin(x, axis = 0); w[0] = argmax(x);",
    lambda x: (x.argmax(1), x.argmin(0), [x.argmax()]),
    requires=NOT_EMPTY,
)
program(
    "argmax_finds_nan",
    f"{X}, out y: i64[M]",
    "y = argmax(where(x > 1.5, nan, x), axis = 1);",
    lambda x: np.where(x > 1.5, np.nan, x).argmax(1),
    requires=NOT_EMPTY,
)
program(
    "running_sums",
    f"{INTS}, out r: i32[M, N], out c: i32[M, N], out w: i32[M * N]",
    "r = cumsum(x, axis = 1); c = cumsum(x, axis = 0); w = cumsum(x);",
    lambda x: (x.cumsum(1), x.cumsum(0), x.cumsum()),
)
program("library_softmax", XY, "y = softmax(x);", lambda x: softmax(x, 1))
program("column_softmax", XY, "y = softmax(x, axis = 0);", lambda x: softmax(x, 0))
program("log_softmax", XY, "y = log_softmax(x);", lambda x: np.log(softmax(x, 1)))
program(
    "row_loop_softmax",
    XY,
    "parallel i in 0..M { let e = exp(x[i, :] - max(x[i, :])); y[i, :] = e / sum(e); }",
    lambda x: softmax(x, 1),
    requires=ROW_FITS,
)
program(
    "row_loop_dot",
    f"{X}, v: f32[N], out y: f32[M]",
    "parallel i in 0..M { y[i] = sum(x[i, :] * v); }",
    lambda x, v: x @ v,
    atol=1e-3,
)
program(
    "standardise_whole",
    XY,
    "y = (x - mean(x)) / (std(x) + 1);",
    lambda x: (x - x.mean()) / (x.std() + 1),
    requires=NOT_EMPTY,
)
program(
    "quantise_rows",
    f"{INTS}, out y: i8[M, N], out s: f32[M]",
    "let top = max(abs(f32(x)), axis = 1, keepdims = true); s = top[:, 0];\n"
    "y = cast(f32(x) - top / 2, i8, floor);",
    lambda x: (
        np.clip(np.floor(x - abs(x).max(1, keepdims=True) / 2), -128, 127),
        abs(x).max(1),
    ),
    requires=NOT_EMPTY,
)

# Slices, views and reshapes
program(
    "stencil",
    f"{X}, inout y: f32[M, N]",
    "y[1:M - 1, 1:N - 1] = x[:M - 2, 1:N - 1] + x[2:, 1:N - 1] - x[1:M - 1, 2:];",
    lambda x, y: updated(y, np.s_[1:-1, 1:-1], x[:-2, 1:-1] + x[2:, 1:-1] - x[1:-1, 2:]),
    requires="M >= 2 && N >= 2",
)
program(
    "swap_pairs",
    "x: f16[M, 2 * N], out y: f16[M, 2 * N]",
    "y[:, 0::2] = -x[:, 1::2]; y[:, 1::2] = x[:, 0::2];",
    lambda x: np.stack([-x[:, 1::2], x[:, 0::2]], -1).reshape(x.shape),
)
program(
    "wide_steps",
    f"{X}, out y: f32[(M + 1) / 2, (N + 6) / 7]",
    "y = x[::2, ::7];",
    lambda x: x[::2, ::7],
)
program(
    "transposed_sum", f"{X}, b: f32[N, M], out y: f32[N, M]", "y = x.T + b;", lambda x, b: x.T + b
)
program("transposed_bytes", "x: u8[M, N], out y: u8[N, M]", "y = transpose(x);", np.transpose)
program(
    "permuted",
    "x: f16[M, K, N], out y: f16[N, M, K]",
    "y = transpose(x, 2, 0, 1);",
    lambda x: x.transpose(2, 0, 1),
)
program(
    "group_maxima",
    "x: f32[M, 4 * N], out y: f32[M, N]",
    "y = max(reshape(x, M, -1, 4), axis = 2);",
    lambda x: x.reshape(len(x), x.shape[1] // 4, 4).max(2),
)
program("flattened", f"{X}, out y: f32[M * N]", "y = reshape(x * 2, -1);", lambda x: x.ravel() * 2)
program(
    "flattened_transpose",
    f"{X}, out y: f32[M * N]",
    "y = reshape(x.T, M * N);",
    lambda x: x.T.ravel(),
)
program(
    "repeated",
    f"{X}, out a: f32[M, 3 * N], out b: f32[2 * M, N]",
    "a = repeat(x, 3, axis = 1) + 1; b = repeat(x, 2, axis = 0);",
    lambda x: (x.repeat(3, 1) + 1, x.repeat(2, 0)),
)
program(
    "ranges",
    "x: f32[N], out y: i64[N]",
    "y = arange(5..5 + 3 * N step 3) - arange(N);",
    lambda x: 5 + 2 * np.arange(len(x)),
)

# Loaded indices
program(
    "gather_columns",
    f"{X}, ids: u8[K], out y: f32[M, K]",
    "y = x[:, ids % N];",
    lambda x, ids: x[:, ids.astype(int) % x.shape[1]],
    requires="N > 0",
)
program(
    "gather_rows",
    f"{X}, ids: u8[K], out y: f32[K, N]",
    "y = x[ids % M, :] * 2;",
    lambda x, ids: x[ids.astype(int) % len(x)] * 2,
    requires="M > 0",
)
program(
    "pick_one_a_row",
    f"{X}, ids: u8[M], out y: f32[M]",
    "y = x[arange(M), ids % N];",
    lambda x, ids: x[np.arange(len(x)), ids.astype(int) % x.shape[1]],
    requires="N > 0",
)
program("reversed", XY, "y = x[:, N - 1 - arange(N)];", lambda x: x[:, ::-1])
program(
    "scatter",
    "x: f32[N], out y: f32[N]",
    "y[N - 1 - arange(N)] = x;",
    lambda x: x[::-1],
)
program(
    "histogram",
    "x: u8[N], out y: i32[256]",
    "y = 0; for i in 0..N { y[x[i]] += 1; }",
    lambda x: np.bincount(x, minlength=256),
)
program(
    "ragged_sums",
    f"{X}, ends: u8[M], out y: f32[M]",
    "parallel i in 0..M { y[i] = sum(x[i, :minimum(ends[i], N)]); }",
    lambda x, ends: [row[:end].sum() for row, end in zip(x, ends, strict=True)],
    atol=1e-4,
)

# Updates in place
program(
    "shift_right",
    "inout x: f32[M, N]",
    "x[:, 1:] = x[:, :N - 1];",
    lambda x: updated(x, np.s_[:, 1:], x[:, :-1]),
    requires=f"N > 0 && {ROW_FITS}",
)
program(
    "centre_rows",
    "inout x: f32[M, N]",
    "x -= mean(x, 1, true);",
    lambda x: x - x.mean(1, keepdims=True),
    requires="N > 0",
)
program(
    "tiles_are_values",
    "inout a: f32[M, N], inout b: f32[M, N]",
    "parallel i in 0..M { let old = a[i, :]; a[i, :] = b[i, :]; b[i, :] = old + a[i, :]; }",
    lambda a, b: (b, a + b),
    requires=ROW_FITS,
)
program(
    "tuple_swap",
    "inout a: i32[N], inout b: i32[N]",
    "(a, b) = (b, a);",
    lambda a, b: (b, a),
    requires=ROW_FITS,
)

# Variables and control flow
program(
    "accumulated_tiles",
    COLUMNS,
    "parallel n in tiles(N, 48) {\n"
    "  var total = zeros(f32, n);\n"
    "  for m in tiles(M, 7) { total += sum(x[m, n], axis = 0); }\n"
    "  y[n] = total;\n"
    "}",
    lambda x: x.sum(0),
    atol=1e-3,
)
program(
    "online_softmax",
    XY,
    "parallel i in 0..M {\n"
    "  var top = -inf; var total = 0.0;\n"
    "  for n in tiles(N, 100) {\n"
    "    let next = maximum(top, max(x[i, n]));\n"
    "    total = total * exp(top - next) + sum(exp(x[i, n] - next));\n"
    "    top = next;\n"
    "  }\n"
    "  for n in tiles(N, 100) { y[i, n] = exp(x[i, n] - top) / total; }\n"
    "}",
    lambda x: softmax(x, 1),
)
program(
    "recurrence",
    XY,
    "var h = zeros(f32, N); for t in 0..M { h = 0.5 * h + x[t, :]; y[t, :] = h; }",
    lambda x: np.tril(0.5 ** abs(np.subtract.outer(*[np.arange(len(x))] * 2))) @ x,
    requires=ROW_FITS,
)
program(
    "elements_of_a_var",
    "x: f32[N], out y: f32[4]",
    "var bins = zeros(f32, 4); for i in 0..N { bins[i % 4] += x[i]; } bins[1:3] *= 2; y = bins;",
    lambda x: [x[i::4].sum() * (1, 2, 2, 1)[i] for i in range(4)],
    atol=1e-3,
)
program(
    "first_positive",
    f"{X}, out y: i64[M]",
    "parallel i in 0..M {\n"
    "  y[i] = -1;\n"
    "  if i % 3 == 2 { continue; }\n"
    "  var j = 0;\n"
    "  while j < N && x[i, j] <= 1 { j += 1; }\n"
    "  if j < N { y[i] = j; }\n"
    "}",
    lambda x: [(r > 1).argmax() if (r > 1).any() and i % 3 != 2 else -1 for i, r in enumerate(x)],
)
program(
    "break_leaves_every_index",
    f"{INTS}, out y: i64[1]",
    "var seen = 0; for i in 0..M, j in 0..N { if x[i, j] > 95 { break; } seen += 1; } y[0] = seen;",
    lambda x: [np.append(x.ravel() > 95, True).argmax()],
)
program(
    "kernel_returns_early",
    "x: i32[N], inout y: i32[N]",
    "for i in 0..N { if x[i] > 90 { return; } y[i] = x[i]; }",
    lambda x, y: np.where(np.cumsum(x > 90) == 0, x, y),
)
program(
    "branch_by_row",
    XY,
    "parallel i in 0..M {\n"
    "  if i % 3 == 0 { y[i, :] = x[i, :]; } else if i % 3 == 1 { y[i, :] = 1; }\n"
    "  else { y[i, :] = -x[i, :]; }\n"
    "}",
    lambda x: np.choose(np.arange(len(x))[:, None] % 3, [x, np.ones_like(x), -x]),
)
program(
    "triangle",
    f"{X}, inout y: f32[M, N]",
    "parallel i in 0..M { for n in tiles(i..N, 40) { y[i, n] = x[i, n] + f32(n.begin - i); } }",
    lambda x, y: np.where(
        np.tri(*x.shape, -1, dtype=bool),
        y,
        x + (np.arange(x.shape[1]) - np.arange(len(x))[:, None]) // 40 * 40,
    ),
)

# Functions
program(
    "several_returns",
    "x: u8[N], out y: i64[N], out z: f32[N]",
    "parallel i in 0..N { let (a, b) = classify(x[i]); y[i] = a; z[i] = b; }",
    lambda x: (
        [next((d for d in range(2, 9) if v % d == 0), -1) for v in x],
        [math.sqrt(v) if any(v % d == 0 for d in range(2, 9)) else 0 for v in x],
    ),
    prelude="fn classify(v) {\n"
    "  for d in 2..9 { if v % d == 0 { return (d, sqrt(f32(v))); } }\n"
    "  return (-1, 0);\n"
    "}",
)
program(
    "slices_go_by_reference",
    XY,
    "parallel i in 0..M { scaled(y[i, :], x[i, :], by = 3); }",
    lambda x: x * 3 + x.shape[1],
    prelude="fn scaled<T>(to: T[W], from: T[W], by = 2) { to = from * by + T(W); }",
)
program(
    "compile_time_recursion",
    XY,
    "y = power(x, P = 5);",
    lambda x: x**5,
    prelude="fn power<P>(v) { if P == 0 { return 1; } return v * power(v, P = P - 1); }",
)
program(
    "var_by_inout",
    "x: i32[N], out y: i32[2]",
    "var s: i32 = 0; for i in 0..N { bump(s, s, x[i]); } y[0] = s; y[1] = HALF;",
    lambda x: [x.sum(), 4],
    prelude="const WHOLE = 9; const HALF = WHOLE / 2;\n"
    "fn bump(inout total, before, by) { total = 0; total = before + by; }",
)
program(
    "library_maps",
    f"{X}, out y: f32[M, N]",
    "y = clip(x, -1, 0.5) + sign(x) + relu(x) + silu(x) + gelu(x) + square(x) + ones_like(x);",
    lambda x: (
        np.clip(x, -1, 0.5)
        + np.sign(x)
        + np.maximum(x, 0)
        + x / (1 + np.exp(-x))
        + x * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))) / 2
        + x * x
        + 1
    ),
)

# Layouts that the NPU's vector unit cannot address directly
program(
    "unaligned_parts_of_a_var",
    "x: i8[M, N + 3], out y: i8[M, N + 3]",
    "var v = x; v[:, 3:] = v[:, :N]; v[:, 1] = 7; y = v;",
    lambda x: updated(updated(x, np.s_[:, 3:], x[:, :-3]), np.s_[:, 1], 7),
    requires="M <= 70 && N <= 64",
)
program(
    "masks_in_and_out",
    f"{X}, h: f16[M, N], out y: f16[M, N], out chosen: bool[M, N]",
    "let c = (x > 0.5) | ~(h < 0.0); y = where(c, h, -1.0); chosen = c;",
    lambda x, h: (np.where((x > 0.5) | (h >= 0), h, -1), (x > 0.5) | (h >= 0)),
)
program(
    "places_of_wide_integers",
    "x: i64[M, N], z: i32[M, N], out r: i64[M], out c: i64[N]",
    "r = argmin(x, axis = 1); c = argmax(z, axis = 0);",
    lambda x, z: (x.argmin(1), z.argmax(0)),
    requires=NOT_EMPTY,
)

# Scalar statements and short rows, whose iterations the host runs side by side
program(
    "scalar_branches",
    "x: f16[N], k: i8[N], inout y: f16[N], out b: bool[N]",
    "for i in 0..N {\n"
    "  var v = x[i];\n"
    "  if k[i] > 0 { v = -v; if i > 2 { v = x[i - 3]; } } else if k[i] < -50 { v = x[0]; }\n"
    "  if k[i] % 2 == 0 { y[i] = v; }\n"
    "  b[i] = v > 0;\n"
    "}",
    lambda x, k, y: (
        np.where(
            k % 2 == 0,
            v := np.where(
                k > 0,
                np.where(np.arange(len(x)) > 2, np.roll(x, 3), -x),
                np.where(k < -50, x[:1], x),
            ),
            y,
        ),
        v > 0,
    ),
)
program(
    "scalar_matrix_product",
    "a: i32[M, K], b: i32[K, N], out c: i32[M, N]",
    "for i in 0..M, j in 0..N {\n"
    "  var total: i32 = 0; for k in 0..K { total += a[i, k] * b[k, j]; } c[i, j] = total;\n"
    "}",
    lambda a, b: a @ b,
)
program(
    "scalar_strides",
    "x: i16[2 * N], out y: i16[2 * N], out r: i16[N]",
    "parallel i in 0..2 * N step 2 { y[i] = x[i + 1]; y[i + 1] = x[i]; r[N - 1 - i / 2] = x[i]; }",
    lambda x: (x.reshape(-1, 2)[:, ::-1], x[::2][::-1]),
)
program(
    "private_bins",
    "x: u8[M, N], out y: i32[M, 4]",
    "parallel i in 0..M {\n"
    "  var bins = zeros(i32, 4); for j in 0..N { bins[x[i, j] % 4] += 1; }\n"
    "  y[i, :] = cumsum(bins);\n"
    "}",
    lambda x: (x[..., None] % 4 <= np.arange(4)).sum(1),
)
program(
    "column_at_a_time",
    XY,
    "parallel j in 0..N { let c = x[:, j]; y[:, j] = c - max(c); }",
    lambda x: x - x.max(0, initial=-np.inf),
    requires="M <= 2048",
)
program(
    "some_rows_in_place",
    "inout x: i8[M, N], k: i8[M]",
    "parallel i in 0..M { if k[i] > 0 { x[i, :] -= min(x[i, :]); } }",
    lambda x, k: np.where(k[:, None] > 0, x - x.min(1, keepdims=True, initial=127), x),
    requires=ROW_FITS,
)
program(
    "carried_by_memory",
    "inout x: i32[N]",
    "for i in 1..N { x[i] += x[i - 1]; }",
    np.cumsum,
)
program(
    "overlapping_windows",
    "x: i32[N], inout y: i32[N + 1]",
    "for i in 0..N { y[i:i + 2] += x[i]; }",
    lambda x, y: y + np.append(x, 0) + np.append(0, x),
)

# Reductions that the passes move or unroll
program(
    "invariant_reduction",
    XY,
    "parallel i in 0..M { y[i, :] = x[i, :] / (1 + max(abs(x))) + sum(x[:, N - 1]); }",
    lambda x: x / (1 + abs(x).max(initial=0)) + x[:, -1].sum(),
    requires="N > 0",
    atol=1e-4,
)
program(
    "reduction_behind_a_check",
    "x: f32[M, N], out y: f32[M]",
    "parallel i in 0..M { y[i] = sum(x[0, :]); }",
    lambda x: x[:1].sum() + np.zeros(len(x)),
    atol=1e-3,
)
program(
    "pooled",
    "x: f16[K, 2 * M, 3 * N], out y: f16[K, M, N]",
    "y = max(reshape(x, K, M, 2, N, 3), axis = (2, 4));",
    lambda x: x.reshape(len(x), x.shape[1] // 2, 2, x.shape[2] // 3, 3).max((2, 4)),
)
program(
    "mean_of_large_integers",
    "x: u8[M, N], out y: i32[M]",
    "y = mean(i32(x) << 22, axis = 1);",
    lambda x: (x.astype(int) << 22).sum(1) // x.shape[1],
    requires="N > 0",
)
program(
    "sample_deviation",
    ROWS,
    "y = std(x, axis = 1, ddof = 1);",
    lambda x: x.std(1, ddof=1),
    requires="N > 1",
)
program(
    "maps_near_zero",
    "x: f32[N], out a: f32[N], out b: f32[N], out c: f32[N]",
    "let v = x * x * x * x * x; a = log1p(abs(v)); b = expm1(minimum(v, 5)); c = exp2(x);",
    lambda x: (np.log1p(abs(x**5)), np.expm1(np.minimum(x**5, 5)), np.exp2(x)),
    atol=0,
)
program(
    "bool_variable_set_in_some_lanes",
    "x: f32[N], out y: f32[N]",
    "parallel i in 0..N { var big = x[i] > 1; if x[i] < -1 { big = true; } y[i] = f32(big); }",
    lambda x: (abs(x) > 1) * 1.0,
)
program(
    "sign_of_what_has_a_magnitude",
    "x: f32[N], out a: i32[N], out b: bool[N], out c: i32[N]",
    "a = maximum(bitcast(where(abs(x) > 0, x, 1), i32), 0);"
    "b = where(abs(x) <= 0, 1, x) < 0;"
    "var zero = 0.0; var size = abs(x); c = minimum(bitcast(where(size >= zero, x, 1), i32), 0);",
    lambda x: (np.maximum(bits := np.float32(x).view(np.int32), 0), x < 0, np.minimum(bits, 0)),
)
program(
    "row_read_around_a_store_that_may_hit_it",
    "inout x: f32[3, N], out y: f32[3, N]",
    "for i in 0..3 { let before = x[1, :]; x[i, :] = 7; y[i, :] = x[1, :] - 2 * before; }",
    lambda x: (np.full_like(x, 7), np.stack([-x[1], 7 - 2 * x[1], np.full_like(x[1], -7)])),
    requires="N <= 4200",
)
program(
    "row_stored_before_a_store_that_may_hit_it",
    "inout x: f32[3, N], out y: f32[3, N]",
    "for i in 0..3 { x[1, :] = 2; x[i, :] = 7; y[i, :] = x[1, :]; }",
    lambda x: (np.zeros_like(x) + [[7], [2], [7]], np.zeros_like(x) + [[2], [7], [2]]),
)
program(
    "gather_around_a_store_that_may_hit_it",
    "inout x: f32[2, N], pick: bool[1, N], out before: f32[1, N], out after: f32[1, N]",
    "let rows = i64(pick); before = take_along_axis(x, rows, 0);"
    "x[1, :] = 7; after = take_along_axis(x, rows, 0);",
    lambda x, pick: (updated(x, 1, 7), np.where(pick, x[1], x[0]), np.where(pick, 7, x[0])),
)
program(
    "short_rows_updated_through_two_indices",
    "inout x: f32[M, 2, 3], z: f32[M, K]",
    "for i in 0..2 { parallel m in 0..M {"
    "let total = sum(z[m, :]); x[m, i, :] += 1; x[m, 1, :] += total; } }",
    lambda x, z: x + 1 + 2 * z.sum(1)[:, None, None] * [[0], [1]],
)
