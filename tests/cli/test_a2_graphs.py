"""A graph in A2 assembly: its text, its checks, its profile and its CCE C."""

import json
import re

import numpy as np
import pytest
from conftest import not_in_brief
from graphs import whole_numbers

LAYER = """
kernel centre(x: i32[M, N], out y: i32[M, N]) requires N <= 64 {
    parallel i in 0..M { y[i, :] = x[i, :] - max(x[i, :]); }
}
graph g(x: i32[M, K], const w: i8[K, N], const shift: i32, scale: i32, out y: i32[M, N])
    requires K <= 64, N <= 64 {
    let h = i8(centre(x)) @ (w + i8(shift));
    y = (h - max(h, 0, true)) * scale + shift;
}
"""
ARGUMENTS = ["x=x.npy", "w=w.npy", "shift=2", "scale=3", "--blocks=3"]

# y = x, by way of two buffers. A step moves %blocks blocks of 32 bytes.
COPIES = """.version 1
.target a2
.kernel g.1
.dims N, K
.in from: f32[N]
.out to: f32[N]
.scalar blocks: i32
.cores 1
    copy_gm_to_ubuf 0, from, 0, 1, %blocks, 0, 0
    set_flag mte2, mte3, 0
    wait_flag mte2, mte3, 0
    copy_ubuf_to_gm to, 0, 0, 1, %blocks, 0, 0
.end
.graph g
.dims N, K
.in x: f32[N] const
.in z: f32[K]
.out y: f32[N]
.scalar all: i32 = 2 const
.scalar one: i32 = 1
.buffer p: f32[N] in plan 0
.buffer t: f32[N] in call 7
.buffer u: f32[N] in call 7
    prepare g.1 x, p, %all
    launch g.1 p, t, %all
    launch g.1 t, y, %all
.end
"""


@pytest.fixture
def layer(tmp_path):
    """Writes the graph and its inputs, and gives NumPy's result."""
    x, w = whole_numbers(1, "i4", 5, 24), whole_numbers(2, "i1", 24, 19)
    (tmp_path / "k.tile").write_text(LAYER)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "w.npy", w)
    h = (x - x.max(1, keepdims=True)) @ (w.astype("i4") + 2)
    return (h - h.max(0)) * 3 + 2


def copy(tilec, folder, old="", new="", *flags, status=0):
    assert old in COPIES
    (folder / "k.s").write_text(COPIES.replace(old, new, 1))
    np.save(folder / "x.npy", np.arange(16, dtype="f4"))
    np.save(folder / "z.npy", np.zeros(8, "f4"))
    return tilec("run", "k.s", "x=x.npy", "z=z.npy", "--out=y=y.npy", *flags, status=status).stderr


def test_a_built_graph_runs_and_its_steps_are_no_entries(tilec, tmp_path, layer):
    tilec("build", "k.tile", "--target=a2", "-o", "k.s")
    tilec("run", "k.s", "--entry=g", *ARGUMENTS, "--sanitize", "--out=y=y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), layer)
    assert "among centre, g" in tilec("run", "k.s", "--entry=g.1", status=1).stderr
    steps = re.findall(r"^    (?:prepare|launch) (\S+)", (tmp_path / "k.s").read_text(), re.M)
    assert steps[0] == "g.prepare1" and len(steps) > 2
    for source in (["k.s"], ["k.tile", "--target=a2"]):
        report = tilec("check", *source).stdout
        assert re.findall(r"^(g\.\w+): \d+ of", report, re.M) == steps


def test_a_written_graph_runs(tilec, tmp_path):
    copy(tilec, tmp_path, "", "", "--sanitize")
    assert np.load(tmp_path / "y.npy").tolist() == list(range(16))


FAULTS = [
    ("g.1 t, y", "g.2 t, y", "26:12: error: there is no kernel 'g.2'"),
    (".dims N, K", ".dims K, N", "24:13: error: 'g.1' must have the graph's .dims"),
    ("t, y, %all", "t, y", "26:5: error: g.1 takes 3 operands"),
    ("t, y, %all", "t, y, %all, t", "26:5: error: g.1 takes 3 operands"),
    ("t, y, %all", "t, v, %all", "26:19: error: the graph has no tensor or buffer 'v'"),
    ("t, y, %all", "t, y, p", "'p' is f32[N], but 'blocks' of g.1 is i32"),
    ("t: f32[N]", "t: f16[N]", "25:19: error: 't' is f16[N], but 'to' of g.1 is f32[N]"),
    ("t: f32[N]", "t: f32[N - 1]", "'t' is f32[N - 1], but"),
    ("t: f32[N]", "t: f32[K]", "k.s:25: axis 0 of 't' is 8, but that of 'to' is 16"),
    ("p, t,", "x, t,", "'x' is gone once the plan is prepared"),
    ("x, p,", "x, t,", "'t' does not exist until the call"),
    ("t, y,", "t, p,", "'p' may only be read here"),
    ("t, y,", "t, z,", "'z' may only be read here"),
    ("t, y,", "t, u,", "'u' shares memory with 't'"),
    ("p: f32[N]", "p: f32[K]", "no const parameter gives its dimension K"),
    ("u: f32", "t: f32", "23:9: error: 't' is declared twice"),
    ("launch g.1 t, y", "prepare g.1 x, p", "every 'prepare' comes before"),
    ("    launch g.1 p, t, %all\n    launch g.1 t, y, %all\n", "", "at least one 'launch'"),
    ("y: f32[N]", "y: f32[N] const", "only a graph's .in or .scalar can be const"),
    ("y, %all\n.end", "y, %all", "14:8: error: this graph has no .end"),
    # The sanitizer follows a buffer from one launch to the next.
    ("p, t, %all", "p, t, %one", "unwritten"),
    ("t, y,", "u, y,", "unwritten"),
]


@pytest.mark.parametrize("old, new, message", FAULTS, ids=range(len(FAULTS)))
def test_faults_are_reported(tilec, tmp_path, old, new, message):
    assert message in copy(tilec, tmp_path, old, new, "--sanitize", status=1)


def test_the_profile_has_each_launch_in_turn(tilec, tmp_path, layer):
    files = ["--trace=t.json", "--html=t.html"]
    report = tilec("profile", "k.tile", "--entry=g", *ARGUMENTS, *files).stdout
    cycles = {name: int(n) for name, n in re.findall(r"^(\S+) on 910B1: (\d+) ", report, re.M)}
    total = cycles.pop("g")
    calls = [n for name, n in cycles.items() if "prepare" not in name]
    assert len(calls) > 1 and total == pytest.approx(sum(calls), abs=len(calls))
    assert f"to prepare: {cycles['g.prepare1']} modelled" in report
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    bars = [event for event in events if event["ph"] == "X"]
    launches = [bar for bar in bars if bar["pid"] == 1]
    assert [bar["name"] for bar in launches] == list(cycles)
    assert launches[0]["tid"] != launches[1]["tid"]
    ends = [bar["ts"] + bar["dur"] for bar in launches]
    assert [bar["ts"] for bar in launches] == pytest.approx([0, *ends[:-1]])
    for launch, end in zip(launches, ends, strict=True):
        assert any(launch["ts"] <= bar["ts"] < end for bar in bars if bar["pid"] != 1)
    page = re.search(r'application/json">(.*?)</script>', (tmp_path / "t.html").read_text(), re.S)
    assert [each["name"] for each in json.loads(page[1])["launches"]] == list(cycles)


def test_tune_takes_the_cycles_of_a_call(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(
        "graph g<STEP = 1>(x: f32[M, 8], const w: f32[8], out y: f32[M, 8]) {\n"
        "    let h = x * exp(w);\n"
        "    y = (h - max(h, 0, true)) * STEP;\n"
        "}\n"
    )
    np.save(tmp_path / "x.npy", whole_numbers(1, "f4", 40, 8))
    np.save(tmp_path / "w.npy", whole_numbers(2, "f4", 8))
    inputs = ["x=x.npy", "w=w.npy"]
    best = tilec("tune", "k.tile", "--target=a2", "--try=STEP=1", *inputs, "-o", "t.json").stdout
    report = tilec("profile", "k.tile", *inputs).stdout
    assert re.search(r"\d+ modelled cycles", report)[0] in best


@not_in_brief
def test_the_cce_stubs_prepare_and_launch(via_cce, tmp_path, layer):
    via_cce("run", "k.tile", "--entry=g", "--target=a2", *ARGUMENTS, "--out=y=y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), layer)
    assert [path.name for path in tmp_path.glob("*.so")] == ["cce-0.so"]


def test_the_cce_stub_refuses_an_operand_of_another_size(via_cce, tmp_path):
    assert "the stub refused" in copy(via_cce, tmp_path, "t: f32[N]", "t: f32[K]", status=1)
