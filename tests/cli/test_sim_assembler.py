"""Malformed assembly gets an error at its place, and files as editors save them work."""

from pathlib import Path

import pytest
from a2.case import program
from a2.groups import GROUPS, cases_of

TOP = ".version 1\n.target a2\n"
HEAD = f"{TOP}.kernel k\n.dims rows\n.in input: f32[rows]\n"
CONTROL = (Path(__file__).parent / "a2/control.s").read_text()

# What stands from line 6 on, and the error.
BAD_LINES = {
    "vaddd.f16 0": "6:1: error: unknown instruction 'vaddd'; did you mean 'vadd",
    "vadd.bf16 0": "6:1: error: vadd takes one of the types .i16 .i32 .f16 .f32",
    "set_mask_norm.f16": "6:1: error: set_mask_norm takes no type",
    "vconv_s162s32 0": "from i16 it has, among others, vconv_s162f16r vconv_s162f32",
    "vconv_i322f32 0": "a conversion is spelt like vconv_s322f32r",
    "%a = bitcast.i16.f32 1": "6:6: error: there is no such bitcast",
    "vabs.f16 0, 0, 1": "6:1: error: vabs takes dst, src, repeat, dst_block, src_block, dst_repeat",
    "return 1": "6:1: error: return takes no operands",
    "vabs.f16 0, 0, 256, 1, 1, 8, 8": "6:16: error: repeat must be from 0 to 255",
    "vabs.f16 0, 0, length=1": "6:16: error: this operand is 'repeat', not 'length'",
    "vabs.f16 0 0": "6:12: error: expected ',', found '0'",
    "vabs.f16 input, 0": "6:10: error: 'input' is a tensor, but a buffer belongs here",
    "%a = load_gm.f32 inptu": "6:18: error: unknown tensor 'inptu'; did you mean 'input'?",
    "%a = add %rwos, 1": "6:10: error: nothing sets the register 'rwos'; did you mean 'rows'?",
    "again: jump agian": "6:13: error: there is no label 'agian'; did you mean 'again'?",
    "a:\na:": "7:1: error: the label 'a' is defined twice",
    "%a = add.f32 %rows, 1": "6:14: error: %rows holds integers, but this is a float",
    "add 1, 2": "6:1: error: write '%name = add' to take its result",
    "%a = return": "6:6: error: return gives no result",
    "%a = move.u8 256": "6:14: error: a constant of u8 must be from -128 to 255",
    "%a = move 1.5": "6:11: error: expected a whole number",
    "%a = move 99999999999999999999": "6:11: error: a must be from",
    "%a = move.f32 nan(1)": "6:19: error: these are not the bits of an f32 NaN",
    "set_flag v, mte4, 0": "6:13: error: expected one of s v mte2 mte3 mte1",
    "set_flag v, v, 0": "6:1: error: a flag joins two different pipes",
    "set_flag v, s, 8": "6:16: error: id must be from 0 to 7",
    "pipe_barrier s": "6:1: error: a barrier on the scalar pipe is a hardware error",
    'trap "%d and %d", 1': "6:1: error: a message needs one %d for each value",
    'trap "%s", 1': "6:1: error: a message needs one %d for each value",
    'trap "open': "6:6: error: this text has no closing quote",
    'trap "\\q"': "6:7: error: the escapes are",
    "return ; done": "6:1: error: return takes no operands",
    ".bufer b": "6:2: error: unknown directive 'bufer'; did you mean 'buffer'?",
    ".buffer b: ub[64] at 196576": "6:22: error: the address of a buffer of this size must be",
    ".buffer input: ub[64] at 0": "error: 'input' is declared twice",
    ".out y: f32[rosw]": "6:13: error: 'rosw' is not among the .dims; did you mean 'rows'?",
    ".scalar s: bf61 = 1": "6:12: error: 'bf61' is not a type; did you mean 'bf16'?",
    ".out y: f32[-1]": "6:13: error: an extent cannot be negative",
    ".out y: f32[" + "(" * 100000: "error: this extent is too complicated",
    ".dims free": "6:7: error: no extent of a parameter has the form a * free + b",
    ".line 3:1": "6:7: error: a .source must say which file",
    "return\n.out y: f32[1]": "7:2: error: dimensions and parameters come first",
    ".end\n.kernel k": "7:9: error: there is already a kernel 'k'",
}
BAD_FILES = {
    "": "this file holds no kernel",
    "\t.text\n\tret\n": "1:3: error: A2 assembly starts with '.version 1'",
    ".version 2\n": "1:10: error: assembly version 2 needs a newer tilec",
    ".version 1\n.target a5\n": "2:9: error: expected 'a2', found 'a5'",
    f"{TOP}return\n": "3:1: error: this belongs between .kernel and .end",
    HEAD: "3:9: error: this kernel has no .end",
    **{f"{HEAD}{lines}\n.end\n": error for lines, error in BAD_LINES.items()},
}


BAD_CONSTANTS = {
    "vadd.f32 4, 0, 0, 1, 1, 1, 1, 8, 8, 8": "at byte 4 of UB, which is not a multiple of 32",
    "vabs.f32 0, 196608, 1, 1, 1, 8, 8": "src is at byte 196608, outside UB, which has 196608",
    "store_ub.f32 2, 1": "dst is at byte 2 of UB, which is not a multiple of 4",
    ".buffer u: ub[64] at 7": "'u' is at byte 7, but a buffer in UB starts at a multiple of 32",
    ".buffer u: l0b[64] at 32": "a buffer in L0B starts at a multiple of 512",
    ".buffer u: ub[64] at 32\nvtranspose.f16 0, u - 64": "src is at byte -32, outside UB",
    ".cube\nmad.f16 512, 0, 0, 16, 16, 16, 0, 0, 0, 1": "c is at byte 512 of L0C",
}


@pytest.mark.parametrize("lines", BAD_CONSTANTS, ids=range(len(BAD_CONSTANTS)))
def test_bad_constant_addresses_are_refused_without_a_launch(lines, tilec, tmp_path):
    (tmp_path / "k.s").write_text(f"{HEAD}{lines}\n.end\n")
    line = (HEAD + lines).count("\n") + 1
    for command in (["check", "k.s"], ["build", "k.s", "-o", "k.cce"]):
        errors = tilec(*command, status=1).stderr
        assert errors.startswith(f"k.s:{line}:")
        assert BAD_CONSTANTS[lines] in errors
    assert not (tmp_path / "k.cce").exists()


def test_no_instruction_that_runs_is_refused(tilec, tmp_path):
    """Some results and sources need less than a block's alignment."""
    (tmp_path / "k.s").write_text(program([c for group in GROUPS for c in cases_of(group)[::5]]))
    tilec("check", "k.s")


@pytest.mark.parametrize("text", BAD_FILES, ids=range(len(BAD_FILES)))
def test_one_located_error(text, tilec, tmp_path):
    (tmp_path / "k.s").write_text(text)
    errors = tilec("check", "k.s", status=1).stderr
    assert BAD_FILES[text] in errors
    assert errors.count("error:") == 1


def test_several_errors_to_a_run_but_not_thousands(tilec, tmp_path):
    (tmp_path / "k.s").write_text(HEAD + "nonsense\n" * 5000)
    assert tilec("check", "k.s", status=1).stderr.count("error:") == 20


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CONTROL.replace("\n", "\r\n"),
        CONTROL.replace("\n", "\r"),
        CONTROL.replace("    ", "\t").replace("\n", " // 注释\n").strip(),
        CONTROL.replace("%sum", "%总和"),
    ],
    ids=["bom and crlf", "cr", "tabs and comments", "chinese names"],
)
def test_files_as_editors_save_them(text, tilec, tmp_path):
    (tmp_path / "k.s").write_bytes(text.encode())
    assert "[6, 10, 15]" in tilec("run", "k.s").stdout
