"""The sanitizer names each fault and both of its lines, and is silent once the fault is mended."""

import json
import re
import sys

import numpy as np
import pytest
from a2.hazards import ADD, ALL, FILL, HAZARDS, HEAD, LOAD, SETUP, STORE, X, flag
from conftest import BUILD, ROOT, not_in_brief, run_program

BARRIER = "pipe_barrier v"
FINISH = f"{ALL}\n{STORE.format(64)}"
BUFFER = ".buffer q: ub[64] at 256"
LANES = "set_vector_mask 0, {}"


def mark(*calls, at=0):
    return "\n".join(f"mark_queue q + {at}, 32, {call}" for call in calls)


def on_core(index, code):
    return f"%c = get_block_idx\n%c = eq %c, {index}\njump_unless %c, l{index}\n{code}\nl{index}:"


# With x at UB byte 0: code in which `{}` is the fault or its mending, those two, and what is said.
# `// here` marks the line that is blamed, and `// there` the other that is named.
FAULTS = {
    "a flag in between is no barrier": (
        f"{FILL.format(64)} // there\n{flag('v', 'mte2')}\n{{}}\n{ADD.format(96, 64, 1)} // here",
        ["", flag("mte2", "v")],
        "race: it reads byte 64 of UB, which vector_dup.i32",
    ),
    "a flag covers only what came before its set": (
        f"set_flag mte2, v, 0\n{LOAD.format(64)} // there\nwait_flag mte2, v, 0\n{{}}\n"
        f"{ADD.format(96, 64, 1)} // here",
        ["", f"{flag('mte2', 'mte3')}\n{flag('mte3', 'v')}"],
        "with no flag from mte2 to v between them",
    ),
    "lanes that are off touch nothing": (
        f"{LANES.format(0x55)}\n{FILL.format(64)} // there\n{LANES}\n{FILL.format(64)} // here",
        [0xAB, 0xAA],
        "race: it writes byte 64 of UB",
    ),
    "the compare register": (
        "set_cmpmask 0 // there\n{}\nvsel.f32 64, 0, 0, 1, 1, 1, 1, 8, 8, 8, 0 // here",
        ["", BARRIER],
        "race: it reads the compare register",
    ),
    "a gather's table": (
        f"vector_dup.i32 32, 4, 1, 1, 1, 8, 0\n{BARRIER}\nvgather.f32 64, 32, 0, 8, 1 // there\n"
        f"{{}}\n{LOAD.format(0)} // here",
        ["", flag("v", "mte2")],
        "race: it writes byte 4 of UB",
    ),
    "a flag that is set again too soon": (
        "set_flag mte2, v, 0\nwait_flag mte2, v, 0 // there\n{}\n"
        "set_flag mte2, v, 0 // here\nwait_flag mte2, v, 0",
        ["", flag("v", "mte2")],
        "flag: mte2 may set it again before v has taken it",
    ),
    "a lane that nothing wrote": (
        f"{LANES}\n{FILL.format(64)}\n{FINISH} // here",
        [0x7F, 0xFF],
        "unwritten: it stores byte 92 of UB, which nothing has written",
    ),
    "padding that reaches a sum": (
        f"{FILL.format(64)}\ncopy_gm_to_ubuf_align_b32 32, x, 0, 1, 12, 0, 0, 0, 0 // there\n"
        f"{ALL}\nvmuls.f32 32, 32, 2.0, 1, 1, 1, 8, 8\n{BARRIER}\n{LANES}\n"
        f"vcadd.f32 64, 32, 1, 1, 1, 8, 0\n{FINISH} // here",
        [0xF, 0x7],
        "unwritten: byte 64 of UB, which it stores, depends on",
    ),
    "a select passes on only what it chooses": (
        f"store_ub.u8 32, {{}}\n{ALL}\nset_cmpmask 32\n{BARRIER}\n"
        f"vsel.f32 64, 0, 512, 1, 1, 1, 1, 8, 8, 8, 0 // there\n{FINISH} // here",
        [0xFB, 0xFF],
        "unwritten: byte 72 of UB",
    ),
    "adding 0 copies bytes one by one": (
        f"store_ub.i8 32, 1\n{ALL}\n{ADD.format(64, 32, '{}')} // there\n{ALL}\n"
        "copy_ubuf_to_gm_align_b8 y, 64, 0, 1, 1, 0, 0, 0, 0 // here",
        [1, 0],
        "unwritten: byte 64 of UB",
    ),
    "a branch": (
        "%v = load_ub.i32 {} // there\n%v = add %v, 1\njump_if %v, on // here\non:",
        [32, 28],
        "unwritten: its condition depends on",
    ),
    "a late writer is a race, whatever its reader goes on to do": (
        f"{FILL.format(64)} // there\n{{}}\n%v = load_ub.i32 64 // here\njump_if %v, on\non:",
        ["", flag("v", "s")],
        "race: it reads byte 64 of UB",
    ),
    "an address": (
        "%v = load_ub.i32 {} // there\n%v = and %v, 32\nstore_ub.i32 %v, 0 // here",
        [32, 28],
        "unwritten: its dst depends on",
    ),
    "a workspace": (
        f".workspace w: i32[8]\n{{}}\n{ALL}\ncopy_gm_to_ubuf 64, w, 0, 1, 1, 0, 0 // there\n"
        f"{FINISH} // here",
        ["store_gm.i32 w, 1", "copy_ubuf_to_gm w, 0, 0, 1, 1, 0, 0"],
        "unwritten: byte 68 of UB",
    ),
    "operands that partly overlap": (
        f"{LANES.format(0xFFFF)}\n{ADD.format('{}', 0, 1)} // here",
        [32, 0],
        "overlap: in repeat 0, dst and src share byte 32 of UB",
    ),
    "a repeat that reads the last one's result": (
        "vadd.f32 0, {}, 2, 1, 1, 1, 0, 0, 0 // here",
        ["0, 256", "256, 0"],
        "overlap: repeat 1 reads byte 0 of UB as its a",
    ),
    "widening in place": (
        "vconv_f162f32 {}, 0, 1, 1, 1, 8, 4 // here",
        [0, 32],
        "overlap: in repeat 0",
    ),
    "past a buffer": (
        f"{BUFFER}\n{FILL.format('q + {}')} // here",
        [64, 32],
        "overrun: it writes 32 bytes from byte 64 of 'q', which has 64",
    ),
    "a gather past its table": (
        f"{BUFFER}\nvector_dup.i32 32, {{}}, 1, 1, 1, 8, 0\n{BARRIER}\n"
        "vgather.f32 64, 32, q, 8, 1 // here",
        [64, 60],
        "overrun: it reads 4 bytes from byte 64 of 'q'",
    ),
    "into a queue's next buffer": (
        f"{BUFFER}\n{mark('alloc')} // there\n{LANES}\n{FILL.format('q')} // here",
        [0x1FF, 0xFF],
        "overrun: it writes 4 bytes past a buffer",
    ),
    "use after enque": (
        f"{BUFFER}\n{mark('alloc', 'enque')} // there\n{{}}\n{FILL.format('q')} // here",
        ["", mark("deque")],
        "queue misuse: it writes byte 0 of 'q' after its enque",
    ),
    "a second free": (
        f"{BUFFER}\n{mark('alloc', 'free')} // there\n{{}}\n{mark('free')} // here",
        ["", mark("alloc")],
        "queue misuse: free of a buffer after its free",
    ),
    "left in a queue": (
        f"{BUFFER}\n{mark('alloc', 'enque')} // here\n{{}}",
        ["", mark("deque")],
        "queue misuse: the buffer is still queued",
    ),
}
# The same, on three cores.
SHARED = {
    "two cores write": (
        f"{on_core(0, STORE.format(0) + ' // there')}\n{{}}\n"
        f"{on_core(2, 'store_gm.i32 y + 28, 1 // here')}",
        ["", "sync_all"],
        "on core 2: race: it writes byte 28 of 'y'",
    ),
    "a core's own read hides no other's": (
        f"%v = load_gm.i32 y // there\n{{}}\n{on_core(2, 'store_gm.i32 y, 1 // here')}",
        [ALL, "sync_all"],
        "reads on core 0, with nothing to order the cores",
    ),
}


@pytest.fixture
def sanitize(tilec, tmp_path):
    np.save(tmp_path / "x.npy", X)

    def run(body, *arguments, status):
        (tmp_path / "k.s").write_text(f"{HEAD}{SETUP}{body}\n.end\n")
        return tilec("run", "k.s", "x=x.npy", "--sanitize", *arguments, status=status).stderr

    return run


@pytest.mark.parametrize("name", FAULTS | SHARED)
def test_a_fault_and_its_mending(name, sanitize, tmp_path):
    code, (fault, mending), message = (FAULTS | SHARED)[name]
    cores = ["--blocks", 3 if name in SHARED else 1]
    said = sanitize(code.format(fault), *cores, status=1)
    assert message in said
    for number, line in enumerate((tmp_path / "k.s").read_text().splitlines(), 1):
        assert said.startswith(f"k.s:{number}:") == ("// here" in line)
        assert (f" at k.s:{number}:" in said) == ("// there" in line)
    assert sanitize(code.format(mending), *cores, status=0) == ""


@pytest.mark.parametrize("name", HAZARDS)
def test_every_hazard_is_a_race_without_its_synchronisation(name, sanitize):
    first, sync, then, _ = HAZARDS[name]
    sanitize("\n".join([*first, sync, *then]), status=0)
    assert ": race: " in sanitize("\n".join(first + then), status=1)


def test_an_overrun_is_a_warning_without_the_sanitizer(sanitize):
    said = sanitize(f"{BUFFER}\n{FILL.format('q + 64')}", "--no-sanitize", status=0)
    assert "warning: k.s:11:1: vector_dup.i32 on core 0: overrun: " in said


KERNELS = """
kernel racy(x: f32[8], out y: f32[8]) manual_sync {
    buffer b: f32[8];
    data_copy(b, x, 8);
    data_copy(y, b, 8);
}
kernel overlaps(x: f32[8], out y: f32[8], n: i32 = 16) {
    buffer b: f32[24];
    vabs(b[8:], b, n);
    y = x;
}
kernel overruns(x: f32[8], out y: f32[8], n: i32 = 9) {
    buffer b: f32[8];
    buffer next: f32[8];
    duplicate(b, 0, n);
    y = x;
}
kernel starves(x: f32[8], out y: f32[8]) {
    queue q: vecin f32[8];
    let t = q.deque();
    y = x;
}
kernel clean(x: f32[8], out y: f32[8]) { y = x; }
"""
RIGHT, WRONG = {"expect": {"y": 1}}, {"expect": {"y": 2}}


@pytest.mark.parametrize(
    ("entry", "keys", "options", "said"),
    [
        ("racy", {"finding": "race"}, [], "1 passed, 0 failed"),
        ("racy", {"finding": "race"}, ["--no-sanitize"], "1 passed, 0 failed"),
        ("racy", {"finding": "overlap"}, [], "0 passed, 1 failed"),
        ("clean", {"finding": "race", **RIGHT}, [], "2 passed, 1 failed"),
        ("overlaps", RIGHT, [], "2 passed, 1 failed"),
        ("overlaps", RIGHT, ["--no-sanitize"], "3 passed, 0 failed"),
        ("overruns", RIGHT, [], "0 passed, 3 failed"),
        ("overruns", {"finding": "overrun", **RIGHT}, [], "3 passed, 0 failed"),
        ("overruns", {"finding": "overrun", **WRONG}, [], "0 passed, 3 failed"),
        ("starves", {"finding": "queue misuse"}, [], "1 passed, 0 failed"),
        ("clean", {"finding": "rice"}, [], "unknown finding 'rice'; there are race, "),
        ("clean", {"finding": "race", "error": "x"}, [], "either a finding or an error"),
    ],
)
def test_a_case_is_sanitized_and_may_expect_a_finding(entry, keys, options, said, tilec, tmp_path):
    (tmp_path / "k.tile").write_text(KERNELS)
    case = {"version": 1, "kernel": "k.tile", "entry": entry, "inputs": {"x": 1}, **keys}
    (tmp_path / "c.json").write_text(json.dumps(case))
    result = tilec("test", "c.json", *options, status=0 if said.endswith(" 0 failed") else 1)
    assert said in result.stdout + result.stderr


def test_a_race_names_both_lines_of_the_source(tilec, tmp_path):
    (tmp_path / "k.tile").write_text(KERNELS)
    np.save(tmp_path / "x.npy", np.ones(8, np.float32))
    said = tilec("run", "k.tile", "--entry=racy", "x=x.npy", "--target=a2", "--sanitize", status=1)
    assert said.stderr.startswith("k.tile:5:5: error: ")
    assert " at k.tile:4:5 (racy.s:" in said.stderr


@not_in_brief
def test_mutation_catches_every_lone_flag_of_an_example():
    example = ROOT / "dsl-examples/strided_copy/strided_copy.json"
    command = [sys.executable, "-m", "tools.mutate", "--tilec", BUILD / "bin/tilec", example]
    table = run_program(*command, cwd=ROOT).stdout.splitlines()[-3:]
    barriers, flags, pairs = ([int(count) for count in row.split()[1:]] for row in table)
    assert barriers[0] > 0 and pairs[0] > 0
    assert flags[0] == sum(flags) > 0


@pytest.mark.parametrize("ending", ["", "q.free(u);"])
def test_a_buffer_that_is_never_freed(ending, tilec, tmp_path):
    (tmp_path / "k.tile").write_text(
        "kernel k(x: i32[8], out y: i32[8]) {\nqueue q: vecin i32[8], buffers = 2;\n"
        "let t = q.alloc(); data_copy(t, x, 8); q.enque(t);\n"
        f"let u = q.deque();\ndata_copy(y, u, 8); {ending}\n}}\n"
    )
    np.save(tmp_path / "x.npy", X)
    run = ["run", "k.tile", "x=x.npy", "--target", "a2"]
    assert str(X.tolist()) in tilec(*run).stdout
    errors = tilec(*run, "--sanitize", status=int(not ending)).stderr
    finding = r"k.tile:4:.* queue misuse: the buffer from this deque is never freed"
    assert bool(re.match(finding, errors)) == (not ending)
