"""The benchmark's checks and verdicts, and a quick run. No test depends on a time."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import BUILD, CFLAGS, ROOT, run_program

from tools.bench import graph_compiles, kernel, report, workloads
from tools.bench.operands import Operands, compare, compare_rows
from tools.bench.saved import SavedTimes
from tools.bench.toolchain import Toolchain
from tools.bench.workload import BYTES, COMPILED, EAGER, NUMPY, TILEC, BenchError

ADD = workloads.WORKLOADS["add_small"]
PEER_TIMES = {EAGER: 30e-6, COMPILED: 19e-6, NUMPY: 77e-6}

loads_kernels = pytest.mark.skipif(bool(CFLAGS), reason="Python cannot load a sanitized library")


@pytest.fixture
def toolchain(tmp_path):
    """The built compiler, with a folder of its own for what the benchmark saves."""
    for name in ("bin", "lib", "include"):
        (tmp_path / name).symlink_to(BUILD / name)
    toolchain = Toolchain(tmp_path, "native")
    toolchain.directory.mkdir(parents=True)
    return toolchain


def bench(*arguments, **options):
    return run_program(sys.executable, "-m", "tools.bench", *arguments, cwd=ROOT, **options)


@pytest.mark.parametrize(
    "source", ["rows", "tensors", "products", "attention", "low_bits", "sum_rms_norm_quant"]
)
def test_kernels_are_valid(tilec, source):
    assert tilec("check", ROOT / f"tools/bench/kernels/{source}.tile").stderr == ""


@loads_kernels
def test_quick_run_labels_saved_times(toolchain):
    SavedTimes(toolchain.directory).store(ADD, PEER_TIMES)
    names = "add_small", "rms_quant_row", "sum_3"
    output = bench("--quick", "--rounds=1", "--build", toolchain.build, *names).stdout
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines()]
    peers = {row[0]: row[2:5] for row in rows if row}
    assert peers["Examples"] == [f"{peer} (saved)" for peer in PEER_TIMES]
    assert [peers[name] for name in names] == [["30.0", "19.0", "77.0"], ["-"] * 3, ["-"] * 3]


@loads_kernels
def test_the_runtime_replays_and_stays_small(toolchain):
    output = bench("--quick", "--rounds=1", "--build", toolchain.build, "graph_replay").stdout
    assert "replay and synchronise 100 adds" in output and "under 150: met" in output


@loads_kernels
def test_the_all_gather_runs_beside_mpi(toolchain):
    output = bench("--quick", "--rounds=1", "--build", toolchain.build, "all_gather").stdout
    assert output.count("within 1.2x of MPI: ") == 2


def test_times_saved_for_another_shape_are_ignored(tmp_path):
    saved = SavedTimes(tmp_path)
    saved.store(ADD, PEER_TIMES)
    assert saved.load(ADD) == PEER_TIMES
    assert saved.load(replace(ADD, arguments=workloads.binary("i32", 8, 8))) == {}


@loads_kernels
@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("wrong", "c = a - b;", "65536 of 65536 elements are wrong"),
        ("unwritten", "c[1:, :] = a[1:, :] + b[1:, :];", "256 of 65536 elements are wrong"),
        ("failing", 'assert(M == 1, "one row");', "one row"),
    ],
)
def test_faulty_kernel_is_not_timed(toolchain, tmp_path, name, body, message):
    source = tmp_path / "k.tile"
    source.write_text(f"kernel {name}(a: i32[M, N], b: i32[M, N], out c: i32[M, N]) {{ {body} }}")
    workload = replace(ADD, name=name, source=str(source), entry=name)
    with pytest.raises(BenchError, match=message):
        kernel.candidate(toolchain, workload, Operands(workload))


@pytest.mark.parametrize(
    ("type", "dtype", "near", "far"),
    [
        ("f32", "f4", [100.001], [100.1]),
        ("f32", "f4", [], [np.nan]),
        ("f16", "f2", [100.25], [102]),
        ("i8", "i1", [101] * 5, [102]),
        ("i8", "i1", [99], [99] * 6),
        ("i32", "i4", [], [101]),
    ],
)
def test_tolerances(type, dtype, near, far):
    def hundreds(first):
        return np.array(first + [100] * (100 - len(first)), dtype)

    compare(hundreds(near), hundreds([]), type)
    with pytest.raises(BenchError, match="elements are wrong"):
        compare(hundreds(far), hundreds([]), type)


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (workloads.AHEAD, "ahead of PyTorch: met"),
        (workloads.TWICE, "2x PyTorch: **missed**"),
        (workloads.LATENCY, "20x eager: **missed**"),
        (workloads.BANDWIDTH, "within 1.1x of the byte loop: met"),
    ],
)
def test_verdicts(target, verdict):
    assert report.verdict({TILEC: 10e-6, BYTES: 9.2e-6, **PEER_TIMES}, target) == verdict


def test_only_a_few_rows_may_move_and_only_a_little():
    def rows(*first):
        return np.array([*first, *[100] * (8 - len(first))], "f4")[:, None].repeat(4, axis=1)

    compare_rows(rows(101, 99), rows(), "f32")
    for wrong in (rows(101, 101, 101), rows(103), rows(np.nan)):
        with pytest.raises(BenchError, match="elements are wrong"):
            compare_rows(wrong, rows(), "f32")


@loads_kernels
def test_weights_go_to_the_prepare_step(toolchain, tmp_path):
    source = tmp_path / "g.tile"
    source.write_text("graph g(const a: i32[M, N], b: i32[M, N], out c: i32[M, N]) { c = a + b; }")
    a, *others = workloads.binary("i32", 4, 16)
    arguments = (replace(a, const=True), *others)
    workload = replace(ADD, name="planned", source=str(source), entry="g", arguments=arguments)
    kernel.candidate(toolchain, workload, Operands(workload)).run(2)


def test_the_timed_chain_keeps_its_linears(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(graph_compiles.graph_source(graph_compiles.SMALL))
    result = tilec("check", "k.tile", "--entry", "chain", "--explain")
    assert (result.stdout + result.stderr).count("is packed once") == 10


def test_unknown_workload():
    assert "no workload matches 'sofmax'" in bench("sofmax", status=2).stderr


@loads_kernels
def test_cold_tensors_take_turns(toolchain, monkeypatch):
    monkeypatch.setattr("tools.bench.operands.cold_copies", lambda _: 3)
    a, *others = workloads.binary("i32", 4, 16)
    workload = replace(ADD, name="cold", arguments=(replace(a, cold=True), *others))
    operands = Operands(workload)
    candidate = kernel.candidate(toolchain, workload, operands)
    operands.rings[0] += np.arange(3, dtype="i4")[:, None, None]
    copies = []
    for _ in range(6):
        candidate.run(1)
        copies.append(operands.outputs[0][3, 15] - operands.expected[0][3, 15])
    assert copies == [2, 0, 1, 2, 0, 1]
