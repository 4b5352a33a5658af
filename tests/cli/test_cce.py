"""CCE C, compiled for the host with intrinsics that call the simulator, gives NumPy's values."""

import json
import re

import numpy as np
import pytest
from a2 import cube, lane_wise
from a2.case import INSTRUCTIONS, program
from a2.groups import CONTROL, GROUPS, cases_of
from conftest import BRIEF, ROOT, not_in_brief, run_program

# One of each kind, since C++ is slow to compile. The sanitizers do not see the compiled C.
KINDS = ["add", "gemm", "network", "queue_add", "rope", "softmax", "transpose", "embedding"]
EXAMPLES = [ROOT / f"dsl-examples/{name}/{name}.json" for name in KINDS[: 1 if BRIEF else None]]
HEADER = ".version 1\n.target a2\n"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_examples_match_their_goldens(path, via_cce, tmp_path):
    """The first kernel and type of each; `make cce-examples` takes all."""
    first = next(case for case in json.loads(path.read_text())["cases"] if "sweep" in case)
    kind = re.search(r'"T": \[?"(\w+)"', json.dumps(first["sweep"]))[1]
    choice = ["--entry", first["entry"], "-D", f"T={kind}"]
    via_cce("test", path, *choice, "--target", "a2", "--no-sanitize")
    assert (tmp_path / "cce-0.so").exists()


def sampled_cases():
    """These three groups repeat each instruction and type under ten masks."""
    large = (lane_wise.binary, lane_wise.unary, lane_wise.with_scalar)
    return [case for group in GROUPS for case in cases_of(group)[:: 3 if group in large else 1]]


def check_cases(cases, via_cce, folder, **options):
    (folder / "k.s").write_text(program(cases))
    np.save(folder / "before.npy", np.stack([case.before for case in cases]))
    via_cce("run", "k.s", "images=before.npy", "--out", "images=after.npy", **options)
    with np.errstate(all="ignore"):
        for case, after in zip(cases, np.load(folder / "after.npy"), strict=True):
            case.check(after)


@not_in_brief
def test_every_instruction_matches_numpy(via_cce, tmp_path):
    cases = sampled_cases()
    used = set(re.findall(r"^ *(?:%\w+ = )?(\w+)", program(cases) + CONTROL.read_text(), re.M))
    assert set(INSTRUCTIONS) - used == {"label", "vconv"}
    check_cases(cases, via_cce, tmp_path)


@not_in_brief
@pytest.mark.parametrize(
    "kind, flips, quant", [("f16", "", "f16"), ("f32", "a", "bf16"), ("i8", "a", "none")]
)
def test_cube_products_match_numpy(kind, flips, quant, via_cce, tmp_path):
    a, b = cube.whole_numbers(kind, (53, 70), 1), cube.whole_numbers(kind, (70, 59), 2)
    text = cube.product(kind, 53, 70, 59, flips, quant, relu=1)
    c = cube.run(via_cce, tmp_path, text, a.T.copy() if flips else a, b)
    wanted = np.maximum(cube.exact(a, b), 0).astype(cube.TYPES.get(quant, np.int32))
    assert c.tobytes() == wanted.tobytes()
    assert (tmp_path / "cce-0.so").exists()


def test_a_cube_signals_its_vector_cores(via_cce, tmp_path):
    a, b = cube.whole_numbers("f16", (9, 16, 16), 1), cube.whole_numbers("f16", (16, 16), 2)
    c = cube.run(via_cce, tmp_path, cube.HAND_OFF.read_text(), a, b, "--blocks", 2)
    np.testing.assert_array_equal(c, 2 * cube.exact(a, b))
    silent = r"/PIPE_FIX, tile_signal/d"
    failure = via_cce("run", "k.s", "a=a.npy", "b=b.npy", edit=silent, status=1)
    assert "deadlock" in failure.stderr


def test_a_wrong_operand_order_fails(via_cce, tmp_path):
    cases = [case for case in sampled_cases() if "vadd.f32" in case.code]
    swap_last_two = r"/^ +vadd\(/s/(\w+), (\w+)\);/\2, \1);/"
    with pytest.raises(AssertionError, match=r"(?s)^set_.*vadd.*, not \["):
        check_cases(cases, via_cce, tmp_path, edit=swap_last_two)


def test_control_workspace_and_output(via_cce):
    assert via_cce("run", CONTROL).stdout == '总和 "of" 3 6 10 15 0.500000 \n'
    failure = via_cce("run", CONTROL, "limit=9", status=1)
    assert "core 1 is at 10, over 100% of the limit" in failure.stderr


def test_names_and_text_stay_text(via_cce, tmp_path):
    """Names that C++ or the header has taken, and text that would end a string or a comment."""
    (tmp_path / "k.s").write_text(
        HEADER
        + r"""
        .kernel 核
        .dims int
        .in new: i32[int]
        .out 输出: i32[1]
        .scalar half: f16 = 0.1
        .scalar PIPE_V: i8 = -3
        .buffer vadd: ub[32] at 0
        .cores 1
        .source "a*/b\x0a#error.tile"
        .line 1:1 "swallow the next line \\ "
        %class = load_gm.i32 new + 4
        .line 2:1 "so does a trigraph ??/"
        %class = add %class, %PIPE_V
        .line 3:1 "break\x0d#error\x0a#error"
        jump finish
        trap "not reached"
        finish:
        store_gm.i32 输出, %class
        print_text "\"); %s %n %d ??/ \\ \x091"
        print_scalar.f16 %half
        print_line
        .end
        """
    )
    np.save(tmp_path / "x.npy", np.int32([1, 10]))
    assert via_cce("run", "k.s", "new=x.npy").stdout.splitlines() == [
        '"); %s %n %d ??/ \\ \t1 0.099976 ',
        "输出: i32[1] = [7]",
    ]


def test_the_stub_sizes_the_workspace_and_refuses_bad_launches(tilec, tmp_path):
    (tmp_path / "k.s").write_text(
        HEADER + ".kernel a\n.dims N\n.in x: f32[N]\n.workspace p: f32[N - 1] per_core\n"
        ".workspace q: f16[min(N, 3)]\n.end\n.kernel b\nsync_all\n.end\n"
        ".kernel c\n.workspace p: f32[128] per_core\nsync_all\n.cube\nreturn\n.end\n"
        ".kernel d\n.workspace p: i4[100]\n.end\n"
    )
    tilec("build", "k.s", "-o", "k.cce")
    checks = {
        "d_workspace_bytes(1)": 512,
        "a_workspace_bytes(2, 101)": 1024 + 512,  # each is rounded up to 512 bytes
        "a_workspace_bytes(0, 129)": 48 * 512 + 512,
        "a_workspace_bytes(1, 0)": -1,
        "a_workspace_bytes(1, INT64_MAX)": -1,
        "a_workspace_bytes(-1, 1)": -1,
        "a_launch(nullptr, 1, nullptr, 5, nullptr)": -1,
        "a_launch(nullptr, 1, nullptr, 5, &launches)": 0,
        "b_launch(nullptr, 49, nullptr)": -1,
        "c_workspace_bytes(0)": 24 * 512,
        "c_workspace_bytes(25)": -1,
        "launches": 1,
    }
    code = (tmp_path / "k.cce").read_text()
    (tmp_path / "main.cpp").write_text(
        "#include <stdio.h>\nint launches;\n"
        + re.sub(r"::\w+<<<[^;]*;", "launches++;", code)
        + "int main() {"
        + "".join(f'printf("%ld ", (long){call});' for call in checks)
        + "}"
    )
    flags = [
        "-include",
        ROOT / "tests/cce/intrinsics.hpp",
        "-ffunction-sections",
        "-Wl,--gc-sections",
    ]
    run_program("c++", *flags, "main.cpp", "-o", "main", cwd=tmp_path)
    printed = run_program(tmp_path / "main").stdout.split()
    assert dict(zip(checks, map(int, printed), strict=True)) == checks


def test_source_and_its_assembly_give_the_same_c(tilec, tmp_path):
    source = ROOT / "dsl-examples/rope/rope.tile"
    tilec("build", source, "-o", "direct.txt", "--emit", "cce")
    tilec("build", source, "-o", "k.s", "--target", "a2")
    tilec("build", "k.s", "-o", "k.cce")
    code = (tmp_path / "k.cce").read_text()
    assert code == (tmp_path / "direct.txt").read_text()
    intrinsic = r"^ +((?:v(?!oid)|copy_|set_flag|wait_flag)\w*)"
    wanted = re.findall(intrinsic, (tmp_path / "k.s").read_text(), re.M)
    assert wanted
    assert re.findall(intrinsic + r"\(", code, re.M) == wanted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".kernel k\nvadd.f32 0, 0\n.end\n", "k.s:4:"),
        (".kernel é\n.end\n.kernel xc3xa9\n.end\n", "would both be 'xc3xa9' in C"),
    ],
)
def test_a_refusal_writes_nothing(text, message, tilec, tmp_path):
    (tmp_path / "k.s").write_text(HEADER + text)
    assert message in tilec("build", "k.s", "-o", "k.cce", status=1).stderr
    assert not (tmp_path / "k.cce").exists()
