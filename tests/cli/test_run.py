"""`tilec run`: binding the command line to a kernel, and what comes back."""

import numpy as np
import pytest

TARGETS = ["host", "ref", "a2"]
SOURCE = """
kernel blend<T>(x: T[M, N], inout total: T[M, N], out y: T[M, N], gain: f32 = 2.0) {
    total += x;
    y = T(f32(x) * gain);
}

kernel halves(x: f32[2 * H], out y: f32[H + 1]) {
    y[0:H] = x[0:H] + x[H:2 * H];
}

kernel fill(out y: i32[COUNT], value: i8, flip: bool = false) {
    y = full(i32, where(flip, -i32(value), i32(value)), COUNT);
}

kernel pick(table: f32[V, 8], ids: i32[N], out y: f32[N, 8])
    requires N <= 4
{
    parallel i in 0..N {
        y[i, :] = table[ids[i], :];
    }
}
"""
X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def run(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(SOURCE)
    arrays = {
        "x": X,
        "total": X * 10,
        "half": X.astype(np.float16),
        "wide": np.zeros((3, 5), np.float32),
        "six": np.arange(6, dtype=np.float32),
        "seven": np.arange(7, dtype=np.float32),
        "table": np.ones((3, 8), np.float32),
        "ids": np.array([0, 7], np.int32),
        "many": np.zeros(5, np.int32),
    }
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-5])
    return lambda line, file="k.tile", **options: tilec(
        "run", file, "--entry", *line.split(), **options
    )


@pytest.mark.parametrize("target", TARGETS)
def test_infers_types_and_writes_only_what_is_named(run, tmp_path, target):
    result = run(f"blend x=half.npy total=half.npy gain=0.5 --out y=y.npy --target {target}")
    assert result.stdout == ""
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.float16(X / 2), strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "half.npy"), X)


def test_an_inout_tensor_may_go_back_to_its_file(run, tmp_path):
    run("blend x=x.npy total=total.npy --out total=total.npy --out y=y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "total.npy"), X * 11)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), X * 2)


@pytest.mark.parametrize("target", TARGETS)
def test_outputs_start_as_zero_or_as_given(run, tmp_path, target):
    line = f"halves x=six.npy --target {target}"
    assert run(line).stdout == "y: f32[4] = [3.0, 5.0, 7.0, 0.0]\n"
    np.save(tmp_path / "start.npy", np.full(4, 9, np.float32))
    assert run(line + " y=start.npy").stdout == "y: f32[4] = [3.0, 5.0, 7.0, 9.0]\n"


def test_summarises_a_long_output(run, tmp_path):
    np.save(tmp_path / "long.npy", np.float32([*range(19), np.nan, *[0] * 20]) - 1)
    assert run("halves x=long.npy").stdout == (
        "y: f32[21] = [-2.0, -1.0, 0.0, 1.0, ..., 15.0, 16.0, nan, 0.0], "
        "min -2.0, max 16.0, 1 NaN\n"
    )


def test_takes_dimensions_that_only_outputs_use(run):
    assert run("fill COUNT=2 value=-128 flip=true").stdout == "y: i32[2] = [128, 128]\n"
    assert run("fill -D COUNT=0 value=0x7f").stdout == "y: i32[0] = []\n"


def test_runs_assembly(run, tilec):
    tilec("k.tile", "-o", "k.s", "--target", "a2")
    tilec("check", "k.s")
    assert run("halves x=six.npy --blocks 3", "k.s").stdout == "y: f32[4] = [3.0, 5.0, 7.0, 0.0]\n"
    assert run("fill -D COUNT=2 value=3", "k.s").stdout == "y: i32[2] = [3, 3]\n"
    assert (
        "H is set to 2, but the inputs give 3"
        in run("halves x=six.npy H=2", "k.s", status=1).stderr
    )
    assert "takes a whole number" in run("fill COUNT=-1 value=3", "k.s", status=1).stderr


def test_needs_an_entry_only_among_several(run, tilec, tmp_path):
    assert "--entry: blend, halves, fill, pick" in tilec("run", "k.tile", status=1).stderr
    source = "kernel f<T>(out y: T[2]) { y = full(T, 1, 2); }\nexport g = f(T = u8);"
    (tmp_path / "one.tile").write_text(source)
    assert tilec("run", "one.tile").stdout == "y: u8[2] = [1, 1]\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("blend x=x.npy", "blend needs 'total'; give total=FILE.npy"),
        ("blend x=x.npy total=wide.npy", "'total' must be f32[M, N], but is f32[3, 5]"),
        ("blend x=x.npy total=half.npy", "f16"),
        ("blend x=x.npy total=cut.npy", "cut.npy"),
        ("blend x=x.npy total=none.npy", "none.npy"),
        ("blend x=x.npy total=3", "'total' is a tensor"),
        ("blend x=x.npy total=x.npy gain=x.npy", "gain"),
        ("blend x=x.npy total=x.npy gain=1e39", "a number within its range"),
        ("blend x=x.npy total=x.npy gain=1,5", "not '1,5'"),
        ("blend x=x.npy total=x.npy gian=1", "did you mean 'gain'?"),
        ("blend x=x.npy total=x.npy -D t=f32", "did you mean 'T'?"),
        ("blend x=x.npy total=x.npy --out x=z.npy", "'x' is not an `out` or `inout`"),
        ("blend x=x.npy total=x.npy --out total=no/z.npy", "cannot write no/z.npy"),
        ("blend x=x.npy total=x.npy --out total=./y.npy", "two outputs"),
        ("halves x=seven.npy", "no H makes 2 * H equal 7"),
        ("halves x=x.npy", "'x' must be f32[2 * H], but is f32[3, 4]"),
        ("halves x=ids.npy", "'x' must be f32[2 * H], but is i32[2]"),
        ("fill value=1", "needs the dimension COUNT"),
        ("fill COUNT=2", "give value=NUMBER"),
        ("fill COUNT=2 value=128", "from -128 to 127"),
        ("fill COUNT=2 value=1.5", "a whole number"),
        ("fill COUNT=2 value=1 flip=yes", "true or false"),
        ("fill COUNT=1000000000000000 value=1", "not enough memory"),
    ],
)
def test_bad_input_gets_one_message_and_no_file(run, tmp_path, line, message):
    before = set(tmp_path.iterdir())
    errors = run(f"{line} --out y=y.npy --target ref", status=1).stderr
    assert message in errors
    assert errors.count("error:") == 1
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("target", TARGETS)
def test_a_failure_in_the_kernel_points_at_its_line(run, tmp_path, target):
    line = f"pick table=table.npy --out y=y.npy --target {target}"
    first, excerpt, caret = run(line + " ids=ids.npy", status=1).stderr.splitlines()
    assert first.startswith("k.tile:19:") and "7" in first.split("error: ")[1]
    assert excerpt[caret.index("^") :].startswith("ids[i]")
    assert run(line + " ids=many.npy", status=1).stderr.startswith("k.tile:16:")
    assert not (tmp_path / "y.npy").exists()


def test_a_malformed_thread_count_is_an_error(run):
    errors = run("halves x=six.npy", env={"TILE_NUM_THREADS": "0"}, status=1).stderr
    assert "TILE_NUM_THREADS must be" in errors


def test_names_the_axis_that_a_square_must_match(tilec, tmp_path):
    (tmp_path / "k.tile").write_text("kernel k(inout a: f32[N, N]) { a *= 2; }")
    np.save(tmp_path / "a.npy", X)
    message = tilec("run", "k.tile", "a=a.npy", status=1).stderr
    assert "axis 0 must be 4, as axis 1 gives N = 4" in message
