"""Pipes run out of step, so that missing synchronisation shows; and nothing hangs."""

import re
from pathlib import Path

import numpy as np
import pytest
from a2.hazards import ADD, ALL, HAZARDS, HEAD, LOAD, SETUP, STORE, X, flag


@pytest.fixture
def run(tilec, tmp_path):
    np.save(tmp_path / "x.npy", X)

    def run_body(body, *arguments, **options):
        (tmp_path / "k.s").write_text(f"{HEAD}{body}\n.end\n")
        return tilec("run", "k.s", "x=x.npy", "--out", "y=y.npy", *arguments, **options)

    return run_body


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazard_needs_its_synchronisation(name, run, tmp_path):
    first, sync, then, expected = HAZARDS[name]
    stores = any("copy_ubuf_to_gm" in line for line in first + then)
    finish = [] if stores else [ALL, STORE.format(64)]
    for between in ([sync], []):
        run(SETUP + "\n".join(first + between + then + finish))
        assert np.array_equal(np.load(tmp_path / "y.npy"), expected) == bool(between)


def test_a_wait_may_be_issued_before_its_set(run, tmp_path):
    run(f"wait_flag mte2, mte3, 0\n{STORE.format(0)}\n{LOAD.format(0)}\nset_flag mte2, mte3, 0")
    assert np.array_equal(np.load(tmp_path / "y.npy"), X)


def test_more_work_than_a_queue_holds(run, tmp_path):
    loop = f"%n = move 1000\nnext: {ADD.format(0, 0, 1)}\npipe_barrier v\n"
    loop += "%n = sub %n, 1\njump_if %n, next"
    run(f"{SETUP}{loop}\n{flag('v', 'mte3')}\n{STORE.format(0)}")
    assert np.array_equal(np.load(tmp_path / "y.npy"), X + 1000)


FAILURES = {
    "wait_flag mte2, v, 0": "deadlock: v waits for a flag that mte2 has not been told to set",
    "wait_flag v, s, 0\nset_flag v, s, 0": "7:1: error: wait_flag on core 0: deadlock: s waits",
    f"wait_flag mte2, v, 0\n{flag('v', 'mte2')}\nset_flag mte2, v, 0": "which is stuck at k.s:",
    "again: wait_flag mte2, v, 0\njump again": "deadlock",
    "set_flag v, s, 1\nset_flag v, s, 1": "flag: it was set at k.s:7:1 and nothing has waited",
    "set_flag v, mte3, 1": "7:1: error: set_flag on core 0: flag: it is still raised",
    "again: jump again": "7:8: error: jump on core 0: stopped after 100000 steps",
    "again: sync_all\njump again": "stopped after",
    "again: print_line\njump again": "stopped after",
    "jump on\n%a = move 1\non: %b = move %a": "9:5: error: move on core 0: %a has not been set",
    "vadds.i32 16, 0, 1, 1, 1, 1, 8, 8": "writes UB at byte 16, which is not a multiple of 32",
    "vadds.i32 0, 196384, 1, 1, 1, 1, 8, 8": "outside UB: it spans 256 bytes from byte 196384",
    "vadds.i32 0, -32, 1, 1, 1, 1, 8, 8": "reads outside UB",
    "vadds.i32 0, 0, 1, 1, 0, 1, 8, 8": "a dst_block of 0 is undefined",
    "%n = move 256\nvabs.f16 0, 0, %n, 1, 1, 8, 8": "repeat is 256, but must be from 0 to 255",
    "vshl.i16 0, 0, 17, 1, 1, 1, 8, 8": "distance must be from 0 to 16",
    "vcadd.f32 2, 0, 1, 1, 1, 8, 0": "not a multiple of 4",
    "vcgadd.f16 8, 0, 1, 1, 1, 8": "not a multiple of 16",
    "vcmax.f32 4, 0, 1, 1, 1, 8, value_index": "not a multiple of 8",
    "set_mask_count\nvabs.f16 0, 0, 1, 1, 1, 8, 8": "in count mode the mask must be 0 and a count",
    "set_mask_count\nvbrcb.u32 0, 256, 1, 8, 1": "use set_mask_norm first",
    "vgather.f32 0, 256, 0, 8, 1": "vgather.f32 on core 0: reads outside UB",
    "vsel.f32 0, 0, 0, 1, 1, 1, 1, 8, 8, 8, 2": "vsel.f32 on core 0: reads outside UB",
    "vreducev2.u32 196576, 0, 0, 1, 1, 7, 8, 0": "writes outside UB",
    "vtranspose.u16 196352, 0": "writes outside UB",
    "scatter_vnchwconv_b16 va0, va2, 1, 0, 0": "has not set both va0 and va1",
    "set_va_reg_sb va0, 0, 32, 65, 0, 0, 0, 0, 0": "block2 is at byte 65",
    "copy_gm_to_ubuf 0, x + 4, 0, 1, 1, 0, 0": "reads outside x: it spans 32 bytes from byte 4",
    "copy_ubuf_to_gm y, 0, 0, 2, 1, 0, 0": "writes outside y",
    "copy_ubuf_to_gm x, 0, 0, 1, 1, 0, 0": "writes x, which is an input",
    "copy_gm_to_ubuf_align_b32 0, x, 0, 1, 6, 0, 0, 0, 0": "not whole elements of 4",
    "copy_gm_to_ubuf_align_b32 0, x, 0, 1, 4, 9, 0, 0, 0": "padding is at most 32 bytes",
    "%v = load_gm.i32 x + 2": "not a multiple of 4",
    "store_gm.i32 y + 9223372036854775807, 1": "writes outside y",
    "print_tile.i32 196604, 0, 2": "reads outside UB",
    "print_tile.i32 0, 0, -1": "no tile in UB has these extents",
    ".workspace w: i32[4611686018427387904]": "the size of a workspace",
    '.source "k.tile"\n.line 4:9\nstore_ub.i32 2, 1': "k.tile:4:9: store_ub.i32 (k.s:9) on core 0",
}


@pytest.mark.parametrize("body", FAILURES)
def test_a_failure_is_located_and_writes_nothing(body, run, tmp_path):
    assert FAILURES[body] in run(body, status=1, env={"TILE_SIM_STEPS": "100000"}).stderr
    assert not (tmp_path / "y.npy").exists()


def test_cores_that_cannot_meet(run):
    body = "%core = get_block_idx\njump_if %core, out\nsync_all\nout:"
    assert "core 1 has ended without coming here" in run(body, "--blocks", 2, status=1).stderr
    assert "only 48 of the 49 cores" in run("sync_all", "--blocks", 49, status=1).stderr


def test_the_step_limit_must_be_a_number(run):
    assert "TILE_SIM_STEPS must" in run("", status=1, env={"TILE_SIM_STEPS": "many"}).stderr


@pytest.mark.parametrize(("rows", "cores"), [(0, 48), (7, 1), (7, 3), (61, 60)])
def test_rms_norm_on_several_cores(rows, cores, tilec, tmp_path):
    x = np.random.default_rng(0).normal(0, 3, (rows, 4096)).astype(np.float16)
    np.save(tmp_path / "x.npy", x)
    kernel = Path(__file__).parent / "a2/rms_norm.s"
    tilec("run", kernel, "x=x.npy", "--out", "y=y.npy", "--blocks", cores)
    expected = x / np.sqrt(np.mean(x.astype(float) ** 2, axis=1, keepdims=True) + 1e-6)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("count", [0, 1, 1023, 1025, 5000])
def test_the_manuals_kernel(count, tilec, tmp_path):
    page = (Path(__file__).parents[2] / "docs/assembly.md").read_text()
    (tmp_path / "k.s").write_text(re.search(r"```asm\n(.*?)```", page, re.S)[1])
    x = np.arange(count, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    tilec("run", "k.s", "x=x.npy", "factor=3", "--out", "y=y.npy", "--blocks", 2)
    assert np.array_equal(np.load(tmp_path / "y.npy"), 3 * x)
