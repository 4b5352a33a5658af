"""Each map and conversion, on tiles and on scalars, against NumPy."""

import functools
import re

import numpy as np
import pytest
from conftest import BRIEF, not_in_brief
from map_table import FLOATS, TYPES, binary, maps_of, mismatches, operands_of, unary

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

CPUS = ["x86-64-v2", *([] if BRIEF else ["x86-64-v3", "x86-64-v4", "aarch64"]), "native"]
TARGETS = ["--target ref", "--target a2", *(f"--cpu {cpu}" for cpu in CPUS)]
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}


def by_result_type(maps, a, b):
    groups = {}
    for entry in maps:
        expected = entry.expected(a, b) if entry.is_binary else entry.expected(a)
        groups.setdefault(TYPE_NAMES[expected.dtype.type], []).append((entry, expected))
    return groups


def kernel_source(name, groups, forms):
    """Row k of `tile_T` and `scalar_T` holds the k-th map that gives a T."""
    outputs = [f"out {f}_{t}: {t}[{len(rows)}, N]" for f in forms for t, rows in groups.items()]
    lines = [f"kernel maps(a: {name}[N], b: {name}[N], {', '.join(outputs)}) {{"]
    rows = [(t, k, entry.text) for t in groups for k, (entry, _) in enumerate(groups[t])]
    if "tile" in forms:
        lines += [f"tile_{t}[{k}, :] = {text};" for t, k, text in rows]
    if "scalar" in forms:
        indexed = functools.partial(re.sub, r"\b[ab]\b", r"\g<0>[i]")
        lines += ["for i in 0..N {"]
        lines += [f"scalar_{t}[{k}, i] = {indexed(text)};" for t, k, text in rows] + ["}"]
    return "\n".join([*lines, "}"])


@pytest.fixture
def run(tilec, tmp_path):
    def run_kernel(source, target, inputs, outputs):
        (tmp_path / "k.tile").write_text(source)
        for name, values in inputs.items():
            np.save(tmp_path / f"{name}.npy", values)
        words = [f"{name}={name}.npy" for name in inputs]
        words += [word for name in outputs for word in ("--out", f"{name}={name}.npy")]
        result = tilec("run", "k.tile", *words, *target.split(), status=None)
        if "but this CPU lacks" in result.stderr:
            pytest.skip(result.stderr)
        assert result.returncode == 0, result.stderr
        return {name: np.load(tmp_path / f"{name}.npy") for name in outputs}

    return run_kernel


def check_maps(run, target, a, b, groups, forms=("tile", "scalar")):
    source = kernel_source(TYPE_NAMES[a.dtype.type], groups, forms)
    outputs = run(source, target, {"a": a, "b": b}, [f"{f}_{t}" for f in forms for t in groups])
    faults = []
    for output, rows in outputs.items():
        result = output.split("_")[1]
        for found, (entry, expected) in zip(rows.view(TYPES[result]), groups[result], strict=True):
            faults += [
                f"{output}: {entry.text} is {found[i]}, not {expected[i]}, at a={a[i]}, b={b[i]}"
                for i in np.flatnonzero(mismatches(entry, found, expected))[:1]
            ]
    assert not faults, "\n".join(faults)


@functools.cache
def table_of(name):
    a, b = operands_of(name)
    return a, b, by_result_type(maps_of(name), a, b)


# Only the floats have code of their own for features beyond the levels.
@pytest.mark.parametrize(
    ("name", "target"),
    [(name, t) for name in TYPES for t in TARGETS if name in FLOATS or "native" not in t],
)
def test_every_map(run, name, target):
    check_maps(run, target, *table_of(name))


@pytest.mark.parametrize("target", TARGETS)
def test_every_16_bit_float_and_every_tie_between_two(run, target):
    codes = np.arange(2**16, dtype=np.uint16)
    maps, values = [], []
    for name in ("f16", "bf16"):
        dtype = FLOATS[name]
        exact = codes.view(dtype).astype("f8")
        ties = ((exact[:-1] + exact[1:]) / 2).astype("f4")
        values += [exact.astype("f4"), ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)]
        maps += [unary(f"f32({name}(a))", lambda a, t=dtype: a.astype(t).astype("f4"))]
    a = np.concatenate(values)
    check_maps(run, target, a, a, by_result_type(maps, a, a), forms=["tile"])


@not_in_brief
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_each_16_bit_operation_rounds(run, name, target):
    a, b, _ = table_of(name)
    maps = [
        binary("a * b + a", lambda a, b: a * b + a),
        binary("f32(a / b - b)", lambda a, b: (a / b - b).astype("f4")),
    ]
    check_maps(run, target, a, b, by_result_type(maps, a, b))


def nearly_tied_dividends(divisor):
    """The significands whose quotients by an odd one lie closest to a tie between two f32."""
    for shift in (24, 25):
        for distance in range(-7, 8, 2):
            dividend = distance * pow(2**shift, -1, divisor) % divisor
            yield (
                dividend if dividend >= 2**23 or dividend + divisor >= 2**24 else dividend + divisor
            )


@not_in_brief
@pytest.mark.parametrize("target", TARGETS)
def test_division_by_a_scalar_is_correctly_rounded(run, target):
    random = np.random.default_rng(2)
    significands = [2**24 - 1, 2**23 + 1, *(random.integers(2**23, 2**24, 2000) | 1).tolist()]
    hard = np.array([list(nearly_tied_dividends(s)) * 5 for s in significands], "f4")
    # One odd value sends its whole vector the slow way, so each row has one magnitude.
    x = np.ldexp(hard, random.integers(-175, 105, (len(hard), 1)))
    y = np.ldexp(np.array(significands, "f4"), random.integers(-95, 45, len(hard)))
    a, b, _ = table_of("f32")
    x = np.concatenate([x, np.repeat(a[:, None], x.shape[1], axis=1)])
    y = np.concatenate([y, b])
    source = """kernel divide(x: f32[M, N], y: f32[M], out z: f32[M, N]) {
        for i in 0..M { z[i, :] = x[i, :] / y[i]; }
    }"""
    found = run(source, target, {"x": x, "y": y}, ["z"])["z"]
    wrong = mismatches(binary("a / b", np.divide), found, x / y[:, None]).any(axis=1)
    assert not wrong.any(), (x[wrong][0], y[wrong][0])


@not_in_brief
@pytest.mark.parametrize("target", TARGETS)
def test_a_result_does_not_depend_on_its_place_in_a_row(run, target):
    """Unrolled vectors, single ones and the tail must fuse the same multiply-adds."""
    random = np.random.default_rng(3)
    inputs = {name: np.repeat(random.normal(0, 2, (200, 1)).astype("f4"), 95, 1) for name in "ab"}
    source = """kernel places(a: f32[M, N], b: f32[M, N], out y: f32[M, N], s: f32 = 1.7) {
        for i in 0..M {
            let u = a[i, :] * b[i, :];
            y[i, :] = erf(u + a[i, :] * s) * b[i, :] + u / s - a[i, :] * a[i, :];
        }
    }"""
    y = run(source, target, inputs, ["y"])["y"]
    assert len(np.unique(y)) == len(y)
    assert (y == y[:, :1]).all()
