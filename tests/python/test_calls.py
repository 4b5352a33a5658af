"""The installed package, on NumPy arrays."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import tilec
from tilec.testing import assert_golden

SCALE = "kernel scale<T>(x: T[M, N], out y: T[M, N], by: f32 = 2.0) { y = T(f32(x) * by); }"
X = np.arange(6, dtype="f4").reshape(2, 3)


@pytest.mark.parametrize(
    "dtype", ["f4", "f2", "i8", "u1", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
)
def test_a_generic_kernel_takes_the_type_of_its_arguments(load, dtype):
    y = load(SCALE).scale(X.astype(dtype))
    assert y.dtype == dtype and y.astype("f4").tolist() == (2 * X).tolist()


def test_outputs_are_written_in_place(load):
    scale, whole = load(SCALE).scale, np.zeros((3, 4), "f4")
    part = whole[:, ::2]
    assert scale(np.broadcast_to(X.T, (3, 2)), part, by=3) is part
    assert whole[:, ::2].tolist() == (3 * X.T).tolist() and not whole[:, 1::2].any()


def test_outputs_get_their_shapes_from_the_inputs(load):
    module = load("""
        kernel halves(x: i32[2 * H], inout n: i64[1], out a: i32[H], out b: bool[(H + 3) / 4],
                      k: i8) {
            a = x[H:] * i32(k); n += 1;
        }
        kernel iota(out y: i64[N]) { y = arange(N); }
        kernel blocks(x: f32[1], out y: i64[1]) per_block {
            if block_idx == 0 { y[0] = block_num; }
        }""")
    count = np.zeros(1, "i8")
    a, b = module.halves(np.arange(10, dtype="i4"), count, k=np.int8(-1))
    assert (a.tolist(), b.tolist(), count[0]) == ([-5, -6, -7, -8, -9], [False, False], 1)
    assert module["iota"](np.zeros(3, "i8")).tolist() == [0, 1, 2]
    assert module.blocks(X[0, :1], blocks=5)[0] == 5
    with pytest.raises(TypeError, match="no input gives the shape of 'y'"):
        module.iota()
    with pytest.raises(OverflowError, match="'k'"):
        module.halves(np.zeros(2, "i4"), count, k=128)
    with pytest.raises(tilec.LaunchError, match=r"'x' must be i32\[2 \* H\]"):
        module.halves(np.zeros(3, "i4"), count, k=1)


def test_4_bit_elements_come_two_to_a_byte(load):
    negate = load("kernel k(x: i4[M, N], out y: i4[M, N]) { y = i4(-i8(x)); }").k
    assert negate(np.uint8([[0x21, 0xF0]])).tolist() == [[0xEF, 0x10]]
    with pytest.raises(TypeError, match="dense uint8"):
        negate(np.uint8([[1, 2, 3]])[:, ::2])


def test_a_graph_keeps_its_prepared_weights(load):
    layer = load("graph g(x: f32[M, K], const w: f32[N, K], out y: f32[M, N]) { y = x @ w.T; }").g
    w = np.arange(12, dtype="f4").reshape(4, 3)
    expected, prepared = (X @ w.T).tolist(), layer.prepare(w)
    assert layer(X, w).tolist() == expected
    w[:] = 0
    assert prepared(X).tolist() == expected
    with pytest.raises(TypeError, match="takes no 'w'"):
        prepared(X, w=w)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda k: k(X.astype("f8")), tilec.LaunchError, "'x' must be f32"),
        (lambda k: k(X[0]), tilec.LaunchError, r"'x' must be f32\[M, N\]"),
        (lambda k: k(X, X[:1].copy()), tilec.LaunchError, "axis 0 must be 2"),
        (lambda k: k(X, np.broadcast_to(X, X.shape)), ValueError, "read-only"),
        (lambda k: k(X.tolist()), TypeError, "not list"),
        (lambda k: k(X.astype(">f4")), TypeError, "byte order"),
        (lambda k: k(X.astype(ml_dtypes.bfloat16)), TypeError, "must be f32, but is bfloat16"),
        (lambda k: k(), TypeError, "'x' is missing"),
        (lambda k: k(X, None, 1, 2), TypeError, "too many"),
        (lambda k: k(X, x=X), TypeError, "given twice"),
        (lambda k: k(X, bye=1), TypeError, "no 'bye'"),
        (lambda k: k(X, by="1"), TypeError, "'by' takes a number"),
        (lambda k: k.prepare(X), TypeError, "not a graph"),
    ],
)
def test_a_wrong_call_raises(scale_f32, call, error, message):
    with pytest.raises(error, match=message):
        call(scale_f32)


@pytest.fixture
def scale_f32(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("TILEC_CACHE", str(folder / "shared cache"))
    (folder / "scale.tile").write_text(SCALE)
    return tilec.load(folder / "scale.tile", {"T": "f32"}).scale


def test_a_call_leaks_no_reference(scale_f32):
    references, y = sys.getrefcount(X), scale_f32(X)
    assert (sys.getrefcount(X), sys.getrefcount(y)) == (references, 2)


def test_errors_of_the_compiler_and_of_a_kernel(load):
    with pytest.raises(tilec.CompileError, match=r"k.tile:1:31: error: unknown name 'z'"):
        load("kernel k(out y: f32[1]) { y = z; }")
    module = load("graph k(x: f32[N], i: i64, out y: f32[1]) { y = x[i]; }")
    with pytest.raises(tilec.LaunchError, match="index 5 is out of range") as failure:
        module.k(X[0], 5)
    assert failure.value.status == 2
    with pytest.raises(AttributeError, match="only: k"):
        module.j(X)


def test_the_cache_is_keyed_on_sources_and_options(load, tmp_path, cache):
    def result(factor, *defines, **options):
        (tmp_path / "c.tile").write_text(f"const C = {factor};")
        source = 'import "c.tile"; kernel k<D = 0>(out y: i32[1]) { y = C + D; }'
        value = load(source, *defines, **options).k()[0]
        return value, {path: path.stat().st_mtime_ns for path in cache.iterdir()}

    first = result(1)
    assert first[0] == 1 and result(1) == first
    assert result(2)[0] == 2 and result(1, {"D": 5})[0] == 6
    record = tmp_path / "record.json"
    record.write_text('{"tuning_record": 1, "entry": "k", "target": "host", "defines": {"D": 9}}')
    assert result(1, tuned=[record])[0] == 10
    assert len(result(1, cpu="x86-64-v2")[1]) == 5


def test_a_source_that_changed_since_it_was_loaded_is_not_cached(load, tmp_path, cache):
    scale = load(SCALE).scale
    (tmp_path / "k.tile").write_text(SCALE.replace("2.0", "3.0"))
    with pytest.raises(tilec.CompileError, match="load it again"):
        scale(X)
    assert list(cache.iterdir()) == []


def test_threads_may_compile_and_call_at_once(load):
    scale = load(SCALE).scale
    with ThreadPoolExecutor(3) as pool:
        sums = pool.map(lambda by: scale(np.ones((300, 300), "f4"), by=by).sum(), range(30))
    assert list(sums) == [90000 * by for by in range(30)]


def test_the_golden_check_passes_and_fails(load):
    module = load(
        SCALE + "kernel short(inout x: i32[N], out y: i32[N]) { y[1:] = x[1:]; x += 1; }"
        "kernel rows(x: f32[N], out y: f32[N]) { y = sort(x); }"
    )
    assert_golden(module.scale, lambda x, by: x.astype("f8") * by, X.astype("f2"), by=0.1)
    with pytest.raises(AssertionError, match=r"(?s)on host.*5 of 6 elements differ.*on a2"):
        assert_golden(module.scale, lambda x: x * 2.01, X)
    assert_golden(module.scale, lambda x: x * 2.01, X, tolerance={"rtol": 0.01})
    with pytest.raises(AssertionError, match="never written"):
        assert_golden(module.short, lambda x: (x + 1, x), np.int32([0, 1]))
    assert_golden(module.rows, np.sort, X[0], targets=["host"])
    with pytest.raises(AssertionError, match="on a2"):
        assert_golden(module.rows, np.sort, X[0])


def test_a_kernel_can_be_copied_and_pickled(load):
    scale = load(SCALE, {"T": np.float32}).scale
    scale(X)
    for twin in copy.deepcopy(scale), pickle.loads(pickle.dumps(scale)):
        assert twin(X).tolist() == (2 * X).tolist()


@pytest.mark.parametrize(
    ("type", "largest", "past"),
    [("f32", 3.4e38, 1e60), ("f16", 65504, 65520), ("bf16", 3e38, 3.4e38)],
)
def test_a_finite_scalar_does_not_become_infinite(load, type, largest, past):
    fill = load(f"kernel fill(v: {type}, out y: f32[1]) {{ y = f32(v); }}").fill
    assert fill(largest) == pytest.approx(largest, rel=0.01) and fill(-np.inf) == -np.inf
    with pytest.raises(OverflowError, match="the type of 'v'"):
        fill(-past)


def test_the_golden_check_keeps_blocks_from_the_reference(load):
    count = load("kernel k(out y: i64[1]) per_block { if block_idx == 0 { y[0] = block_num; } }").k
    assert_golden(count, lambda: np.int64([3]), blocks=3, targets="a2")
