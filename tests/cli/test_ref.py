"""`ref` against NumPy for each function of whole tiles, at every type.

test_maps.py does the same for maps and conversions, and test_storage_types.py for storage types.
"""

import math
import re

import numpy as np
import pytest
from conftest import ROOT
from map_table import FLOATS, INTEGERS, TYPES, maps_of, random_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SHAPE = (3, 4, 5)
NUMBERS = INTEGERS | FLOATS
erf = np.vectorize(math.erf)


def total(x):
    """The type of a sum."""
    if x.dtype.type in FLOATS.values():
        return np.float32
    return x.dtype.type if x.itemsize >= 4 else np.int32


def widened(function, x, *rest, **options):
    """Floats are computed in f64. Integers wrap."""
    wide = np.float64 if total(x) is np.float32 else total(x)
    return function(x.astype(wide), *rest, dtype=wide, **options).astype(total(x))


def real(function):
    return lambda x: function(x.astype("f8")).astype(x.dtype)


def mean(x):
    if total(x) is np.float32:
        return widened(np.mean, x, 1)
    sums = widened(np.sum, x, 1)
    return (sums - np.fmod(sums, x.shape[1])) // x.shape[1]


def product(x):
    wide = np.float64 if total(x) is np.float32 else total(x)
    return (x.astype(wide) @ x[0].T.astype(wide)).astype(total(x))


def log_softmax(x):
    x = x - x.max(-1, keepdims=True)
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def ranks(x):
    return np.unique(x.astype("f8") if total(x) is np.float32 else x, return_inverse=True)[1]


def order(x, sign=1):
    return np.argsort(sign * ranks(x).reshape(x.shape), -1, kind="stable")


def updated(update):
    def apply(x):
        y = x.copy()
        update(y, x)
        return y

    return apply


AT = np.arange(4) * 3 % 5
REPEATED = np.arange(3) // 2
PLACES = "broadcast_to(arange(4) * 3 % 5, 3, 4, 4)"
# An expression, or statements that update `y`, a copy of `x`.
ANY_TYPE = {
    "x[1:, None, ::2, 3]": lambda x: x[1:, None, ::2, 3],
    "x[..., arange(4) * 3 % 5]": lambda x: x[..., AT],
    "x.T": lambda x: x.T,
    "x.mT": lambda x: x.swapaxes(1, 2),
    "transpose(x, 1, 2, 0)": lambda x: x.transpose(1, 2, 0),
    "swapaxes(x, 0, 1)": lambda x: x.swapaxes(0, 1),
    "reshape(x.T, 6, -1)": lambda x: x.T.reshape(6, -1),
    "repeat(x, 3, 1)": lambda x: x.repeat(3, 1),
    "broadcast_to(x[:, :1], 2, 3, 7, 5)": lambda x: np.broadcast_to(x[:, :1], (2, 3, 7, 5)),
    "cat([x[:, 1:], x], 1)": lambda x: np.concatenate([x[:, 1:], x], 1),
    "split(x, [2, 3], 2)[1]": lambda x: x[..., 2:],
    f"take_along_axis(x, {PLACES}, 2)": lambda x: x[..., AT],
    "zeros(x.dtype, 2, len(x))": lambda x: np.zeros((2, 3), x.dtype),
    "ones(x.dtype, 2)": lambda x: np.ones(2, x.dtype),
    "full(x.dtype, x[1, 1, 1], 2)": lambda x: np.full(2, x[1, 1, 1]),
    "zeros_like(x)": np.zeros_like,
    "ones_like(x)": np.ones_like,
    "full_like(x, x[0, 1, 2])": lambda x: np.full_like(x, x[0, 1, 2]),
    "x.dtype(arange(1, 20, 3))": lambda x: np.arange(1, 20, 3).astype(x.dtype),
    "max(x, 1)": lambda x: x.max(1),
    "min(x, (0, 2), true)": lambda x: x.min((0, 2), keepdims=True),
    "argmax(x, 2)": lambda x: x.argmax(2),
    "argmin(x)": np.argmin,
    "any(x, 0)": lambda x: x.astype(bool).any(0),
    "all(x, 2)": lambda x: x.astype(bool).all(2),
    "sum(x, 1)": lambda x: widened(np.sum, x, 1),
    "sum(x[:0])": lambda x: widened(np.sum, x[:0]),
    "prod(x, 0)": lambda x: widened(np.prod, x, 0),
    "cumsum(x, 1)": lambda x: widened(np.cumsum, x, 1),
    "clip(x, x[0], x[1])": lambda x: np.minimum(np.maximum(x, x[0]), x[1]),
    "y[1:, 1:, ::2] = y[:2, :3, 2:];": updated(
        lambda y, x: np.copyto(y[1:, 1:, ::2], x[:2, :3, 2:])
    ),
    "y[arange(3) / 2] = x;": updated(lambda y, x: np.copyto(y[:2], x[1:])),
    f"put_along_axis(y, {PLACES}, x[..., :4], 2);": updated(
        lambda y, x: np.put_along_axis(y, AT[None, None], x[..., :4], 2)
    ),
    "for r in tiles(5, 2) { if r.size < 2 { break; } y[..., r] = x[0, 0, r.begin]; }": updated(
        lambda y, x: np.copyto(y[..., :4], x[0, 0, [0, 0, 2, 2]])
    ),
}
OF_NUMBERS = {
    "mean(x, 1)": mean,
    "var(x, 2, ddof = 1)": lambda x: x.astype("f4").var(2, "f8", ddof=1).astype("f4"),
    "std(x, 0)": lambda x: x.astype("f4").std(0, "f8").astype("f4"),
    "square(x)": np.square,
    "sign(x)": np.sign,
    "relu(x)": lambda x: np.maximum(x, x.dtype.type(0)),
    "isnan(x)": np.isnan,
    "isinf(x)": np.isinf,
    "isfinite(x)": np.isfinite,
    "tril(x, 1)": lambda x: np.tril(x, 1),
    "triu(x)": np.triu,
    "sort(x)": lambda x: np.take_along_axis(x, order(x), -1),
    "argsort(x, descending = true)": lambda x: order(x, -1),
    "topk(x, 2)[1]": lambda x: order(x, -1)[..., :2],
    "index_add(y, arange(3) / 2, x);": updated(lambda y, x: np.add.at(y, REPEATED, x)),
    "scatter_add(y, broadcast_to(arange(3)[:, None, None] / 2, 3, 4, 5), x, 0);": updated(
        lambda y, x: np.add.at(y, REPEATED, x)
    ),
    "matmul(x, x[0].T)": product,
}
OF_INTEGERS = {"bincount(x[0, 0] & 3, 4)": lambda x: np.bincount(x[0, 0] & 3, minlength=4)}
OF_FLOATS = {
    "exp2(x)": real(np.exp2),
    "expm1(x)": real(np.expm1),
    "log1p(x)": real(np.log1p),
    "silu(x)": real(lambda x: x / (1 + np.exp(-x))),
    "gelu(x)": real(lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
    "softmax(x)": real(lambda x: np.exp(log_softmax(x))),
    "log_softmax(x)": real(log_softmax),
}
# These may be a unit out in the last place. The rest are exact.
ROUNDED = ("var", "std", *OF_FLOATS)
TYPE_NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}


def functions_of(name):
    functions = ANY_TYPE | (OF_NUMBERS if name in NUMBERS else {})
    return functions | (OF_FLOATS if name in FLOATS else OF_INTEGERS if name in INTEGERS else {})


def values_of(name):
    random = np.random.default_rng(5)
    if name not in FLOATS:
        return random_values(name, random, math.prod(SHAPE)).reshape(SHAPE)
    x = (random.integers(-64, 64, SHAPE) / 16).astype(TYPES[name])
    x[2, 3, 1], x[2, 2, 4], x[1, 0, :2] = np.nan, np.inf, 0
    return x


@pytest.mark.parametrize("name", TYPES)
def test_every_function(tilec, tmp_path, name):
    x = values_of(name)
    np.save(tmp_path / "x.npy", x)
    expected = {text: np.asarray(function(x)) for text, function in functions_of(name).items()}
    expected = {text: np.atleast_1d(value) for text, value in expected.items()}
    outputs, body = [], []
    for i, (text, value) in enumerate(expected.items()):
        outputs += [f"out r{i}: {TYPE_NAMES[value.dtype]}{list(value.shape)}"]
        is_statement = text[-1] in ";}"
        body += [f"{{ var y = x; {text} r{i} = y; }}" if is_statement else f"r{i} = {text};"]
    source = f"kernel k(x: {name}{list(SHAPE)}, {', '.join(outputs)}) {{\n" + "\n".join(body) + "}"
    (tmp_path / "k.tile").write_text(source)
    tilec(
        "run",
        "k.tile",
        "x=x.npy",
        "--target=ref",
        *(f"--out=r{i}=r{i}.npy" for i in range(len(body))),
    )
    for i, (text, value) in enumerate(expected.items()):
        found = np.load(tmp_path / f"r{i}.npy").view(value.dtype)
        if TYPE_NAMES[value.dtype] in FLOATS:
            found, value = found.astype("f8"), value.astype("f8")
        if text.startswith(ROUNDED):
            rtol = {"f16": 1e-3, "bf16": 8e-3}.get(name, 1e-6)
            np.testing.assert_allclose(found, value, rtol, 3e-7, err_msg=text)
        else:
            np.testing.assert_array_equal(found, value, text)


def test_literal_zeros_are_ordered_by_sign(tilec, tmp_path):
    """As IEEE 754-2019 defines maximum and minimum."""
    calls = [f"{f}({pair})" for f in ("maximum", "minimum") for pair in ("0.0, -0.0", "-0.0, 0.0")]
    body = " ".join(f"y[{i}] = {call};" for i, call in enumerate(calls))
    (tmp_path / "k.tile").write_text(f"kernel k(out y: f32[4]) {{ {body} }}")
    tilec("run", "k.tile", "--target=ref", "--out=y=y.npy")
    assert np.signbit(np.load(tmp_path / "y.npy")).tolist() == [False, False, True, True]


def test_no_function_is_left_out():
    def names(pattern, *files):
        return {n for file in files for n in re.findall(pattern, (ROOT / file).read_text(), re.M)}

    library = [f"compiler/stdlib/{file}.tile" for file in ("stdlib", "indexing", "sorting")]
    known = names(r"^fn ([a-z]\w*)", *library)
    known |= names(r'^MAP\(\w+, "([^"]+)"', "compiler/ir/ops.def")
    known |= names(r'"([a-z]\w*)", builtin_', "compiler/check/builtins/table.c")
    texts = " ".join(
        t for name in TYPES for t in [*functions_of(name), *(m.text for m in maps_of(name))]
    )
    tested = set(re.findall(r"\w+|[^\w\s(),]+", texts))
    # These give no value, or are written as an operator.
    others = {"assert", "print", "tile_shape", "negative"}
    of_queues = {"data_copy", "data_copy_pad", "set_flag", "wait_flag", "pipe_barrier"}
    assert len(known) > 80 and known - tested - of_queues == others
