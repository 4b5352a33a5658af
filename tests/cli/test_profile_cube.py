"""The cube in the cycle model, against times worked out by hand, and in reports and timelines."""

import json
import re

import pytest
from a2.cube import GEMM, HAND_OFF
from conftest import ROOT, not_in_brief
from profiling import Page, flag, load, profile_arguments, read_report, tracks_of

ROUND = {
    "clock_mhz": 1000,
    "memory_gb_per_s": 128,  # and so bytes a cycle
    "vector_cores": 8,
    "signal_latency": 300,
    "moves": {
        "gm_to_ub": {"latency": 100, "bytes_per_cycle": 64},
        "gm_to_l1": {"latency": 100, "bytes_per_cycle": 128},
        "l1_to_l0a": {"latency": 10, "bytes_per_cycle": 256},
        "l1_to_l0b": {"latency": 20, "bytes_per_cycle": 128},
        "l0c_to_gm": {"latency": 50, "bytes_per_cycle": 32},
    },
    "instructions": {"mul": {"latency": 500}},
}
SLOW = "%slow = mul 1, 1"
STAGE = "copy_gm_to_cbuf_multi_nd2nz_b8 0, x, 0, 2, 100, 128, 12800, 128, 100, 1, 12800"  # 200
LEFT = "load_cbuf_to_ca.f16 0, 0, 0, 50, 1, 0, 0, 0, 0"  # 100
RIGHT = "load_cbuf_to_cb_transpose.i8 0, 0, 0, 25, 1, 1, 0, 0"  # 200
MAD = "mad.f16 0, 0, 0, 64, 80, 80, 0, 0, 0, 1"  # 100, and 6 more to complete
STORE = "copy_matrix_cc_to_gm.f32 x, 0, 0, 64, 100, 64, 112, 0, f16, 0, 0, 1"  # 400
SIGNAL = "ffts_cross_core_sync {}, 2, 0"
WAIT = "wait_flag_dev 0"
SECOND_IS_SLOW = ["%second = get_subblockid", "jump_unless %second, go", SLOW, "go:"]

# The vector cores' lines, the cube's, and the cycles. Each instruction takes one to issue.
ONE_BLOCK = {
    "products follow closely": ([], [MAD, MAD], 1 + 200 + 6),
    "a chain of flags": (
        [],
        [STAGE, *flag("mte2", "mte1"), LEFT, RIGHT, *flag("mte1", "m"), MAD],
        1 + 300 + 320 + 106,
    ),
    "a narrowed store moves half": ([], ["set_nd_para 1", STORE], 2 + 400 + 50),
    "the kinds of core overlap": ([SLOW], [MAD], 500),
    "a signal follows its pipe": ([WAIT, SLOW], [MAD, SIGNAL.format("m")], 107 + 300 + 500),
    "and no other": ([WAIT, SLOW], [MAD, SIGNAL.format("fix")], 2 + 300 + 500),
    "the cube waits for both": (
        [*SECOND_IS_SLOW, SIGNAL.format("v")],
        [WAIT, MAD],
        503 + 300 + 107,
    ),
    "L2 serves the second vector core": ([load(6400)], ["return"], 1 + 100 + 100),
}


@pytest.fixture
def profile(tilec, tmp_path):
    def run(vector, cube, blocks=1, **changes):
        lines = [*vector, ".cube", *cube]
        return read_report(
            tilec(*profile_arguments(tmp_path, lines, blocks, ROUND | changes)).stdout
        )

    return run


@pytest.mark.parametrize("name", ONE_BLOCK)
def test_one_block(profile, name):
    vector, cube, cycles = ONE_BLOCK[name]
    assert profile(vector, cube).cycles == cycles


@pytest.mark.parametrize("l2_bytes, passes", [(0, 4), (12800, 2.5), (25600, 1)])
def test_l2_serves_what_it_has_room_for(profile, l2_bytes, passes):
    """Four cubes read the same 25600 bytes, which memory gives once in 200 cycles."""
    report = profile([], [STAGE], 4, l2_mib=l2_bytes / 2**20)
    assert report.cycles == 1 + 200 * passes + 100
    assert f"memory: {25600 * passes:.0f} bytes" in report.text


def test_blocks_beyond_the_cubes_take_a_second_round(profile):
    report = profile([WAIT], [MAD, SIGNAL.format("m")], 5)
    assert report.cycles == 2 * 107 + 300
    assert "5 blocks on 4 of 4 cubes, each with two vector cores" in report.text


def test_a_description_without_the_cubes_keys_loads(tilec, tmp_path):
    whole = json.loads(tilec("profile", "--device", "910B1").stdout)
    moves = {name: cost for name, cost in whole["moves"].items() if "ub" in name}
    short = {key: whole[key] for key in whole.keys() - {"l2_mib", "signal_latency"}}
    (tmp_path / "d.json").write_text(json.dumps(short | {"moves": moves}))
    assert json.loads(tilec("profile", "--device", "d.json").stdout) == whole


def test_timelines_show_both_kinds_of_core(tilec, tmp_path):
    files = ["--trace", "t.json", "--html", "t.html"]
    report = read_report(tilec("profile", HAND_OFF, "BANDS=6", "--blocks", 2, *files).stdout)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    tracks = {
        (core.removesuffix(" (slowest)"), pipe): bars
        for (core, pipe), bars in tracks_of(events).items()
    }
    assert [bar["name"] for bar in tracks["cube 1", "m"]] == ["mad.f16"] * 3
    assert sum(bar["args"]["cycles"] for bar in tracks["cube 1", "m"]) == report.busy["cube.m"]
    launch = Page((tmp_path / "t.html").read_text()).launch
    assert launch["names"][3] == ["cube 1", "s", "mte2", "mte1", "m", "fix"]
    assert launch["names"][5] == ["core 3", "s", "v", "mte2", "mte3"]
    assert {(core, pipe) for core, *pipes in launch["names"] for pipe in pipes} == set(tracks)
    assert [len(bars) for bars in launch["cores"][3][3:]] == [3, 3]


def test_a_gemm_is_bound_by_the_cube(tilec):
    report = read_report(tilec("profile", GEMM, "M=128", "K=4096", "N=256").stdout)
    assert report.bottleneck == "cube.m"
    assert report.busy["cube.m"] == pytest.approx(128 * 4096 * 256 / 16**3, rel=0.001)


def stated(pattern):
    rows = re.findall(pattern, (ROOT / "docs/profiling.md").read_text(), re.M)
    assert rows
    return rows


def test_the_stated_cycles_of_a_product(profile):
    for name, sizes, modelled in stated(r"^\| `(mad\.\w+)` \| (.*?) \| \d+ \| (\d+) \|$"):
        assert profile([], [f"{name} 0, 0, 0, {sizes}, 0, 0, 0, 1"]).busy["cube.m"] == int(modelled)


@not_in_brief
def test_the_stated_time_of_a_gemm(tilec):
    rows = stated(r"^\| (\d+) \| ([\d.]+) \| ([\d.]+) \| ([-+]\d+)% \| [\d.]+% \| ([\d.]+)% \|$")
    for _, published, modelled, error, _ in rows:
        assert round(100 * (float(modelled) / float(published) - 1)) == int(error)
    size, _, modelled, _, use = rows[0]
    report = read_report(tilec("profile", GEMM, *(f"{dim}={size}" for dim in "MKN")).stdout)
    assert f"{report.cycles / 1850:.1f}" == modelled
    assert f"{100 * report.busy['cube.m'] / report.cycles:.1f}" == use
